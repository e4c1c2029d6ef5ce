"""The SESAME ASCII format, SAF."""

from quake_seismic._directions import Pointing, pointing_of
from quake_seismic.formats.file import NUMBER, File, Trace

NAME = "SAF"
_CHANNELS = 3


def detects(file: File) -> bool:
    return file.head.startswith("SESAME ASCII")


def read(file: File) -> list[Trace]:
    header = range(file.find(r"^####", range(300), "the line of #### that ends it")[0])
    rate_hz = file.number(r"^SAMP_FREQ\s*=\s*#", header, "SAMP_FREQ")
    if rate_hz <= 0:
        raise file.error(f"SAMP_FREQ is {rate_hz:g} Hz, but must be positive")
    count = file.number(r"^NDAT\s*=\s*#", header, "NDAT")
    unit = None
    if found := file.search(r"^UNITS\s*=\s*(\S.*)", header):
        if "count" in found[1][1].lower():
            raise file.error("the data are raw counts. Convert them with the sensor's gain first")
        unit = file.unit(found[1][1], found[0])
    turn_deg = float(file._text(rf"^NORTH_ROT\s*=\s*({NUMBER.replace('dD', '')})", header) or 0)
    columns = file.counted(file._columns(header.stop + 1, _CHANNELS), count).T
    traces = []
    for number, column in enumerate(columns):
        name = file.find(rf"^CH{number}_ID\s*=\s*(\S+)", header, f"CH{number}_ID")[1][1]
        traces.append(Trace(name, column, unit, 1 / rate_hz))
        if (bearing_deg := pointing_of(name).bearing_deg) is not None and 0 < abs(turn_deg) <= 360:
            traces[-1]._pointing = Pointing.level(bearing_deg + turn_deg)
    return traces
