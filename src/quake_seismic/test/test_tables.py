import numpy as np
import pytest

from quake_description.errors import InputError
from quake_seismic.reading import read

VALUES = [0.0, 1.5, -2.25, 0.125, -1.0, 0.5]
ROWS = [(f"{0.02 * i:.2f}", str(value)) for i, value in enumerate(VALUES)]


def joined(separator, mark=".", before="", after="\n"):
    return "".join(before + separator.join(row).replace(".", mark) + after for row in ROWS)


@pytest.fixture
def table(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "table").write_text(text, encoding="utf-8")
        return read(tmp_path / "table", **options)

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        "Time[s] Accel[m/s2]\n" + joined(" "),
        "Time (s)  Accel (m/s^2)\n" + joined("   ", ","),
        "t_s,ax_m_s2\n" + joined(", "),
        "Zeit;Beschleunigung [m/s²]\n" + joined(";", ","),
        "time\tacc\ns\tm/s2\n" + joined("\t", ","),
        '"time","acc, m/s2"\n' + joined('","', ",", '"', '"\n'),
        "sep=;\nMy record;;\n;;\n;time;acc [m/s2]\n" + joined(";", ",", ";", ";\n"),
        "Record 12\n2003\n\n# units: m/s2\n" + joined(",", after="\n\n") + "End of data\n",
        "# time acc[m/s2]\n" + joined(" ", after=" # fine\n"),
        "| t | a (m/s2) |\n|---|---|\n" + joined("|", ".", "|", "|\n"),
        "t (s),a (m/s2)\ns,-\n" + joined(","),
        "t\ta [m/s2]\n" + joined("\t").replace("0.02\t", "0.02\t\t"),
        "t,a [m/s2]\n" + joined(",") + "\0\n",
        "Время, с;Ускорение, м/с²\n" + joined(";", ","),
        "dt=0.02, in m/s2\nNumber of data: 6\nOne two three\n0 1.5 -2.25\n0.125 -1 0.5\n",
        "t,a [m/s2],Remarks\n" + joined(",", after=",checked\n"),
        "t;a;note\ns;m/s2;\n" + joined(";", ",", after=";\n").replace("1,5;", "1,5;peak"),
        "station,t,a [m/s2],y [m/s2]\n" + joined(",", before="ELC9,", after=",\n"),
        "t,a [m/s2]\n" + joined(",").replace("-", "−"),
        "time (ms),a (mm/s2)\n"
        + "".join(f'{20 * i},"{1000 * v:,.1f}"\n' for i, v in enumerate(VALUES)),
        "acc [m/s2],time\n" + "".join(f"{v},{t}\n" for t, v in ROWS),
        ",time,acc [m/s2]\n" + "".join(f"{i},{t},{v}\n" for i, (t, v) in enumerate(ROWS)),
        "timestamp,acc [m/s2]\n" + "".join(f"2003-01-02T03:04:0{t}Z,{v}\n" for t, v in ROWS),
        "x,Curve1 [m/s2]\n" + "".join(f"{ROWS[i][0]},{ROWS[i][1]}\n" for i in (3, 0, 5, 1, 2, 4)),
        "in m/s2\n6 0.02\n0 1.5 -2.25 0.125\n-1 0.5\n",
        "in m/s2\n6 0.02\n0 1.5\n-2.25 0.125\n-1 0.5\n",
        "in m/s2\n6, 0.02\n" + "\n".join(map(str, VALUES)),
        "# dt = 0,02 s, units: m/s2\n" + "\n".join(f"{v:.4f}".replace(".", ",") for v in VALUES),
        "Sampling rate: 50 Hz\nAcceleration (m/s2)\n" + "\n".join(map(str, VALUES)),
        "units: m/s2\n" + "".join(f"{t} {v}" + " \n"[i % 2] for i, (t, v) in enumerate(ROWS)),
    ],
)
def test_a_table_as_people_save_it(table, text):
    (part,) = table(text).components
    assert (part.axis, part.dt_s) == ("x", pytest.approx(0.02, rel=1e-4))
    np.testing.assert_allclose(part.acceleration, VALUES, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "empty"),
        ("just words\n", {}, "no rows of numbers"),
        (joined(","), {}, "Give --units"),
        ("0\n1\n-1\n", {"units": "g"}, "--dt"),
        ("t,a [g]\n" + joined(","), {"units": "gal"}, "another unit than --units"),
        ("t,displacement\n" + joined(","), {"units": "g"}, "is displacement"),
        ("t,a [g]\n" + joined(","), {"dt_s": 0.01}, "but --dt is"),
        ("t,a [counts]\n" + joined(","), {}, "raw counts"),
        ("t,a [g]\n" + joined(",").replace("-2.25", "NaN"), {}, "line 4: 'NaN'"),
        ("t,a [g]\nabout " + joined(","), {}, "line 2: 'about 0.00'"),
        ("t,a [g]\n0." + joined(","), {}, "line 2: '0.0.00'"),
        ("t,x [g],y\n" + joined(",", after=",3 g\n"), {}, "last line is '0.10 0.5 3 g'"),
        ("t,a [g]\n0,NaN\n" + joined(","), {}, "line 2: 'NaN'"),
        ("t,a [g]\n" + joined(",").replace("-2.25", ""), {}, "line 4: expected 2 values"),
        ("t,x [g],y [g]\n0,1,1\n1,2,2\n2,,3\n", {}, "line 4: a cell is empty"),
        ("t,a [g]\n" + joined(",").replace("0.06,", "oops\n0.06,"), {}, "line 5: 'oops'"),
        ("1,250\n2,500\n3,750\n", {"units": "gal"}, "decimal comma"),
        ("a;b\n1,250;2,500\n3,750;1,125\n", {"units": "gal", "dt_s": 1}, "decimals or thousands"),
        ("t,x [g],y [g]\n,1,1\n1,2,2\n2,3,3\n", {}, "line 2: the cell in column 1 is empty"),
        ("t,x [g],y [g]\n0,1,\n1,2,2\n2,3,3\n", {}, "line 2: expected 3 values"),
        ("t\tx [g]\ty [g]\n0\t1\t\n1\t\t2\n2\t3\t\n3\t\t4\n", {}, "empty"),
        ("Period (s),Sa (g)\n0.1,1\n0.2,2\n", {}, "spectrum"),
        ("6 0.02\n1\n2\n", {"units": "g"}, "states 6 values, but there are 2"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(table, text, options, cause):
    with pytest.raises(InputError, match=cause):
        table(text, **options)


def test_uneven_times_are_resampled_and_rounded_ones_are_not(table):
    uneven = table("0,0\n0.01,1.0\n0.03,3\n", units="m/s2")
    assert uneven.table()[:, 0] == pytest.approx([0, 1, 2, 3])
    assert "resampled" in uneven.notes[1]
    rounded = table("t,a\n" + "".join(f"{i / 128:.3f},{i % 3}\n" for i in range(200)), units="gal")
    assert (rounded.dt_s, rounded.notes) == (1 / 128, ())


@pytest.mark.parametrize("titles", ["H1,Up,H2", "L,V,T", "EW,UD,NS", "ax,az,ay", "90,vertical,360"])
def test_titles_say_which_column_is_vertical(table, titles):
    record = table(f"t,{titles}\n0,1,3,2\n0.5,1,3,2\n1,1,3,2\n", units="m/s2")
    assert record.table()[0, :3].tolist() == [1, 2, 3]


def test_rotations_have_columns_of_their_own(table):
    record = table("t,x [m/s2],yaw [deg/s2]\n0,1,180\n1,1,180\n")
    assert record.table()[0] == pytest.approx([1, 0, 0, 0, 0, np.pi])


def test_a_digitised_displacement_plot_keeps_its_motion(table):
    from quake_seismic.conditioning import condition

    def drawn_m(times_s):
        return 0.1 * np.sin(np.pi * times_s) * np.sin(np.pi * times_s / 12) ** 2

    random = np.random.default_rng(0)
    times_s = random.permutation(np.r_[0, random.uniform(0, 12, 400), 12])
    text = "".join(f"{t:.4f}; {100 * drawn_m(t):.2f}\n" for t in times_s)
    motion = condition(table(text, units="cm"), 0.005, (0.1, 5))
    assert np.abs(motion.pose[800:-800, 0] - drawn_m(motion.times_s[800:-800] - 4)).max() < 0.003
