"""miniSEED, SAC and IRIS ASCII, through obspy. StationXML gives raw counts their meaning."""

import io
import re
import warnings
from typing import Any

import numpy as np

from quake_description.arrays import Array
from quake_seismic._directions import Pointing, pointing_of
from quake_seismic.formats import _response
from quake_seismic.formats._clipping import note_clipped_counts
from quake_seismic.formats.file import File, NotARecordError, Trace
from quake_seismic.units import Unit, parse_unit

NAME = "miniSEED, SAC or IRIS ASCII"
_NAMES = {"MSEED": "miniSEED", "SAC": "SAC", "SACXY": "SAC"}
_SAC_VERSION_AT = 304
_SAC_VERSIONS = {6, 7}
_SAC_TIME_SERIES = 1
_SAC_UNITS = {6: Unit(1e-9, 0), 7: Unit(1e-9, 1), 8: Unit(1e-9, 2)}
_FEWEST_COUNTS = 100  # fractions that stay under this are no digitiser's
_BOREHOLE_M = 10.0


def is_station_xml(file: File) -> bool:
    return "<FDSNSTATIONXML" in file.head


def detects(file: File) -> bool:
    return _format(file) is not None


def read(file: File) -> list[Trace]:
    try:
        import obspy
    except ImportError:
        raise file.error("reading this needs obspy: pip install 'quake[seed]'") from None
    inventory = obspy.Inventory()
    for companion in filter(is_station_xml, file.companions):
        inventory += _parse(companion, obspy.read_inventory, "STATIONXML")
    layout = str(_format(file))
    file._format_name = _NAMES.get(layout, "IRIS ASCII")
    stream = _parse(file, obspy.read, layout)
    identities = [trace.id for trace in stream]
    if len(set(identities)) < len(identities):
        raise file.error("a channel has gaps or overlaps. Cut out one unbroken stretch")
    traces, raw = [], []
    for found in stream:
        if trace := _trace(file, found, _channel(inventory, found)):
            traces.append(trace)
        else:
            raw.append(f"{found.id} is in raw counts")
    if raw and not traces:
        if inventory:
            raise file.error(f"{raw[0]}, and the StationXML has no response for it at that date")
        raise file.error(f"{raw[0]}. Name its StationXML file as well")
    for cause in raw:
        file.note(f"{cause} with no response in the StationXML, so it was left out")
    return traces


def _format(file: File) -> str | None:
    content = file.content
    if re.match(rb"[\d \0]{6}[DRQM][ \0]", content) and b"\0" in content[20:64]:
        return "MSEED"
    version = content[_SAC_VERSION_AT : _SAC_VERSION_AT + 4]
    either_way = {int.from_bytes(version, "little"), int.from_bytes(version, "big")}
    if len(version) == 4 and either_way & _SAC_VERSIONS:
        return "SAC"
    if layout := re.match(r"TIMESERIES .*\b(SLIST|TSPAIR)\b", file.head):
        return layout[1]
    return "SACXY" if file.head[:2000].count("-12345") > 20 else None


def _parse(file: File, reader: Any, name: str) -> Any:
    is_text = name in ("SLIST", "TSPAIR")
    content = "\n".join(file.lines).strip().upper().encode() + b"\n" if is_text else file.content
    try:
        return _parsed(content, reader, name)
    except Exception as error:  # obspy raises bare Exception for a damaged file
        raise file.error(f"damaged {name} data: {' '.join(str(error).split())[:200]}") from None


def _parsed(content: bytes, reader: Any, name: str) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        parsed = reader(io.BytesIO(content), format=name)
    for warning in caught:
        if "MSEED" in warning.category.__name__:
            raise ValueError(warning.message)
    return parsed


def _channel(inventory: Any, found: Any) -> Any:
    """Its entry in the StationXML, if it has one."""
    network, station, location, code = found.id.split(".")[:4]
    location = "" if location == "--" else location
    listed = inventory.select(network, station, channel=code, time=found.stats.starttime)
    channels = (channel for network in listed for station in network for channel in station)
    return next((one for one in channels if one.location_code.strip("- ") == location), None)


def _trace(file: File, found: Any, channel: Any) -> Trace | None:
    """None for raw counts that cannot be converted."""
    stats = found.stats
    sac = stats.get("sac", {})
    if sac.get("iftype", _SAC_TIME_SERIES) != _SAC_TIME_SERIES:
        raise NotARecordError(f"{file.path}: this is a spectrum or a curve, not a time history")
    values = file.counted(found.data.astype(float), stats.npts)
    trace = Trace(stats.channel or stats.station, values, None, float(stats.delta))
    trace.start_s = stats.starttime.timestamp
    trace._station = f"{stats.network}.{stats.station}.{stats.location}".strip(".-") or None
    trace._pointing = _pointing(trace.name, channel, sac)
    trace.underground = bool(channel and (channel.depth or 0) > _BOREHOLE_M)

    stated = stats.get("ascii", {}).get("unit", "")
    trace.unit = parse_unit(stated)
    trace._usual_unit = _SAC_UNITS.get(sac.get("idep"))
    if trace.unit or trace._usual_unit or not (values.size and np.isfinite(values).all()):
        return trace
    is_raw = "COUNT" in stated or found.data.dtype.kind == "i"
    if not (channel and _response.is_stated(channel.response)):
        return None if is_raw else trace
    if not is_raw and _is_converted(values):
        file.note(f"'{trace.name}' is no longer in counts, so its response was not removed again")
        return trace
    note_clipped_counts(file, trace.name, values)
    return _response.removed(file, trace, channel.response)


def _pointing(name: str, channel: Any, sac: Any) -> Pointing | None:
    """StationXML's dip is from the horizon, and SAC's inclination from the zenith."""
    if channel:
        bearing_deg, dip_deg = channel.azimuth, channel.dip
    else:
        bearing_deg, dip_deg = sac.get("cmpaz"), sac["cmpinc"] - 90 if "cmpinc" in sac else None
    if dip_deg is None and pointing_of(name).axis == "z":
        return None
    bearing_deg = None if bearing_deg is None else round(float(bearing_deg), 4)
    return Pointing.surveyed(bearing_deg, float(dip_deg or 0))


def _is_converted(values: Array) -> bool:
    return bool((values % 1).any() and np.abs(values).max() < _FEWEST_COUNTS)
