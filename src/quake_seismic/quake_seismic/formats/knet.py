"""K-NET and KiK-net ASCII files."""

from quake_seismic.formats.file import NUMBER, File, Trace, clock_s
from quake_seismic.units import GAL

NAME = "K-NET"
_KIK_NET_DIRECTIONS = ("N-S", "E-W", "U-D")
_PEAK_TOLERANCE = 0.01


def detects(file: File) -> bool:
    return file.head.startswith("ORIGIN TIME") and "STATION CODE" in file.head


def read(file: File) -> list[Trace]:
    header = range(file.first_line, file.first_line + 40)
    rate_hz = file.number(r"^Sampling Freq\(Hz\)\s+#", header, "the sampling frequency")
    duration_s = file.number(r"^Duration Time\(s\)\s+#", header, "the duration")
    gal = file.number(r"^Scale Factor\s+#\(gal\)", header, "the scale factor")
    counts = file.number(rf"^Scale Factor\s+{NUMBER}\(gal\)/#", header, "the scale factor")
    stated_gal = file.number(r"^Max\. Acc\. \(gal\)\s+#", header, "the peak")
    name = file.find(r"^Dir\.\s+(\S+)", header, "the direction")[1][1]
    memo_at, _ = file.find(r"^Memo", header, "its last line")
    values = file.values(range(memo_at + 1, len(file.lines)))
    if rate_hz <= 0 or counts == 0 or values.size == 0:
        raise file.error("the sampling frequency or scale factor is zero, or there are no counts")
    values = (values - values.mean()) * gal / counts

    # The duration is rounded to seconds, so the stated peak is what proves the data whole.
    peak_gal = abs(values).max()
    agrees = abs(peak_gal - stated_gal) <= _PEAK_TOLERANCE * stated_gal + 0.001
    if values.size < (duration_s - 1) * rate_hz:
        if not agrees:
            file.counted(values, duration_s * rate_hz)
        file.note(f"the header states {duration_s:g} s, but there are {values.size / rate_hz:g} s")
    if not agrees:
        file._doubt(f"the header states a peak of {stated_gal:g} gal, but it is {peak_gal:.3f}")

    underground = name in ("1", "2", "3")
    if name in ("1", "2", "3", "4", "5", "6"):
        place = "borehole" if underground else "surface"
        name = f"{_KIK_NET_DIRECTIONS[(int(name) - 1) % 3]} {place}"
    start = file.search(r"^Record Time\s+(\d+)/(\d+)/(\d+) (\d+):(\d+):(\d+)", header)
    start_s = clock_s(*start[1].groups()) if start else None
    trace = Trace(name, values, GAL, 1 / rate_hz, start_s=start_s, underground=underground)
    trace._station = file._text(r"^Station Code\s+(\S+)", header)
    return [trace]
