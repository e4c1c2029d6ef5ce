"""Small records in every format, written from one known motion."""

import numpy as np
import pytest

DT_S = 0.01
TIMES_S = np.arange(400) * DT_S
_ENVELOPE = np.sin(np.pi * TIMES_S / 4) ** 2
GAL = {
    axis: peak * _ENVELOPE * np.sin(2 * np.pi * hz * TIMES_S)
    for axis, peak, hz in (("x", 120, 1.0), ("y", 80, 1.5), ("z", 40, 2.0))
}


def rows(values, form, per_line):
    return "".join(
        "".join(format(value, form) for value in values[at : at + per_line]) + "\n"
        for at in range(0, len(values), per_line)
    )


def columns(separator):
    return "".join(separator.join(f"{GAL[a][i]:.4f}" for a in "yxz") + "\n" for i in range(400))


def peer(size="NPTS=    400, DT=   .0100 SEC,"):
    return {
        f"{name}.AT2": "PEER NGA STRONG MOTION DATABASE RECORD\n"
        f"Nowhere, 1/2/2003, A station (left), {name} (a remark)\n"
        f"ACCELERATION TIME SERIES IN UNITS OF G\n{size}\n"
        + rows(sign * GAL[a] / 980.665, "15.7E", 5)
        for name, a, sign in (("164", "x", 1), ("254", "y", 1), ("DWN", "z", -1))
    }


def knet(directions=("E-W", "N-S", "U-D"), gain=1):
    labels = ["Lat.", "Long.", "Depth. (km)", "Mag.", "Station Code", "Station Lat."]
    return {
        f"K{name}": "Origin Time       2003/01/02 03:04:00\n"
        + "".join(f"{label:18}1\n" for label in [*labels, "Station Long.", "Station Height(m)"])
        + "Record Time       2003/01/02 03:04:20\nSampling Freq(Hz) 100Hz\nDuration Time(s)  4\n"
        f"Dir.              {name}\nScale Factor      2000(gal)/8000000\n"
        f"Max. Acc. (gal)   {gain * abs(GAL[a]).max():.3f}\nLast Correction   2003/01/02\nMemo.\n"
        + rows(gain * GAL[a] * 4000 + 777, "9.0f", 8)
        for name, a in zip(directions, "xyz", strict=True)
    }


def jma():
    head = "SITE CODE= 123 東京\n LAT.= 35\n LON.= 139\n SAMPLING RATE= 100Hz\n"
    head += " UNIT  = gal(cm/s/s)\nINITIAL TIME = 2003 01 02\n NS,EW,UD\n"
    return {"J.csv": (head + columns(",")).replace("\n", "\r\n").encode("shift_jis")}


def afad():
    head = "STRONG GROUND MOTION RECORDS\nPLACE : X\nNUMBER OF DATA : 400\n"
    head += "SAMPLING INTERVAL (sec) : 0.01\nRAW PGA VALUES (gal) : (N-S) 80\n  N-S  E-W  U-D\n"
    return {"A.txt": head + columns("  ")}


def esm():
    return {
        f"{name}.ASC": f"EVENT_NAME: X\nSAMPLING_INTERVAL_S: 0.01\nNDATA: 400\nSTREAM: {name}\n"
        "UNITS: cm/s^2\nDATA_TYPE: ACCELERATION\n" + "USER: \n" * 70 + rows(GAL[a], ".5f", 1)
        for name, a in (("HNE", "x"), ("HNN", "y"), ("HNZ", "z"))
    }


CHANNELS = ((1, "90 DEG", "x"), (2, "UP", "z"), (3, "360 DEG", "y"))


def csmip_v2():
    return {
        "C.V2": "".join(
            f"CORRECTED ACCELEROGRAM\nCHAN  {n}: {name}\n"
            "  400 POINTS OF ACCEL DATA EQUALLY SPACED AT  .010 SEC.  (UNITS: CM/SEC/SEC)\n"
            + rows(GAL[a], "10.5f", 8)
            + "  400 POINTS OF VELOC DATA\n"
            + rows(np.ones(400), "10.3f", 8)
            + "/&\n"
            for n, name, a in CHANNELS
        )
    }


def csmip_v1():
    return {
        "C.RAW": "".join(
            f"UNCORRECTED ACCELEROGRAM DATA\nCHAN  {n}: {name}\nNO. OF POINTS =  400\n"
            "UNITS OF UNCOR ACCEL ARE SEC AND G/10.\n"
            + "    0\n" * 23
            + rows(np.column_stack([TIMES_S, GAL[a] / 98.0665]).ravel(), "7.4f", 10)
            + "/&\n"
            for n, name, a in CHANNELS
        )
    }


def csmip_digital_v1():
    return {
        "C.V1": "".join(
            f"Uncorrected Accelerogram Data\nChan  {n}: {name}\n"
            "  400 Accelerogram points at 100 pts/sec in units of g .  Format: (8f9.6)\n"
            + rows(GAL[a] / 980.665, "9.6f", 8)
            + "/&\n"
            for n, name, a in CHANNELS
        )
    }


def cosmos(unit="g.", per_gal=1 / 980.665, form="10.7f"):
    reals = np.full(100, -999.0)
    reals[[21, 41, 46, 61]] = 0.5, 2.0, 1.0, 10.0
    return {
        "C.V1C": "".join(
            f"Acceleration (Format v01.20 with 13 text lines)\nSta Chan  {n}: {name} (Rcrdr)\n"
            " 100 Real-header values follow on  17 lines, Format= (6F13.6)\n"
            + rows(reals, "13.6f", 6)
            + f"  400 acceleration pts, approx 4 secs, units={unit} (02)Format=(8f10.6)\n"
            + rows(GAL[a] * per_gal, form, 8)
            + "End-of-data\n"
            for n, name, a in CHANNELS
        )
    }


def smc():
    integers, reals = np.full(48, -32768), np.full(50, 1.7e38)
    integers[15:17], reals[1] = (1, 400), 100
    return {
        f"{a}.smc": f"2 CORRECTED ACCELEROGRAM\n*\n*\n*\n*\nstation = X component= {name}\n"
        + "*\n" * 5
        + rows(integers, "10d", 8)
        + rows(reals, "15.7E", 5)
        + "| a comment\n"
        + rows(GAL[a], "10.3E", 8)
        for name, a in (("133", "x"), ("43", "y"), ("up", "z"))
    }


def geonet():
    return {
        "G.V2A": "".join(
            "Corrected accelerogram X GNS Science\nNumber of points  400\n"
            f"Instrument corrected data at 0.010 sec intervals\nComponent {name}\n"
            + "0\n" * 22
            + rows(10 * GAL[a], "8.2f", 10)
            + rows(np.ones(800), "8.2f", 10)
            for name, a in (("N28W", "x"), ("S62W", "y"), ("Up", "z"))
        )
    }


def table():
    body = "".join(
        f"{t:.2f},{x:.4f},{y:.4f},{z:.4f}\n"
        for t, x, y, z in zip(TIMES_S, *GAL.values(), strict=True)
    )
    return {"T.csv": "Time [s],East [cm/s²],North [cm/s²],Up [cm/s²]\n" + body}


TEXT_FORMATS = {
    "peer": peer(),
    "old peer": peer("400    0.0100    NPTS, DT"),
    "filtered peer": peer("NPTS=    400, DT=   .0100 SEC,   0 POLE @    30.00000 HZ"),
    "knet": knet(),
    "kiknet": knet("546") | knet("213", gain=0.2),
    "jma": jma(),
    "afad": afad(),
    "esm": esm(),
    "csmip v2": csmip_v2(),
    "csmip v1": csmip_v1(),
    "csmip digital v1": csmip_digital_v1(),
    "cosmos": cosmos(),
    "cosmos counts": cosmos("counts", 4e6 / 980.665, "10.0f"),
    "smc": smc(),
    "geonet": geonet(),
    "table": table(),
}


@pytest.fixture(scope="session")
def known_m_s2():
    return np.column_stack(list(GAL.values())) / 100


@pytest.fixture(scope="session")
def samples():
    """For each text format, its files' names and bytes."""
    return {
        kind: {name: c if isinstance(c, bytes) else c.encode() for name, c in files.items()}
        for kind, files in TEXT_FORMATS.items()
    }


@pytest.fixture(params=[*TEXT_FORMATS, "miniseed", "sac", "xlsx"])
def record_folder(request, samples, tmp_path):
    folder = tmp_path / "record"
    folder.mkdir()
    if request.param == "xlsx":
        _write_workbook(folder)
    elif request.param in ("miniseed", "sac"):
        _write_seed(folder, request.param)
    for name, content in samples.get(request.param, {}).items():
        (folder / name).write_bytes(content)
    return folder


def _write_workbook(folder):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["A title"], [], [None, "t", "x (gal)", "y (gal)", "z (gal)"]):
        book.active.append(row)
    for row in zip(TIMES_S, *GAL.values(), strict=True):
        book.active.append([None, *row])
    book.save(folder / "book.xlsx")


def _write_seed(folder, kind):
    import obspy
    from obspy.core import inventory as inv

    channels = []
    for code, axis in (("HNE", "x"), ("HNN", "y"), ("HNZ", "z")):
        header = {"network": "XX", "station": "ST", "channel": code, "delta": DT_S}
        if kind == "sac":
            trace = obspy.Trace(GAL[axis] * 1e7, header | {"sac": {"idep": 8}})
            trace.write(str(folder / code), "SAC")
            continue
        counts = np.rint(GAL[axis] * 2000 + 500).astype(np.int32)
        obspy.Trace(counts, header).write(str(folder / code), "MSEED")
        response = inv.Response(
            instrument_sensitivity=inv.InstrumentSensitivity(2e5, 1, "M/S**2", "COUNTS")
        )
        channels.append(inv.Channel(code, "", 0, 0, 0, 0, response=response))
    if channels:
        network = inv.Network("XX", [inv.Station("ST", 0, 0, 0, channels=channels)])
        inv.Inventory([network]).write(str(folder / "station"), "STATIONXML")
