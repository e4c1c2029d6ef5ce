"""The first layout of the Italian Accelerometric Archive. Its recent files follow ESM's."""

from quake_seismic.formats.file import File, NotARecordError, Trace

NAME = "old ITACA"


def detects(file: File) -> bool:
    return file.head.startswith("EVENT DATE") and "\nORIENTATION" in file.head


def read(file: File) -> list[Trace]:
    header = range(file.first_line, file.first_line + 20)
    if file.search(r"^[^:]*spectr", header):
        raise NotARecordError(f"{file.path}: this is a response spectrum, not a time history")
    name = file.find(r"^Orientation\s*:\s*(\S+)", header, "the orientation")[1][1]
    dt_s = file.number(r"^Time Increment \(s\)\s*:\s*#", header, "the time increment")
    count = file.number(r"^Number of Data\s*:\s*#", header, "the number of data")
    unit_at, word = file.find(r"time series in\s+(\S+)", header, "the unit")
    unit = file.unit(word[1], unit_at)
    return [
        Trace(
            name,
            file._series(range(unit_at + 1, len(file.lines)), 14, count),
            unit,
            dt_s,
            _peak=file._stated_peak(rf"^PG{'DVA'[unit.order]}[^:]*:\s*#", header, unit),
            _second_best=bool(file.search(r"^Processing Info\s*:\s*(none|uncorr)", header)),
            _station=file._text(r"^Station Code[^:]*:\s*(\S+)", header),
        )
    ]
