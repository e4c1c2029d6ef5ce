"""The Engineering Strong Motion database's layout (DYNA), which ITACA and AFAD also use."""

import re

from quake_seismic.formats.file import NUMBER, File, NotARecordError, Trace, clock_s
from quake_seismic.units import parse_unit

NAME = "ESM"
_START = r"^DATE_TIME_FIRST_SAMPLE\w*:\s*(\d{4})(\d\d)(\d\d)_(\d\d)(\d\d)(\d\d\.?\d*)"


def detects(file: File) -> bool:
    return file.head.startswith("EVENT_NAME:") or bool(
        re.search(r"^SAMPLING_INTERVAL_S:", file.head, re.MULTILINE) and "NDATA:" in file.head
    )


def read(file: File) -> list[Trace]:
    if file.search(r"^DATA_TYPE:.*SPECTR", range(300)):
        raise NotARecordError(f"{file.path}: this is a response spectrum, not a time history")
    count_at, _ = file.find(r"^NDATA:", range(300), "NDATA")
    first_value = rf"^\s*({NUMBER}|-?nan|-?inf)\s*$"
    found = file.search(first_value, range(count_at, len(file.lines)))
    header = range(found[0] if found else len(file.lines))
    dt_s = file.number(r"^SAMPLING_INTERVAL_S:\s*#", header, "SAMPLING_INTERVAL_S")
    unit_at, unit = file.find(r"^UNITS:(.*)", header, "UNITS")
    name = file.find(r"^STREAM:(.*)", header, "STREAM")[1][1].strip()
    count = file.number(r"^NDATA:\s*#", header, "NDATA")
    values = file._series(range(header.stop, len(file.lines)), None, count)
    start = file.search(_START, header)
    start_s = clock_s(*start[1].groups()) if start else None
    stated = file.unit(unit[1], unit_at) if unit[1].strip() else None
    peak_unit = parse_unit(file._text(r"^PG[AVD]_([^:]+):", header) or "")
    if not (stated and peak_unit and peak_unit.order == stated.order):
        peak_unit = None
    return [
        Trace(
            name,
            values,
            stated,
            dt_s,
            start_s=start_s,
            _peak=file._stated_peak(r"^PG[AVD]_[^:]+:\s*#", header, peak_unit),
            _second_best=bool(file.search(r"^PROCESSING:\s*none", header)),
            _station=file._text(r"^STATION_CODE:(.*)", header),
        )
    ]
