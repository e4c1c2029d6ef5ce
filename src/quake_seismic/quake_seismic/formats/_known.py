"""Which reader a file needs, and what a file is that none can read."""

import re
from typing import Any

from quake_seismic.formats import (
    _asa,
    _bhrc,
    _csmnc,
    _cwa,
    _itaca,
    _matlab,
    _pesmos,
    _saf,
    _usc,
    _usgs,
    afad,
    cosmos,
    csmip,
    esm,
    geonet,
    jma,
    knet,
    peer,
    seed,
    smc,
    table,
)
from quake_seismic.formats.file import File, NotARecordError

# PESMOS begins as K-NET does, and USC as CSMIP.
_OF_NETWORKS: tuple[Any, ...] = (
    *(seed, peer, _pesmos, knet, jma, geonet, _usc, csmip, cosmos, smc, esm, afad),
    *(_cwa, _asa, _bhrc, _csmnc, _itaca, _saf, _usgs),
)
_UNREAD = {
    rb"MATLAB 7\.3": "a MATLAB 7.3 file. Save it again with -v7",
    rb"\x89HDF": "an HDF5 file, such as ASDF. Export the waveforms as miniSEED or as a table",
    rb"K[\0\1]\x00?[\1\2].{0,14}KMI": "a Kinemetrics EVT file. Convert it to COSMOS or miniSEED",
    rb"7z\xbc\xaf|Rar!": "a 7z or RAR archive. Unpack it first",
    rb"%PDF|\x89PNG|\xff\xd8\xff|GIF8": "a document or a picture. Digitise its plot into a table",
    rb"(?i)\W*(!doctype html|html>)": "a web page. Download the record itself",
    rb"(?i).{0,200}Time Series Search Report": "PEER's search report. Name the AT2 files beside it",
}


def reader_of(file: File) -> Any:
    """Raises `NotARecordError` for a kind of file that is known not to be read."""
    for start, kind in _UNREAD.items():
        if re.match(start, file.content, re.DOTALL):
            raise NotARecordError(f"{file.path}: this is {kind}")
    return next(reader for reader in (_matlab, *_OF_NETWORKS, table) if reader.detects(file))


def is_of_a_network(file: File) -> bool:
    """Whether its format is one for records alone. A table may hold anything."""
    return not _matlab.detects(file) and any(reader.detects(file) for reader in _OF_NETWORKS)
