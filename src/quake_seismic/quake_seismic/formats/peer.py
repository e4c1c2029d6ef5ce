"""PEER NGA files: AT2, VT2 and DT2, with old and new headers."""

import re

from quake_seismic.formats.file import NUMBER, File, Trace

NAME = "PEER"
_SIZE = rf"NPTS\s*=\s*(\d+)\s*,?\s*DT\s*=\s*({NUMBER})|^\s*(\d+)\s+({NUMBER})\s+NPTS\s*,\s*DT"
_UNIT = r"UNITS\s+OF\s+([^\s,]+)"
_HEADER = range(12)


def detects(file: File) -> bool:
    header = "\n".join(file.head.split("\n")[: len(_HEADER)])
    titled = header.startswith(("PEER NGA", "PEER STRONG", "PACIFIC ENG"))
    return titled or bool(re.search(_UNIT, header) and "NPTS" in header)


def read(file: File) -> list[Trace]:
    size_at, size = file.find(_SIZE, _HEADER, "NPTS and DT")
    unit_at, unit = file.find(_UNIT, _HEADER, "the unit")
    titles = [line for line in file.lines[:unit_at] if line.strip()] or [""]
    place, _, name = re.sub(r"\([^)]*\)", "", titles[-1]).rstrip(", ").rpartition(",")
    values = file._series(range(size_at + 1, len(file.lines)), None, float(size[1] or size[3]))
    dt_s = float((size[2] or size[4]).lower().replace("d", "e"))
    stated = file.unit(unit[1].rstrip("."), unit_at)
    peak = file._stated_peak(rf"PG{'DVA'[stated.order]}\s*=\s*#", range(size_at), stated)
    station = " ".join(place.split()) or None
    return [Trace(name.strip(), values, stated, dt_s, _peak=peak, _station=station)]
