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


def along(bearing_deg):
    """What a horizontal sensor at that bearing feels."""
    return GAL["x"] * np.sin(np.radians(bearing_deg)) + GAL["y"] * np.cos(np.radians(bearing_deg))


def peak(values):
    return values[np.abs(values).argmax()]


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
        f"ACCELERATION TIME SERIES IN UNITS OF G\n{size}\n" + rows(values / 980.665, "15.7E", 5)
        for name, values in (("164", along(164)), ("254", along(254)), ("DWN", -GAL["z"]))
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
    head += "SAMPLING INTERVAL (sec) : 0.01\n"
    head += f"RAW PGA VALUES (gal) : (N-S) {peak(GAL['y']):.2f}\n  N-S  E-W  U-D\n"
    return {"A.txt": head + columns("  ")}


def esm():
    return {
        f"{name}.ASC": f"EVENT_NAME: X\nSAMPLING_INTERVAL_S: 0.01\nNDATA: 400\nSTREAM: {name}\n"
        f"UNITS: cm/s^2\nPGA_CM/S^2: {peak(GAL[a]):.3f}\nDATA_TYPE: ACCELERATION\n"
        + "USER: \n" * 70
        + rows(GAL[a], ".5f", 1)
        for name, a in (("HNE", "x"), ("HNN", "y"), ("HNZ", "z"))
    }


CHANNELS = ((1, "90 DEG", "x"), (2, "UP", "z"), (3, "360 DEG", "y"))


def csmip_v2():
    return {
        "C.V2": "".join(
            f"CORRECTED ACCELEROGRAM\nCHAN  {n}: {name}\n"
            f"PEAK ACCELERATION = {peak(GAL[a]):.3f} CM/SEC/SEC\n"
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


def cosmos(unit="g.", per_gal=1 / 980.665, form="10.7f", channel="Sta Chan"):
    reals = np.full(100, -999.0)
    reals[[21, 41, 46, 61]] = 0.5, 2.0, 1.0, 10.0
    return {
        "C.V1C": "".join(
            f"Acceleration (Format v01.20 with 13 text lines)\n{channel}  {n}: {name} (Rcrdr)\n"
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
        f"{name}.smc": f"2 CORRECTED ACCELEROGRAM\n*\n*\n*\n*\nstation = X component= {name}\n"
        + f"pk acc = {peak(values):.1f}\n"
        + "*\n" * 4
        + rows(integers, "10d", 8)
        + rows(reals, "15.7E", 5)
        + "| a comment\n"
        + rows(values, "10.3E", 8)
        for name, values in (("133", along(133)), ("43", along(43)), ("up", GAL["z"]))
    }


def geonet(step="Instrument corrected data at 0.010 sec intervals"):
    return {
        "G.V2A": "".join(
            "Corrected accelerogram X GNS Science\nNumber of points  400\n"
            f"{step}\nComponent {name}\nAcceleration:  peak {10 * peak(values):.1f} mm/s/s\n"
            + "0\n" * 21
            + rows(10 * values, "8.2f", 10)
            + rows(np.ones(800), "8.2f", 10)
            for name, values in (("N28W", along(332)), ("S62W", along(242)), ("Up", GAL["z"]))
        )
    }


def csmip_even_v1():
    return {
        "C.RAW": "".join(
            f"UNCORRECTED ACCELEROGRAM DATA\nCHAN  {n}: {name}\n"
            f"UNITS OF UNCOR ACCEL IS G.  MAX = {peak(GAL[a]) / 980.665:.3f} G, AT 2 SEC\n"
            "  400 POINTS OF ACCEL DATA EQUALLY SPACED AT .010 SEC.  (UNITS: G)\n"
            + rows(GAL[a] / 980.665, "9.6f", 8)
            + "/&\n"
            for n, name, a in CHANNELS
        )
    }


def cwa():
    head = "#Earthquake Information\n\n#StationCode: X\n#RecordLength(sec): 4\n"
    head += "#SampleRate(Hz): 100\n#AmplitudeUnit:  gal. DCoffset(corr)\n"
    head += f"#AmplitudeMAX. E: {GAL['x'].max():.3f}~ {GAL['x'].min():.3f}\n"
    head += "#DataSequence: Time U(+); N(-); E(+)\n#Data: 4F10.3\n"
    values = np.column_stack([TIMES_S, GAL["z"], -GAL["y"], GAL["x"]])
    return {"1-X.dat": head + rows(values.ravel(), "10.3f", 4)}


def asa():
    values = np.column_stack([along(200), -GAL["z"], along(110)])
    head = "ARCHIVO ESTANDAR DE ACELERACION:\n"
    head += "ORIENTACION C1-C6 (rumbo;orientacion)  : /S20W;/V;-/S70E;+\n"
    head += "ORIENTACION C7-C12 (rumbo;orientacion) :\n"
    head += "INTERVALO DE MUESTREO, C1-C6 (s) : /0.01/0.01/0.01\n"
    head += "NUM. TOTAL DE MUESTRAS, C1-C6 : /400/400/400\n"
    head += f"ACEL. MAX.(Gal), C1-C6 : {''.join(f'/{peak(one):.2f}' for one in values.T)}\n"
    head += "ACEL. MAX., C1-C6, EN LA MUESTRA : /1/2/3\nUNIDADES DE LOS DATOS : Gal (cm/s/s)\n"
    head += "DATOS DE ACELERACION:\n-----+-----\n CANAL-1 CANAL-2 CANAL-3\n-----+-----\n"
    return {"X.011": head + rows(values.ravel(), "10.3f", 3)}


def bhrc():
    return {
        "B.V1": "".join(
            f"* VOL1DS FILE: 1/01\nCOMP {name}\nX Station Altitude 1m Azimuth L 352   T 82\n"
            "NO. OF POINTS =  400  DURATION =  4.000\nUNITS ARE SECONDS AND G/10\n"
            + "    0\n" * 22
            + rows(values / 98.0665, "13.5E", 10)
            + "/&\n"
            for name, values in (("L1", along(352)), ("V2", GAL["z"]), ("T3", along(82)))
        )
    }


USC_CHANNELS = (("S05W", along(185)), (" UP", GAL["z"]), ("S85E", along(95)))
USC_TITLE = "FILE     0 OF UNCORRECTED ACCELEROGRAM DATA OF VOLUME I:\n"


def usc_v1():
    def indented(values):
        pairs = np.column_stack([TIMES_S, values / 98.0665]).ravel()
        return "".join(f" {line}\n" for line in rows(pairs, "7.4f", 10).splitlines())

    return {
        f"{n}.s0a": f"{USC_TITLE}COMP {name}   9\nNO. OF POINTS = 400\nUNITS ARE SEC AND G/10\n"
        + "    0\n" * 23
        + indented(values)
        + "VLEE $\n"
        for n, (name, values) in enumerate(USC_CHANNELS)
    }


def usc_v2():
    return {
        f"{n}.s0a": f"CORRECTED ACCELEROGRAM  II\n{USC_TITLE}COMP {name}\nUNITS ARE SEC AND G/10\n"
        f"PEAK ACCELERATION = {peak(values):.3f} CMS/SEC/SEC\n"
        "   400 POINTS OF ACC DATA EQUALLY SPACED AT   .010 SEC.\n"
        + rows(values, "10.3f", 8)
        + "   200 POINTS OF VEL DATA EQUALLY SPACED AT   .020 SEC.\n"
        + rows(np.ones(200), "10.3f", 8)
        for n, (name, values) in enumerate(USC_CHANNELS)
    }


def labelled(head, names, form="14.6E", per_line=5):
    """A file for each component, with its name and its peak in gal in the header."""
    return {
        f"{a}.txt": head.format(name=name, peak=peak(GAL[a])) + rows(GAL[a], form, per_line)
        for name, a in zip(names, "xyz", strict=True)
    }


CSMNC = (
    "051X\n0130 2003-01-02 3:4:5 BTM\nCOMP. {name}\nUNCORRECTED ACCELERATION  UNIT: CM/SEC/SEC\n"
    "NO. OF POINTS: 400  EQUALLY SPACED INTERVALS OF: 0.010 SEC\nPEAK VALUE: {peak:.3f}\nCSMNC\n\n"
)
ITACA = (
    "Event Date & Time : 2003-01-02\nOrientation : {name}\nTime Increment (s) : 0.010\n"
    "Number of Data : 400\nPGA (cm/s/s) : {peak:.4E}\nAccelaration time series in cm/s/s\n"
)
PESMOS = (
    "Origin Time 02/01/2003\nStation Code X\nSampling Rate 100 Hz\nRecord Duration 4.000 Sec.\n"
    "Direction {name}\nMax. Acceleration {peak:.3f} cm/sec**2\nAcceleration data in cm/sec**2\n\n"
)
BEFORE_SMC = (
    " A PLACE\n\n\n\n YEAR=2003 COMPONENT= {name}\n SAMPLES/SEC=100 ORDER=4 DATA TYPE=AC\n"
    " NO OF POINTS=  400, UNITS=CM/SEC**2, CM/SEC, AND CM\n"
)


def saf():
    head = "SESAME ASCII data format (saf) v. 1\nSAMP_FREQ = 100\nNDAT = 0000400\nNORTH_ROT = 30\n"
    head += "UNITS = cm/s2\nCH0_ID = V\nCH1_ID = N\nCH2_ID = E\n####---\n"
    values = np.column_stack([GAL["z"], along(30), along(120)])
    return {"S.saf": head + rows(values.ravel(), "12.4f", 3)}


def iris():
    return {
        "I.txt": "".join(
            f"TIMESERIES XX_ST__{code}_, 400 samples, 100 sps, 2003-01-02T03:04:05.000000, SLIST, "
            "FLOAT, M/S**2\n" + rows(GAL[a] / 100, "15.6e", 6)
            for code, a in (("HNE", "x"), ("HNN", "y"), ("HNZ", "z"))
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
    "geonet v1a": geonet("Raw readings in units of 1.00 mm/s/s  at intervals of 0.010 s"),
    "csmip even v1": csmip_even_v1(),
    "cosmos sta cha": cosmos(channel="Sta Cha:"),
    "cwa": cwa(),
    "asa": asa(),
    "bhrc": bhrc(),
    "usc v1": usc_v1(),
    "usc v2": usc_v2(),
    "csmnc": labelled(CSMNC, ("EW", "NS", "UD"), per_line=8),
    "itaca": labelled(ITACA, ("WE", "NS", "UP")),
    "pesmos": labelled(PESMOS, ("E-W (E positive)", "N-S", "Vert. (Up positive)"), ".3f", 1),
    "before smc": labelled(BEFORE_SMC, ("90", "360", "UP"), "8.2f", 10),
    "saf": saf(),
    "iris": iris(),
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


@pytest.fixture(params=[*TEXT_FORMATS, "miniseed", "sac", "xlsx", "mat"])
def record_folder(request, samples, tmp_path):
    folder = tmp_path / "record"
    folder.mkdir()
    if request.param == "xlsx":
        _write_workbook(folder)
    elif request.param == "mat":
        from scipy.io import savemat

        named = dict(zip(("east", "north", "up"), GAL.values(), strict=True))
        savemat(folder / "r.mat", {"record": named | {"dt": DT_S, "units": "gal", "Mw": 6.9}})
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
