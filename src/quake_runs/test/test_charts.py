"""A chart is read back from its SVG, as a reader would: against the numbers on its axes."""

from xml.etree import ElementTree

import numpy as np
import pytest

from quake_runs._report import page
from quake_runs._report.charts import GRID_COLOUR, Chart, Line, Panel, svg


def drawn(x, y, label="", **options):
    line = Line(np.array(x, dtype=float), np.array(y, dtype=float), "red", label)
    return ElementTree.fromstring(svg(Chart([[Panel([line])]], **options)))


def pieces_pt(root):
    pieces = root.find("{*}g/{*}path").get("d").split("M0 0m")[1:]
    return [np.array(piece.split(), float).reshape(-1, 2).cumsum(axis=0) / 10 for piece in pieces]


def axis(root, name):
    """The places of the grid lines, and the numbers beside them."""
    grid = [line for line in root.findall("{*}g/{*}line") if line.get("stroke") == GRID_COLOUR]
    places_pt = [float(g.get(f"{name}1")) for g in grid if g.get(f"{name}1") == g.get(f"{name}2")]
    anchor = {"x": "middle", "y": "end"}[name]
    texts = [
        text.text for text in root.findall("{*}g/{*}text") if text.get("text-anchor") == anchor
    ]
    return places_pt, np.array([float(text.replace("−", "-")) for text in texts])


@pytest.mark.parametrize("size", [3e-17, 2e-4, 0.07, 1, 45, 8e3, 2e9])
@pytest.mark.parametrize("offset", [0, -3, 500])
def test_points_lie_where_the_axes_say(size, offset):
    x = np.linspace(0, 49.7, 30)
    y = size * (offset + np.sin(x))
    root = drawn(x, y)
    (points_pt,) = pieces_pt(root)
    for name, values, found_pt in zip("xy", (x, y), points_pt.T, strict=True):
        places_pt, numbers = axis(root, name)
        assert 2 <= len(set(numbers)) == len(places_pt) <= 9
        slope = (places_pt[-1] - places_pt[0]) / (numbers[-1] - numbers[0])
        assert found_pt == pytest.approx(places_pt[0] + slope * (values - numbers[0]), abs=0.3)


@pytest.mark.parametrize("power", [0, 0.2, -2, 8])
def test_points_lie_where_logarithmic_axes_say(power):
    x = np.geomspace(0.1, 10, 61)
    y = 3 * x**power
    root = drawn(x, y, logarithmic=True)
    assert axis(root, "x")[1].tolist() == [0.1, 1, 10]
    places_pt, numbers = axis(root, "y")
    expected_pt = np.polyval(np.polyfit(np.log10(numbers), places_pt, 1), np.log10(y))
    assert pieces_pt(root)[0][:, 1] == pytest.approx(expected_pt, abs=0.3)


def test_what_is_not_a_number_leaves_a_gap():
    root = drawn(range(9), [np.nan, 1, 2, np.inf, 1, 2, 3, -1e308, 2])
    assert [len(piece) for piece in pieces_pt(root)] == [2, 3, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("y", [[], [0], [0, 0], [7, 7], [np.nan, np.nan], [0, 5e-324]])
@pytest.mark.parametrize("options", [{}, {"logarithmic": True}, {"counting": True}])
def test_a_chart_of_next_to_nothing_still_has_axes(y, options):
    root = drawn(range(len(y)), y, **options)
    assert len(axis(root, "y")[1]) >= 2
    assert "nan" not in ElementTree.tostring(root, encoding="unicode")


def test_a_label_is_only_text():
    root = drawn([0, 1], [0, 1], "<script>$a$ & \x1b")
    assert root.find("{*}text").text == "<script>$a$ & ?"


@pytest.mark.parametrize("place", [0, 12_345, -2, -1])
def test_thinning_keeps_a_peak_wherever_it_is(place):
    values = np.random.default_rng(0).normal(size=50_017)
    values[place] = 9
    times_s, kept = page._thinned(0.01, values)
    assert len(kept) < 3000 and (np.diff(times_s) > 0).all()
    assert (kept.min(), kept.max()) == (values.min(), 9)
    assert times_s[kept.argmax()] == 0.01 * values.argmax()
