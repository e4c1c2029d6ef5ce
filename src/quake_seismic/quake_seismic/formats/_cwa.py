"""Taiwan's Central Weather Administration (CWA, formerly CWB)."""

import re

from quake_seismic._directions import pointing_of
from quake_seismic.formats.file import NUMBER, File, Trace, _Peak
from quake_seismic.units import Unit

NAME = "CWA"
_HEADER = range(60)


def detects(file: File) -> bool:
    return "#STATIONCODE" in file.head and "#AMPLITUDE" in file.head


def read(file: File) -> list[Trace]:
    rate_hz = file.number(r"^.SampleRate\(Hz\):\s*#", _HEADER, "the sample rate")
    if rate_hz <= 0:
        raise file.error(f"the sample rate is {rate_hz:g} Hz, but must be positive")
    unit_at, word = file.find(r"^#AmplitudeUnit:\s*([^\s.]+)", _HEADER, "the unit")
    unit = file.unit(word[1], unit_at)
    _, order = file.find(r"^#DataSequence:\s*Time(.*)", _HEADER, "the order of the columns")
    channels = re.findall(r"([a-z]+)\s*(?:\(([-+])\))?", order[1], re.IGNORECASE)
    first, _ = file.find(r"^\s*-?\d", _HEADER, "the first row")
    rows = file._columns(first, 1 + len(channels), width=10)
    # The length is rounded to seconds.
    length_s = float(file._text(r"^#RecordLength\(sec\):\s*(\d+)", _HEADER) or 0)
    if len(rows) < (length_s - 1) * rate_hz:
        file.counted(rows, length_s * rate_hz)
    return [
        Trace(
            name,
            column,
            unit,
            1 / rate_hz,
            _pointing=pointing_of(name).reversed() if sign == "-" else None,
            _peak=_peak(file, name, unit),
            _station=file._text(r"^#StationCode:(.*)", _HEADER),
        )
        for (name, sign), column in zip(channels, rows.T[1:], strict=True)
    ]


def _peak(file: File, name: str, unit: Unit) -> _Peak | None:
    found = file.search(rf"^#AmplitudeMAX\.\s*{name}:\s*({NUMBER})\s*~\s*({NUMBER})", _HEADER)
    peaks = [_Peak.written(number, unit) for number in found[1].groups()] if found else []
    return max(filter(None, peaks), default=None)
