"""Mexico's standard acceleration file, ASA 2.0, from UNAM and others."""

import re

from quake_seismic._directions import pointing_of
from quake_seismic.formats.file import NUMBER, File, Trace, _Peak

NAME = "ASA"
_HEADER = range(200)


def detects(file: File) -> bool:
    return "ARCHIVO ESTANDAR DE ACELERACION" in file.head


def read(file: File) -> list[Trace]:
    file.find(r"^ORIENTACION.*:\s*/", _HEADER, "the channels' directions")
    names = _of_each_channel(file, "ORIENTACION")
    steps_s = _numbers(file, "INTERVALO DE MUESTREO", len(names))
    counts = _numbers(file, "NUM. TOTAL DE MUESTRAS", len(names))
    peaks = _of_each_channel(file, r"ACEL\. MAX\.\s*\(")
    unit_at, word = file.find(r"^UNIDADES DE LOS DATOS\s*:\s*([^\s(]+)", _HEADER, "the unit")
    unit = file.unit(word[1], unit_at)
    title_at, _ = file.find(r"^DATOS DE ACELERACION", _HEADER, "the start of the data")
    first, _ = file.find(r"^\s*[-+]?\.?\d", range(title_at, title_at + 12), "the first row")
    rows = file.counted(file._columns(first, len(names), width=10), max(counts))
    traces = []
    for number, written in enumerate(names):
        name, _, sign = written.partition(";")
        trace = Trace(name, rows[: int(counts[number]), number], unit, steps_s[number])
        trace._station = file._text(r"^CLAVE DE LA ESTACION\s*:(.*)", _HEADER)
        if sign.strip() == "-":
            trace._pointing = pointing_of(name).reversed()
        if len(peaks) == len(names) and re.fullmatch(NUMBER, peaks[number]):
            trace._peak = _Peak.written(peaks[number], unit)
        traces.append(trace)
    return traces


def _of_each_channel(file: File, label: str) -> list[str]:
    """Channels 1 to 6 have one line, and 7 to 12 another."""
    lines = [file.lines[index] for index in file.starts(label) if index in _HEADER]
    words = [word.strip() for line in lines for word in line.partition(":")[2].split("/")]
    return [word for word in words if word]


def _numbers(file: File, label: str, channels: int) -> list[float]:
    at, _ = file.find(rf"^{label}.*:\s*/", _HEADER, label)
    words = _of_each_channel(file, label)
    if len(words) != channels or not all(re.fullmatch(r"\d{0,9}\.?\d+", word) for word in words):
        raise file.error(f"{label} must have a number for each of the {channels} channels", at)
    return list(map(float, words))
