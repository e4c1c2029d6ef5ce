"""Which way a channel points, as its name or its header says."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from quake_seismic.units import _folded, parse_unit

Vector = tuple[float, float, float]

_SEED = "[bcdefghlms][hnglp]"
_OF_AXES = {
    "roll": r"roll|rx",
    "pitch": r"pitch|ry",
    "yaw": r"yaw|rz",
    "x": r"([avd]|gf)?x|х",
    "y": r"([avd]|gf)?y",
    "z": rf"([avd]|gf)?z|u|ud|up|upward|v|vt|ver|vrt|vert|verti[ck]\w*|{_SEED}z\d*"
    r"|верт\w*|вверх|上下|垂直|竖向",
}
_DOWN = r"down|downward|dwn|dn|вниз"
_OF_BEARINGS = {
    90: rf"e|ew|we|east|este|ost|{_SEED}e\d*|вз|зв|восток|東西|东西",
    0: rf"n|ns|sn|north|norte|nord|{_SEED}n\d*|сю|юс|север|南北",
    270: r"west|oeste|запад",
    180: r"south|sur|юг",
}
# Beside other words, these letters are more often something else.
_ALONE = {"w": 270, "s": 180}
# In either order, a pair of opposites names a line that is positive east, north or up.
_OPPOSITES = {
    "e": (r"e|east|este|в|восток", r"w|o|west|oeste|з|запад"),
    "n": (r"n|north|norte|с|север", r"s|south|sur|ю|юг"),
    "u": (r"u|up|вверх", r"d|down|вниз"),
}
_NOT_A_DIRECTION = (
    r"^(sta )?cha(n[^:]*|: ?\d*)?:|^column \d+$|\bacc(el(eration|erometer)?)?|\bvel(ocity)?"
    r"|\bdisp(lacement)?"
)
_DEGREES = r"(\d{1,3}(?:\.\d+)?)"
_QUADRANT = re.compile(rf"(?<![a-z\d])([ns]) ?{_DEGREES} ?(?:°|deg)? ?([ew])(?![a-z\d])")
_IN_DEGREES = re.compile(rf"(?<![\d.]){_DEGREES} ?(?:°|deg)|\b(?:az|azimuth|bearing) ?{_DEGREES}")
_BARE_NUMBER = re.compile(r"\W*?(?:comp(?:onent)?\W*?)?(-?\d{1,3}(?:\.\d+)?)\W*")
_MOST_CHANNEL_NUMBER = 44
_NEARLY_DEG = 1.0


class Pointing(NamedTuple):
    """The nearest axis, if any is known, and whether the channel is positive along it.

    A bearing is clockwise from north. A dip, downward, is kept only for a slanting channel.
    """

    axis: str | None = None
    sign: int = 1
    bearing_deg: float | None = None
    dip_deg: float = 0.0

    @classmethod
    def level(cls, bearing_deg: float) -> Self:
        bearing_deg %= 360
        quarter = round(bearing_deg / 90) % 4
        return cls("yxyx"[quarter], 1 if quarter < 2 else -1, bearing_deg)

    @classmethod
    def surveyed(cls, bearing_deg: float | None, dip_deg: float) -> Self | None:
        if abs(abs(dip_deg) - 90) < _NEARLY_DEG:
            return cls("z", 1 if dip_deg < 0 else -1)
        if bearing_deg is None or not math.isfinite(bearing_deg + dip_deg):
            return None
        level = cls.level(bearing_deg)
        return level if abs(dip_deg) < _NEARLY_DEG else level._replace(dip_deg=dip_deg)

    def reversed(self) -> Self:
        turned_deg = None if self.bearing_deg is None else (self.bearing_deg + 180) % 360
        return self._replace(sign=-self.sign, bearing_deg=turned_deg, dip_deg=-self.dip_deg)

    @property
    def is_oblique(self) -> bool:
        return bool((self.bearing_deg or 0) % 90 or self.dip_deg)

    @property
    def vector(self) -> Vector:
        """Its parts east, north and up."""
        if self.bearing_deg is None or not self.is_oblique:
            x, y, z = (float(self.sign * (axis == self.axis)) for axis in "xyz")
            return x, y, z
        bearing, dip = math.radians(self.bearing_deg), math.radians(self.dip_deg)
        return math.sin(bearing) * math.cos(dip), math.cos(bearing) * math.cos(dip), -math.sin(dip)


UP = Pointing("z")


def pointing_of(name: str) -> Pointing:
    """What a name says for certain."""
    text = _direction_text(name)
    if quadrant := _QUADRANT.search(text):
        turn_deg = float(quadrant[2]) * (1 if quadrant[1] + quadrant[3] in ("ne", "sw") else -1)
        return Pointing.level(turn_deg + (180 if quadrant[1] == "s" else 0))
    words = re.findall(r"[^\W\d]+\d+[^\W\d]*|[^\W\d]+", text)

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, word) for word in words)

    if has(_DOWN):
        return UP.reversed()
    if axis := next((axis for axis, pattern in _OF_AXES.items() if has(pattern)), None):
        return Pointing(axis)
    if (stated := _IN_DEGREES.search(text)) and float(stated[1] or stated[2]) <= 360:
        return Pointing.level(float(stated[1] or stated[2]))
    bearing_deg = next((deg for deg, pattern in _OF_BEARINGS.items() if has(pattern)), None)
    bearing_deg = _ALONE.get(text.strip(), bearing_deg)
    return Pointing() if bearing_deg is None else Pointing.level(bearing_deg)


def pointings_of(names: Sequence[str]) -> list[Pointing]:
    """What names say together: `164` may be a bearing or a channel's number, and `V1` vertical."""
    pointings = [pointing_of(name) for name in names]
    unknown = {i: _direction_text(names[i]) for i, one in enumerate(pointings) if not one.axis}
    numbers = {i: _BARE_NUMBER.fullmatch(text) for i, text in unknown.items()}
    bearings_deg = {i: float(bare[1]) for i, bare in numbers.items() if bare}
    largest = max(bearings_deg.values(), default=0)
    if largest <= 360 and (largest > _MOST_CHANNEL_NUMBER or largest == 0):
        for index, bearing_deg in bearings_deg.items():
            pointings[index] = Pointing.level(bearing_deg)
    unnumbered = {text: re.sub(r"(?<=[a-z])\d\b", "", text) for text in unknown.values()}
    sharing = Counter(unnumbered.values())
    for index, text in unknown.items():
        if not pointings[index].axis and sharing[unnumbered[text]] == 1:
            pointings[index] = pointing_of(unnumbered[text])
    return pointings


def words_of(name: str) -> str:
    """Folded, and parted where `acc_x` or `accelerationX` runs them together."""
    return _folded(re.sub(r"_|(?<=[a-z]{2})(?=[A-Z])", " ", name[:200]))


def _direction_text(name: str) -> str:
    """A name without its unit, its quantity and its channel's number."""
    text = words_of(name)
    text = re.sub(r"[(\[]([^)\]]*)[)\]]|,([^,]*)$", _unless_a_unit, text)
    for positive, (one, other) in _OPPOSITES.items():
        pair = rf"\b(({one}) ?[-/–] ?({other})|({other}) ?[-/–] ?({one}))\b"
        text = re.sub(pair, positive, text)
    return re.sub(_NOT_A_DIRECTION, " ", text)


def _unless_a_unit(remark: re.Match[str]) -> str:
    return " " if parse_unit(remark[1] or remark[2] or "") else remark[0]
