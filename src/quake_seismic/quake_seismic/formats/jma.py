"""The Japan Meteorological Agency's CSV files."""

from quake_seismic.formats.file import File, Trace
from quake_seismic.formats.triples import read_triples

NAME = "JMA CSV"


def detects(file: File) -> bool:
    return file.head.startswith("SITE CODE")


def read(file: File) -> list[Trace]:
    header = range(file.first_line, file.first_line + 30)
    rate_hz = file.number(r"SAMPLING RATE\s*=\s*#", header, "the sampling rate")
    if rate_hz <= 0:
        raise file.error(f"the sampling rate is {rate_hz:g} Hz, but must be positive")
    unit_at, unit = file.find(r"UNIT\s*=\s*([^\s(,]+)", header, "the unit")
    titles_at, titles = file.find(
        r"^\s*(NS|EW|UD)\s*,\s*(NS|EW|UD)\s*,\s*(NS|EW|UD)", header, "the titles NS,EW,UD"
    )
    columns = read_triples(file, titles_at + 1).T
    return [
        Trace(name, column, file.unit(unit[1], unit_at), 1 / rate_hz)
        for name, column in zip(titles.groups(), columns, strict=True)
    ]
