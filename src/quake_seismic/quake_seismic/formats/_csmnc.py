"""The China Strong Motion Networks Center."""

from quake_seismic.formats.file import NUMBER, File, Trace

NAME = "CSMNC"


def detects(file: File) -> bool:
    return "EQUALLY SPACED INTERVALS OF:" in file.head and "\nCOMP." in file.head


def read(file: File) -> list[Trace]:
    header = range(file.first_line, file.first_line + 30)
    name = file.find(r"^COMP\.\s*(\S+)", header, "the component")[1][1]
    unit_at, word = file.find(r"UNIT:\s*(\S+)", header, "the unit")
    unit = file.unit(word[1], unit_at)
    count = file.number(r"NO\. OF POINTS:\s*#", header, "the number of points")
    dt_s = file.number(r"INTERVALS OF:\s*#", header, "the interval")
    first, _ = file.find(rf"^\s*{NUMBER}[-+\s]", header[unit_at - header.start :], "the first row")
    return [
        Trace(
            name,
            file._series(range(first, len(file.lines)), None, count),
            unit,
            dt_s,
            _peak=file._stated_peak(r"PEAK VALUE:\s*#", header, unit),
            _second_best=bool(file.search(r"^UNCORRECTED", header)),
            _station=file._text(r"^STATION:\s*(\S+)", header),
        )
    ]
