"""India's PESMOS. The layout is second-hand: no real file has been read."""

from quake_seismic._directions import pointing_of
from quake_seismic.formats.file import File, Trace

NAME = "PESMOS"


def detects(file: File) -> bool:
    return file.head.startswith("ORIGIN TIME") and "\nRECORD DURATION" in file.head


def read(file: File) -> list[Trace]:
    header = range(file.first_line, file.first_line + 40)
    rate_hz = file.number(r"^Sampling Rate\s+#", header, "the sampling rate")
    if rate_hz <= 0:
        raise file.error(f"the sampling rate is {rate_hz:g} Hz, but must be positive")
    duration_s = file.number(r"^Record Duration\s+#", header, "the duration")
    name = file.find(r"^Direction\s+(\S+)", header, "the direction")[1][1]
    positive = file._text(r"^Direction.*\((\w+) positive\)", header)
    unit_at, word = file.find(r"^Acceleration data in\s+(\S+)", header, "the unit")
    unit = file.unit(word[1], unit_at)
    values = file.values(range(unit_at + 1, len(file.lines)))
    if values.size < (duration_s - 1) * rate_hz:
        file.counted(values, duration_s * rate_hz)
    return [
        Trace(
            name,
            values,
            unit,
            1 / rate_hz,
            _pointing=pointing_of(positive) if positive else None,
            _peak=file._stated_peak(r"^Max\. Acceleration\s+#", header, unit),
            _station=file._text(r"^Station Code\s+(\S+)", header),
        )
    ]
