"""Line charts as SVG, for the pages that every run makes.

A browser draws them. Loading matplotlib and drawing the same lines takes longer than simulating
the run, so that is kept for the pages with maps and shapes. Lengths are in points, and y is down.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from quake_description.arrays import Array
from quake_runs._output import printable

GRID_COLOUR = "#e4e7eb"
_WIDTH_PT = 792.0
_LEFT_PT, _RIGHT_PT, _TOP_PT, _BOTTOM_PT = 72.0, 18.0, 40.0, 36.0
_ROW_GAP_PT, _COLUMN_GAP_PT, _SHARED_COLUMN_GAP_PT = 18.0, 58.0, 22.0
_FONT_PT, _TITLE_PT = 9.0, 10.0
_LETTER_PT = 0.6 * _FONT_PT  # a letter's usual width
_TICK_PT, _MINOR_TICK_PT = 3.5, 2.0
_TICK_SPACING_PT = 22.0
_MOST_STEPS = 7
_SAMPLE_PT, _LEGEND_GAP_PT, _LEGEND_ROW_PT = 18.0, 18.0, 13.0
_STEPS_A_POINT = 10  # paths are in whole steps, which keeps them short
_HEADROOM = 0.05
_NARROWEST_SHARE = 1e-4  # of the values on an axis, so that its labels stay short
_LARGEST_VALUE = 1e100  # beyond it, as for a value that is not a number, a line has a gap
_SMALLEST_VALUE = 1e-100  # below it, a value counts as zero


@dataclass(frozen=True)
class Line:
    """`dashes_pt` are the lengths of a dash and a gap. `dotted` marks each point."""

    x: Array
    y: Array
    colour: str
    label: str = ""
    width_pt: float = 0.9
    opacity: float = 1.0
    dashes_pt: tuple[float, ...] = ()
    dotted: bool = False


@dataclass(frozen=True)
class Band:
    """A pale area between two curves."""

    x: Array
    low: Array
    high: Array
    colour: str


@dataclass
class Panel:
    """The y axis takes in `y_span`, whatever the lines do."""

    lines: list[Line] = field(default_factory=list)
    bands: list[Band] = field(default_factory=list)
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    y_span: tuple[float, ...] = ()
    logarithmic_y: bool = False


@dataclass(frozen=True)
class Chart:
    """Rows of panels that share one x axis, under one legend.

    `counting` makes x whole numbers, and starts y at zero unless it goes below. `widths` are the
    columns' proportions.
    """

    rows: Sequence[Sequence[Panel]]
    row_height_pt: float = 137.0
    widths: Sequence[float] = ()
    logarithmic: bool = False
    shared_y: bool = False
    counting: bool = False

    @property
    def panels(self) -> list[Panel]:
        return [panel for row in self.rows for panel in row]


@dataclass(frozen=True)
class _Scale:
    """Puts `low` at `start_pt` and `high` at `end_pt`. If logarithmic, those are powers of ten."""

    low: float
    high: float
    start_pt: float
    end_pt: float
    logarithmic: bool

    def place_pt(self, values: Array) -> Array:
        share = (_levels(values, self.logarithmic) - self.low) / (self.high - self.low)
        return self.start_pt + share * (self.end_pt - self.start_pt)

    def ticks(self, least_step: float = 0.0) -> Array:
        """At multiples of 1, 2 or 5 times a power of ten. If logarithmic, at whole decades."""
        steps = min(abs(self.end_pt - self.start_pt) / _TICK_SPACING_PT, _MOST_STEPS)
        rough = max((self.high - self.low) / steps, 1.0 if self.logarithmic else least_step)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= 0.8 * rough)
        first = math.ceil(self.low / step - 1e-9)
        last = math.floor(self.high / step + 1e-9)
        levels = step * np.arange(first, last + 1)
        return 10**levels if self.logarithmic else levels

    def minor_ticks(self) -> Array:
        if not self.logarithmic:
            return np.zeros(0)
        decades = 10.0 ** np.arange(math.floor(self.low), math.ceil(self.high))
        values = np.outer(decades, np.arange(2, 10)).ravel()
        return values[(10**self.low <= values) & (values <= 10**self.high)]


def svg(chart: Chart) -> str:
    """The chart as a document of its own. Every text in it is escaped."""
    root = Element("svg", xmlns="http://www.w3.org/2000/svg")
    root.set("style", f"font: {_FONT_PT:g}px 'DejaVu Sans', Verdana, sans-serif; background: #fff")
    legend_rows = _legend_rows(chart)
    top_pt = _TOP_PT + _LEGEND_ROW_PT * max(len(legend_rows) - 1, 0)
    height_pt = _BOTTOM_PT + chart.row_height_pt * len(chart.rows) + top_pt - _TOP_PT
    root.set("viewBox", f"0 0 {_WIDTH_PT:g} {height_pt:g}")

    widths = chart.widths or [1] * len(chart.rows[0])
    gap_pt = _SHARED_COLUMN_GAP_PT if chart.shared_y else _COLUMN_GAP_PT
    columns = _divide(_LEFT_PT, _WIDTH_PT - _RIGHT_PT, widths, gap_pt)
    rows = _divide(top_pt, height_pt - _BOTTOM_PT, [1] * len(chart.rows), _ROW_GAP_PT)
    x_limits = _x_limits(chart)
    for row, (upper_pt, lower_pt) in zip(chart.rows, rows, strict=True):
        for panel, (left_pt, right_pt) in zip(row, columns, strict=True):
            y_limits = _y_limits(chart, row if chart.shared_y else [panel])
            across = _Scale(*x_limits, left_pt, right_pt, chart.logarithmic)
            up = _Scale(*y_limits, lower_pt, upper_pt, chart.logarithmic or panel.logarithmic_y)
            x_ticks = across.ticks(least_step=1.0 if chart.counting else 0.0)
            group = SubElement(root, "g")
            _draw_x_axis(group, panel, across, up, x_ticks, numbered=row is chart.rows[-1])
            _draw_y_axis(group, panel, across, up, numbered=panel is row[0] or not chart.shared_y)
            _draw_contents(group, panel, across, up)
    for number, lines in enumerate(legend_rows):
        _draw_legend_row(root, lines, _LEGEND_ROW_PT * (number + 1))
    return tostring(root, encoding="unicode")


def _divide(
    start_pt: float, end_pt: float, proportions: Sequence[float], gap_pt: float
) -> list[tuple[float, float]]:
    unit_pt = (end_pt - start_pt - gap_pt * (len(proportions) - 1)) / sum(proportions)
    spans = []
    for proportion in proportions:
        spans.append((start_pt, start_pt + proportion * unit_pt))
        start_pt += proportion * unit_pt + gap_pt
    return spans


def _levels(values: Array, logarithmic: bool) -> Array:
    """Values as an axis spaces them, and NaN for those that it cannot show."""
    shown = np.where(np.abs(values) < _LARGEST_VALUE, values, np.nan)
    if not logarithmic:
        return shown
    return np.log10(np.where(shown > _SMALLEST_VALUE, shown, np.nan))


def _limits(series: Sequence[Array], logarithmic: bool) -> tuple[float, float]:
    """The least and the greatest level, moved apart if they are all but equal."""
    levels = _levels(np.concatenate([np.zeros(0), *series]), logarithmic)
    levels = levels[np.isfinite(levels)]
    low, high = (float(levels.min()), float(levels.max())) if levels.size else (0.0, 0.0)
    size = max(abs(low), abs(high))
    if logarithmic:
        narrowest = 2.0  # decades, so that two of them are labelled
    elif size > _SMALLEST_VALUE:
        narrowest = _NARROWEST_SHARE * size
    else:
        narrowest = 0.1
    lack = max(narrowest - (high - low), 0)
    return low - lack / 2, high + lack / 2


def _x_limits(chart: Chart) -> tuple[float, float]:
    series = [line.x for panel in chart.panels for line in panel.lines]
    return _limits(series, chart.logarithmic)


def _y_limits(chart: Chart, panels: Sequence[Panel]) -> tuple[float, float]:
    series = [line.y for panel in panels for line in panel.lines]
    for panel in panels:
        series.append(np.array(panel.y_span, dtype=float))
        for band in panel.bands:
            series += [band.low, band.high]
    low, high = _limits(series, chart.logarithmic or panels[0].logarithmic_y)
    headroom = _HEADROOM * (high - low)
    return 0.0 if chart.counting and low >= 0 else low - headroom, high + headroom


def _tick_labels(ticks: Array, logarithmic: bool) -> list[str]:
    """On an even axis they have equal decimals, unless they are better off with exponents."""
    style = ".6g"
    if not logarithmic and len(ticks) > 1 and 1e-4 < np.abs(ticks).max() < 1e6:
        decimals = -math.floor(math.log10(ticks[1] - ticks[0]) + 1e-6)
        style = f".{max(decimals, 0)}f"
    return [format(tick, style).replace("-", "−") for tick in ticks]


def _draw_x_axis(
    group: Element, panel: Panel, across: _Scale, up: _Scale, ticks: Array, *, numbered: bool
) -> None:
    """With its grid lines, and the panel's title."""
    bottom_pt, top_pt = up.start_pt, up.end_pt
    for x_pt, label in zip(
        across.place_pt(ticks), _tick_labels(ticks, across.logarithmic), strict=True
    ):
        _rule(group, (x_pt, bottom_pt), (x_pt, top_pt), GRID_COLOUR)
        _rule(group, (x_pt, bottom_pt), (x_pt, bottom_pt + _TICK_PT))
        if numbered:
            _text(group, label, x_pt, bottom_pt + 14)
    for x_pt in across.place_pt(across.minor_ticks()):
        _rule(group, (x_pt, bottom_pt), (x_pt, bottom_pt + _MINOR_TICK_PT))
    middle_pt = (across.start_pt + across.end_pt) / 2
    if panel.x_label:
        _text(group, panel.x_label, middle_pt, bottom_pt + 27)
    if panel.title:
        _text(group, panel.title, middle_pt, top_pt - 6).set("font-size", f"{_TITLE_PT:g}")


def _draw_y_axis(
    group: Element, panel: Panel, across: _Scale, up: _Scale, *, numbered: bool
) -> None:
    left_pt, right_pt = across.start_pt, across.end_pt
    ticks = up.ticks()
    labels = _tick_labels(ticks, up.logarithmic)
    for y_pt, label in zip(up.place_pt(ticks), labels, strict=True):
        _rule(group, (left_pt, y_pt), (right_pt, y_pt), GRID_COLOUR)
        _rule(group, (left_pt, y_pt), (left_pt - _TICK_PT, y_pt))
        if numbered:
            _text(group, label, left_pt - 2 * _TICK_PT, y_pt + _FONT_PT / 3, "end")
    for y_pt in up.place_pt(up.minor_ticks()):
        _rule(group, (left_pt, y_pt), (left_pt - _MINOR_TICK_PT, y_pt))
    if panel.y_label:
        labels_pt = _LETTER_PT * max(map(len, labels), default=0)
        x_pt = max(left_pt - labels_pt - 15, _FONT_PT)
        y_pt = (up.start_pt + up.end_pt) / 2
        text = _text(group, panel.y_label, x_pt, y_pt)
        text.set("transform", f"rotate(-90 {x_pt:.1f} {y_pt:.1f})")


def _draw_contents(group: Element, panel: Panel, across: _Scale, up: _Scale) -> None:
    """The bands, then the lines, and the two axes over them."""
    for band in panel.bands:
        x_pt = across.place_pt(np.concatenate([band.x, band.x[::-1]]))
        y_pt = up.place_pt(np.concatenate([band.low, band.high[::-1]]))
        _path(group, x_pt, y_pt).attrib.update(fill=band.colour, opacity="0.13")
    for line in panel.lines:
        _stroke(group, line, across.place_pt(line.x), up.place_pt(line.y))
    corner_pt = (across.start_pt, up.start_pt)
    _rule(group, corner_pt, (across.end_pt, up.start_pt))
    _rule(group, corner_pt, (across.start_pt, up.end_pt))


def _legend_rows(chart: Chart) -> list[list[Line]]:
    """One line for each label, in rows that fit the chart."""
    labelled = {line.label: line for panel in chart.panels for line in panel.lines if line.label}
    rows: list[list[Line]] = []
    for line in labelled.values():
        if not rows or sum(map(_entry_width_pt, [*rows[-1], line])) > _WIDTH_PT:
            rows.append([])
        rows[-1].append(line)
    return rows


def _entry_width_pt(line: Line) -> float:
    return _SAMPLE_PT + _FONT_PT + _LETTER_PT * len(line.label) + _LEGEND_GAP_PT


def _draw_legend_row(root: Element, lines: Sequence[Line], y_pt: float) -> None:
    x_pt = max(_WIDTH_PT - sum(map(_entry_width_pt, lines)) + _LEGEND_GAP_PT, 0) / 2
    for line in lines:
        _stroke(root, line, np.array([x_pt, x_pt + _SAMPLE_PT]), np.full(2, y_pt))
        _text(root, line.label, x_pt + _SAMPLE_PT + 7, y_pt + _FONT_PT / 3, "start")
        x_pt += _entry_width_pt(line)


def _stroke(parent: Element, line: Line, x_pt: Array, y_pt: Array) -> None:
    path = _path(parent, x_pt, y_pt)
    path.attrib.update(fill="none", stroke=line.colour, opacity=f"{line.opacity:g}")
    path.set("stroke-width", f"{_STEPS_A_POINT * line.width_pt:g}")
    path.set("stroke-linejoin", "round")
    if line.dashes_pt:
        dashes = (f"{_STEPS_A_POINT * length_pt:g}" for length_pt in line.dashes_pt)
        path.set("stroke-dasharray", " ".join(dashes))
    if line.dotted:
        for x, y in zip(x_pt, y_pt, strict=True):
            if math.isfinite(x + y):
                SubElement(parent, "circle", cx=f"{x:.1f}", cy=f"{y:.1f}", r="3", fill=line.colour)


def _path(parent: Element, x_pt: Array, y_pt: Array) -> Element:
    """Through the points, with a gap wherever one is not a number."""
    points = np.rint(_STEPS_A_POINT * np.column_stack([x_pt, y_pt]))
    shown = np.isfinite(points).all(axis=1)
    edges = [0, *(np.flatnonzero(np.diff(shown)) + 1), len(points)]
    pieces = []
    for start, stop in itertools.pairwise(edges):
        if shown[start:stop].any():
            # After `m`, each pair is a move from the last; `M0 0` makes the first one absolute.
            moves = np.diff(points[start:stop], axis=0, prepend=0).astype(int)
            pieces.append("M0 0m" + " ".join(map(str, moves.ravel().tolist())))
    return SubElement(parent, "path", d="".join(pieces), transform=f"scale({1 / _STEPS_A_POINT})")


def _rule(
    parent: Element, from_pt: tuple[float, float], to_pt: tuple[float, float], colour: str = "#000"
) -> None:
    ends = zip(("x1", "y1", "x2", "y2"), (*from_pt, *to_pt), strict=True)
    rule = SubElement(parent, "line", {name: f"{value:.1f}" for name, value in ends}, stroke=colour)
    rule.set("stroke-width", "0.8")


def _text(parent: Element, words: str, x_pt: float, y_pt: float, anchor: str = "middle") -> Element:
    text = SubElement(parent, "text", {"text-anchor": anchor}, x=f"{x_pt:.1f}", y=f"{y_pt:.1f}")
    text.text = printable(words)  # XML cannot hold control characters
    return text
