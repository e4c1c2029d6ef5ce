"""California's CSMIP files: uncorrected (V1, RAW) and corrected (V2)."""

from quake_seismic.formats.file import NUMBER, File, NotARecordError, Trace

NAME = "CSMIP"
_HEADER_LINES = 60
_OLD_V1_HEADER_LINES = 27


def detects(file: File) -> bool:
    starts = ("CORRECTED ACCELEROGRAM", "UNCORRECTED ACCELEROGRAM", "RESPONSE AND FOURIER")
    return file.head.startswith(starts) and "GNS SCIENCE" not in file.head[:200]


def read(file: File) -> list[Trace]:
    if file.head.startswith("RESPONSE"):
        raise NotARecordError(
            f"{file.path}: this is a response spectrum (CSMIP volume 3), not a time history. "
            "Use the station's V2 file."
        )
    if file.head.startswith("CORRECTED"):
        return [_corrected(file, block) for block in file.blocks(r"\s*CORRECTED ACCELEROGRAM")]
    return [_uncorrected(file, block) for block in file.blocks(r"\s*UNCORRECTED ACCELEROGRAM")]


def _name(file: File, block: range) -> str:
    _, match = file.find(r"^\s*(CHAN\s*\d+\s*:\s*\S+( DEG)?)", block[:_HEADER_LINES], "the channel")
    return " ".join(match[1].split())


def _data(file: File, block: range, first: int) -> range:
    end = file.search(r"POINTS OF|^/&", range(first, block.stop))
    return range(first, end[0] if end else block.stop)


def _corrected(file: File, block: range) -> Trace:
    pattern = rf"(\d+) POINTS OF ACCEL DATA EQUALLY SPACED AT\s*({NUMBER})"
    at, size = file.find(pattern, block[:_HEADER_LINES], "the number of points")
    _, unit = file.find(r"(?:\bIN |UNITS:)\s*([\w/]+)", range(at, at + 1), "the unit")
    width = file.search(r"\(\d+F(\d+)\.\d+\)", range(at, at + 1))
    name = _name(file, block)
    values = file.values(_data(file, block, at + 1), int(width[1][1]) if width else 10)
    dt_s = file.number(r"SPACED AT\s*#", range(at, at + 1), "the step")
    return Trace(name, file.counted(values, float(size[1]), name), file.unit(unit[1], at), dt_s)


def _uncorrected(file: File, block: range) -> Trace:
    """Digital records are evenly spaced. Those from film are pairs of time and value."""
    header = block[:_HEADER_LINES]
    name = _name(file, block)
    even = r"(\d+)\s+ACCELEROGRAM POINTS AT\s+([1-9]\d*) PTS/SEC IN UNITS OF\s+([\w/]+).*F(\d+)\."
    if found := file.search(even, header):
        at, match = found
        values = file.values(_data(file, block, at + 1), int(match[4]))
        values = file.counted(values, float(match[1]), name)
        return Trace(name, values, file.unit(match[3], at), 1 / int(match[2]))
    count = file.number(r"NO\. OF POINTS\s*=\s*#", header, "the number of points")
    unit_at, unit = file.find(r"ARE SEC AND ([\w/]+)", header, "the unit")
    values = file.values(_data(file, block, block.start + _OLD_V1_HEADER_LINES), 7)
    pairs = file.counted(values[: values.size // 2 * 2].reshape(-1, 2), count, name)
    return Trace(name, pairs[:, 1], file.unit(unit[1], unit_at), times_s=pairs[:, 0])
