"""What the words above a table say: the columns' titles, the unit, the step and the peak."""

import re

from quake_description.arrays import Array
from quake_seismic.formats.file import NUMBER, File, NotARecordError, _Peak
from quake_seismic.units import Unit, _folded, parse_unit

_DECIMAL = NUMBER.replace("dD", "")
_STEP = (
    rf"(?<![a-z])(?:dt|time[ _]?step|sampl\w+ (?:interval|period))\W*(?:s|sec)?[^\w.]*({_DECIMAL})"
    r"\s*(ms)?"
)
_RATE = rf"(?:sampl\w+[ _](?:rate|freq\w*)|\bfs)\W*(?:hz)?[^\w.]*({_DECIMAL})\s*(khz)?"
_PEAK = rf"\bpg[avd] *(?:\(([^)]*)\))? *[:=] *({_DECIMAL}) *([^\s,;]*)"
_ORDERS = {"acc|ускорен": 2, "vel|скорост": 1, "disp|перемещ|смещен": 0}
_NO_UNIT = re.compile(r"[-–—/.]*|n/?a|none|m?s|secs?|seconds?|с")
_ABSCISSA_OF_A_SPECTRUM = re.compile(
    r"\b(periods?|per[ií]odo|periode|freq(uency)?|период|частота|hz|гц)(?![a-z])"
)
_ORDINATE_OF_A_SPECTRUM = re.compile(r"(?<![a-z])(p?s[avd]|se|fas|psd)(?![a-z])")
_ABOUT_A_SPECTRUM = re.compile(r"spe[ck]tr|спектр|fourier|damping")


def of_columns(header: list[list[str]], width: int) -> list[str]:
    """Each column's title, joined to its unit where that has a row of its own."""
    rows = [cells for cells in header if re.search(r"[^\W\d]", "".join(cells))]
    if len(rows) > 1 and len(rows[-2]) == width and len(rows[-1]) <= width:
        units = [_folded(cell).strip("()[] ") for cell in rows[-1]]
        if all(parse_unit(cell) or _NO_UNIT.fullmatch(cell) for cell in units) or (
            len(units) == width and parse_unit(units[-1])
        ):
            return _with_units(rows[-2], units + [""] * (width - len(units)))
    if not rows or len(rows[-1]) != width or re.search(r"=|: ", "".join(rows[-1][1:])):
        return [""] * width
    last = rows[-1]
    return [""] * width if not all(last[1:]) or last[0].endswith(":") else last


def _with_units(names: list[str], units: list[str]) -> list[str]:
    return [
        f"{name} [{unit}]" if re.search(r"\w", unit) else name
        for name, unit in zip(names, units, strict=True)
    ]


def require_no_spectrum(file: File, titles: list[str], text: str, values: Array) -> None:
    """Raises `NotARecordError`. Words that a record may also have count only with no negative."""
    has_an_abscissa = len(titles) > 1 and _ABSCISSA_OF_A_SPECTRUM.search(_folded(titles[0]))
    last_line = text.rpartition("\n")[2]
    is_spoken_of = _ORDINATE_OF_A_SPECTRUM.search(_folded(" ".join([*titles, last_line])))
    if has_an_abscissa or ((is_spoken_of or _ABOUT_A_SPECTRUM.search(text)) and values.min() >= 0):
        raise NotARecordError(
            f"{file.path}: this is a spectrum, not a time history. `quake match` fits a record "
            "to a spectrum"
        )


def unit(file: File, title: str) -> Unit | None:
    """The unit in a title such as `Accel [g]`, `acc, cm/s2` or `ax_m_s2`."""
    text = _folded(title)[:200]
    if re.search(r"\bcounts?\b", text):
        raise file.error(f"'{title}' is in raw counts. Convert it with the sensor's gain first")
    if re.search(r"(\bx|×|\*)\s*10|10\s*\^|\d\s*e-\d", text):
        raise file.error(f"'{title}' has a scale factor. Multiply it into the values first")
    bracketed = re.findall(r"[(\[]([^)\]]*)", text)
    endings = [text[gap.end() :] for gap in re.finditer(r"^|[\s_,:]+", text)]
    # In `a, 90 deg` the degrees are a bearing's.
    endings = [] if re.search(r"\d ?(deg|°)$", text) else endings
    return next(filter(None, map(parse_unit, [*bracketed, *endings])), None)


def stated_unit(text: str) -> Unit | None:
    """The one unit that the text above the table names."""
    words = re.findall(r"(?:\bunits?\b(?:\s+of|\s+are)?|\bin\b)[\s:=,;]+([^\s,;()]+)", text)
    words += re.findall(r"(?:acc|vel|disp)[a-z.]*\s*[(\[]([^)\]]*)", text)
    units = set(filter(None, map(parse_unit, words)))
    return units.pop() if len(units) == 1 else None


def stated_step_s(text: str) -> float | None:
    text = _with_decimal_points(text)
    if step := re.search(_STEP, text):
        return float(step[1]) * (1e-3 if step[2] else 1)
    rate = re.search(_RATE, text)
    if not rate or float(rate[1]) <= 0:
        return None
    return (1e-3 if rate[2] else 1) / float(rate[1])


def stated_peak(text: str) -> _Peak | None:
    """From such as `PGA = 0.31 g`."""
    for before, number, after in re.findall(_PEAK, _with_decimal_points(text)):
        if (its_unit := parse_unit(before or after)) and its_unit.order == 2:
            return _Peak.written(number, its_unit)
    return None


def order(text: str) -> int | None:
    orders = {n for words, n in _ORDERS.items() if re.search(rf"(?<![a-z])({words})", text)}
    return orders.pop() if len(orders) == 1 else None


def _with_decimal_points(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d)", ".", text)
