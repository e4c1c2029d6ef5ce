"""The older layout of Turkey's AFAD. Its recent files follow the ESM layout."""

from quake_seismic.formats.file import File, Trace
from quake_seismic.formats.triples import read_triples
from quake_seismic.units import GAL

NAME = "AFAD"


def detects(file: File) -> bool:
    return "NUMBER OF DATA" in file.head and "SAMPLING INTERVAL (SEC)" in file.head


def read(file: File) -> list[Trace]:
    header = range(file.first_line, file.first_line + 80)
    count = file.number(r"NUMBER OF DATA\s*:\s*#", header, "the number of data")
    dt_s = file.number(r"SAMPLING INTERVAL \(sec\)\s*:\s*#", header, "the sampling interval")
    titles_at, titles = file.find(
        r"^\s*([NEU]-[SWD])\s+([NEU]-[SWD])\s+([NEU]-[SWD])\s*$", header, "the titles N-S E-W U-D"
    )
    columns = file.counted(read_triples(file, titles_at + 1), count).T
    return [
        Trace(name, column, GAL, dt_s, _peak=file._stated_peak(rf"\({name}\)\s*#", header, GAL))
        for name, column in zip(titles.groups(), columns, strict=True)
    ]
