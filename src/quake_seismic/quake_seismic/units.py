"""Units as files and people write them."""

import math
import re
import unicodedata
from typing import NamedTuple

STANDARD_GRAVITY_M_S2 = 9.80665
QUANTITIES = ("displacement", "velocity", "acceleration")
EXAMPLES = "g, gal, g/10, m/s2, cm/s2, mm/s2, m/s, cm/s, m, cm, mm"

_LENGTHS_M = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "in": 0.0254, "ft": 0.3048}
_ANGLES_RAD = {"rad": 1.0, "mrad": 1e-3, "deg": math.pi / 180}
_ACCELERATIONS_M_S2 = {
    "g": STANDARD_GRAVITY_M_S2,
    "g's": STANDARD_GRAVITY_M_S2,
    "g/10": STANDARD_GRAVITY_M_S2 / 10,
    "%g": STANDARD_GRAVITY_M_S2 / 100,
    "mg": STANDARD_GRAVITY_M_S2 / 1000,
    "gal": 1e-2,
    "gals": 1e-2,
    "mgal": 1e-5,
}
_RUSSIAN = {"гал": "gal", "сек": "s", "с/с": "s/s", "см": "cm", "мк": "u", "м": "m", "/с": "/s"}
# Windows saves Russian in the bytes that are read here as accented letters.
_AS_CYRILLIC = {code: code + 0x350 for code in range(0xC0, 0x100) if chr(code) not in "×÷"}
_PER_TIME = {"": 0, "/s": 1, "ps": 1, "s-1": 1, "/s2": 2, "/s/s": 2, "ps2": 2, "s-2": 2, "/ss": 2}


class Unit(NamedTuple):
    """`order` counts time derivatives: 0 for displacement, 2 for acceleration."""

    to_si: float
    order: int
    angular: bool = False

    @property
    def quantity(self) -> str:
        return QUANTITIES[self.order]


GAL = Unit(0.01, 2)


def _folded(text: str) -> str:
    """The one spelling in which titles and units are looked up."""
    return unicodedata.normalize("NFKC", text).translate(_AS_CYRILLIC).lower().strip()


def parse_unit(text: str) -> Unit | None:
    """The unit that `text` names, in any letter case, or None."""
    word = _folded(text).replace("_", "/").replace("−", "-")
    word = re.sub(r"[\s^*·.]", "", word).replace("μ", "u").replace("°", "deg")
    word = re.sub(r"sec(ond)?s?", "s", word)
    for russian, symbol in _RUSSIAN.items():
        word = word.replace(russian, symbol)
    if word in _ACCELERATIONS_M_S2:
        return Unit(_ACCELERATIONS_M_S2[word], 2)
    for name, to_si in (_LENGTHS_M | _ANGLES_RAD).items():
        if word.startswith(name) and (order := _PER_TIME.get(word[len(name) :])) is not None:
            return Unit(to_si, order, name in _ANGLES_RAD)
    return None
