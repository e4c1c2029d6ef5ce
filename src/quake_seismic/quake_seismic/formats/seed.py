"""miniSEED and SAC, through obspy. StationXML gives the gain and direction of raw counts."""

import io
import re
import warnings
from typing import Any

from quake_description.errors import InputError
from quake_seismic.formats.file import File, Trace
from quake_seismic.units import Unit

NAME = "miniSEED or SAC"
_SAC_VERSION_AT = 304
_SAC_VERSIONS = {6, 7}
_SAC_UNITS = {6: Unit(1e-9, 0), 7: Unit(1e-9, 1), 8: Unit(1e-9, 2)}


def is_station_xml(file: File) -> bool:
    return "<FDSNSTATIONXML" in file.head


def detects(file: File) -> bool:
    return _format(file.content) is not None


def read(file: File) -> list[Trace]:
    try:
        import obspy
    except ImportError:
        raise file.error("reading this needs obspy: pip install 'quake[seed]'") from None
    inventory = obspy.Inventory()
    for companion in filter(is_station_xml, file.companions):
        inventory += _parse(companion, obspy.read_inventory, "STATIONXML")
    stream = _parse(file, obspy.read, str(_format(file.content)))
    identities = [trace.id for trace in stream]
    if len(set(identities)) < len(identities):
        raise file.error("a channel has gaps or overlaps. Cut out one unbroken stretch")
    return [_trace(file, trace, inventory) for trace in stream]


def _format(content: bytes) -> str | None:
    if re.match(rb"[\d \0]{6}[DRQM][ \0]", content) and b"\0" in content[20:64]:
        return "MSEED"
    version = content[_SAC_VERSION_AT : _SAC_VERSION_AT + 4]
    either_way = {int.from_bytes(version, "little"), int.from_bytes(version, "big")}
    return "SAC" if len(version) == 4 and either_way & _SAC_VERSIONS else None


def _parse(file: File, reader: Any, name: str) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            parsed = reader(io.BytesIO(file.content), format=name)
        except Exception as error:  # obspy raises bare Exception for a damaged file
            raise file.error(f"damaged {name} data: {' '.join(str(error).split())[:200]}") from None
    for warning in caught:
        if "MSEED" in warning.category.__name__:
            raise file.error(f"damaged {name} data: {' '.join(str(warning.message).split())[:200]}")
    return parsed


def _trace(file: File, trace: Any, inventory: Any) -> Trace:
    stats = trace.stats
    values = trace.data.astype(float)
    name = stats.channel or stats.station
    unit = None
    found = inventory.select(*trace.id.split(".")[:4], time=stats.starttime)
    channels = [channel for network in found for station in network for channel in station]
    gain = getattr(channels[0].response, "instrument_sensitivity", None) if channels else None
    if gain and gain.value and values.size:
        try:
            unit = file.unit(gain.input_units or "", 0)
        except InputError:
            raise file.error(f"{trace.id} measures {gain.input_units}, not motion") from None
        values = (values - values.mean()) / gain.value
        if channels[0].dip == 90:
            name += " down"
        file.note(f"raw counts, divided by the station's sensitivity ({gain.value:g})")
    elif "sac" in stats:
        unit = _SAC_UNITS.get(stats.sac.get("idep"))
    elif trace.data.dtype.kind == "i":
        raise file.error(f"{trace.id} is in raw counts. Name its StationXML file as well")
    return Trace(name, values, unit, float(stats.delta), start_s=stats.starttime.timestamp)
