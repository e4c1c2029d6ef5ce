"""Read each record in a folder, and compare its peaks with its header's or with obspy's.

The folder is `tests/data` of DOI-USGS/ghsc-esi-groundmotion-processing. Where a header has no
peak, the reference is the largest of the file's numbers, taken with no help from quake.
"""

import re
import sys
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import obspy
from scipy.io import loadmat

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_seismic.reading import read

G = 9.80665
NO_TIME_HISTORY = r"\.(json|png|ya?ml|grd|pkl|xml|md|xlsx|csv|geojson|V3)$|^events?_|_layout"
# Files that state no unit. For the last two any unit will do, as the reference takes the same.
UNITS = {r"csn/": "g", r"\.sac$|resp_cor/": "m/s2", r"\.mat$|final\.txt$": "m/s2"}
STATED_PEAKS_M_S2 = {
    r"PEAK ACCELERATION\s*=\s*(\S+)": 0.01,
    r"Processed.*Max =\s*(\S+) cm": 0.01,
    r"Uncor max =\s*(\S+?)\s*g\b": G,
    r"MAX\s*=\s*(\S+?)\s*G\b": G,
    r"pk[ a-z]*=\s*(\S+)": 0.01,
    r"PGA_CM/S\^2: (\S+)": 0.01,
    r"Max\. Acc\. \(gal\)\s+(\S+)": 0.01,
    r"Acceleration:\s+peak\s+(\S+)": 0.001,
    r"\([NEU]-[SWD]\) (\S+)": 0.01,
}


def largest(lines: list[str]) -> float:
    return max(abs(float(word)) for word in re.findall(r"-?\d*\.\d+(?:E.\d+)?", " ".join(lines)))


def text_peaks(text: str) -> list[float]:
    for pattern, to_si in STATED_PEAKS_M_S2.items():
        if found := re.findall(pattern, text, re.IGNORECASE):
            return [abs(float(number)) * to_si for number in found]
    if found := re.findall(r"AmplitudeMAX.*", text):
        return [largest([line]) / 100 for line in found]
    if stated := re.search(r"ACEL. MAX.\(Gal\), C1-C6\s*: /(.*)", text):
        return [abs(float(number)) / 100 for number in stated[1].split("/")]
    lines = text.splitlines()
    if text.startswith("PEER"):
        return [largest(lines[4:]) * G]
    if text.startswith("* VOL1"):
        return [largest(part.strip().splitlines()[27:]) * G / 10 for part in text.split("/&")[:3]]
    if text.startswith("FILE"):
        return [largest(re.findall(r"-?\d*\.\d+", " ".join(lines[27:]))[1::2]) * G / 10]
    if "DATA TYPE=AC" in text:
        return [largest(text.partition("DATA TYPE=VL")[0].splitlines()[7:-6]) / 100]
    return []


def within_band(values: Array, rate_hz: float) -> Array:
    """From 0.1 Hz to 0.3 of the rate, where removing a response is well posed."""
    f = np.fft.rfftfreq(values.size, 1 / rate_hz)
    gain = np.interp(f, [0.05, 0.1, 0.3 * rate_hz, 0.35 * rate_hz], [0, 1, 1, 0])
    return np.fft.irfft(np.fft.rfft(values) * gain)


def obspy_peaks(path: Path, stations: list[Path]) -> list[float]:
    inventory = sum(map(obspy.read_inventory, stations), obspy.Inventory())
    peaks = []
    for trace in obspy.read(path):
        if not inventory.select(*trace.id.split("."), time=trace.stats.starttime):
            continue
        response = inventory.get_response(trace.id, trace.stats.starttime)
        rate_hz, sensitivity = trace.stats.sampling_rate, response.instrument_sensitivity
        trace.detrend("demean").taper(0.01)
        if response.response_stages:
            band_hz = 0.02, 0.04, 0.36 * rate_hz, 0.4 * rate_hz
            trace.remove_response(inventory, "ACC", None, band_hz, taper=False)
        else:
            order = 1 if sensitivity.input_units.upper() == "M/S" else 0
            i_omega = 2j * np.pi * np.fft.rfftfreq(trace.stats.npts, 1 / rate_hz)
            trace.data = np.fft.irfft(np.fft.rfft(trace.data) * i_omega**order) / sensitivity.value
        peaks.append(np.abs(within_band(trace.data, rate_hz)).max())
    return peaks


def reference_peaks(path: Path, stations: list[Path], units: str | None) -> list[float]:
    if stations:
        return obspy_peaks(path, stations)
    if path.suffix == ".zip":
        archive = zipfile.ZipFile(path)
        corrected = [name for name in archive.namelist() if name.endswith("V2")]
        return text_peaks(archive.read(corrected[0]).decode("latin1")) if corrected else []
    if units is None:
        return text_peaks(path.read_text("latin1"))
    if path.suffix in (".mat", ".txt"):
        return [
            np.abs(loadmat(path)["x"] if path.suffix == ".mat" else np.loadtxt(path)[:, 1]).max()
        ]
    values = obspy.read(path)[0].data * (G if units == "g" else 1)
    return [np.abs(values - (values.mean() if values.mean() > G / 2 else 0)).max()]


def outcome(path: Path) -> tuple[str, str]:
    units = next((unit for pattern, unit in UNITS.items() if re.search(pattern, str(path))), None)
    stations = []
    if path.suffix.lower() == ".mseed" and not units:
        code = f'code="{obspy.read(path, headonly=True)[0].stats.station}"'
        nearby = [*path.parent.glob("*.xml")] or [*path.parent.parent.glob("*.xml")]
        stations = [xml for xml in nearby if code in xml.read_text("latin1")]
    try:
        record = read([path, *stations], units=units)
    except InputError as error:
        return "refused", str(error).partition(": ")[2][:90]
    if not (expected := reference_peaks(path, stations, units)):
        return "read, with no reference", ""
    found = [
        np.abs(
            within_band(part.acceleration, 1 / part.dt_s) if stations else part.acceleration
        ).max()
        for part in record.components
    ]
    ratios = np.divide(found, expected)
    error = np.abs(ratios - 1).max()
    if error < 0.02:
        return "within 2 %", ""
    doubts = [note for note in record.notes if re.search("(?i)check", note)]
    return "within 15 %" if error < 0.15 else "further off", f"{ratios.round(3)} {doubts}"


def main() -> None:
    warnings.simplefilter("ignore")
    folder, counts = Path(sys.argv[1]), Counter[str]()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not re.search(NO_TIME_HISTORY, path.name):
            kind, detail = outcome(path)
            counts[kind] += 1
            if kind != "within 2 %":
                print(f"{kind}: {path.relative_to(folder)} {detail}")
    print(dict(counts), "of", counts.total())


if __name__ == "__main__":
    main()
