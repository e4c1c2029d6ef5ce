"""A self-contained page of tables and figures. Every text in it is escaped."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from quake_description.arrays import Array

TARGET, ACHIEVED, ERROR, ORIGINAL = "#1b1f24", "#1f77d0", "#d1492e", "#9aa1aa"
_MOST_POINTS = 4000
_WIDTH_IN = 11

matplotlib.rcParams.update(
    {
        "axes.grid": True,
        "grid.color": "#e4e7eb",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.xmargin": 0,
        "axes.titlesize": 10,
        "font.size": 9,
        "legend.frameon": False,
        "lines.linewidth": 0.9,
    }
)


@dataclass(frozen=True)
class Section:
    """A heading over any of: a paragraph, a table whose first row is its head, a list, a figure."""

    title: str
    text: str = ""
    table: Sequence[Sequence[str]] = ()
    items: Sequence[str] = ()
    figure: Figure | None = None


def panels(rows: int, columns: int = 1, row_in: float = 1.9, **sharing: Any) -> tuple[Figure, Any]:
    """A figure as wide as the page, and its grid of axes."""
    figure = Figure(figsize=(_WIDTH_IN, 0.5 + row_in * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def _fixed_panels(
    rows: int, columns: int = 1, row_in: float = 1.9, **sharing: Any
) -> tuple[Figure, Any]:
    """`panels` with set margins, since measuring the labels takes as long as drawing them.

    There is room for titles on the top row, an x label on the bottom one, and y labels on the left.
    """
    height_in = 0.5 + row_in * rows
    margins = {
        "left": 1.0 / _WIDTH_IN,
        "right": 1 - 0.25 / _WIDTH_IN,
        "bottom": 0.5 / height_in,
        "top": 1 - 0.55 / height_in,
        "wspace": 0.1 if sharing.get("sharey") else 0.18,
        "hspace": 0.16,
    }
    figure = Figure(figsize=(_WIDTH_IN, height_in))
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins, **sharing)


def trace(axes: Any, dt_s: float, values: Array, **style: Any) -> None:
    """Plot against time. A long series is drawn by its extremes, so that no peak is lost."""
    times_s, run = np.arange(len(values)) * dt_s, len(values) // _MOST_POINTS * 2
    if run > 2:
        blocks = values[: len(values) // run * run].reshape(-1, run)
        picked = np.sort(np.column_stack([blocks.argmin(axis=1), blocks.argmax(axis=1)]), axis=1)
        picked = (picked + run * np.arange(len(blocks))[:, None]).ravel()
        times_s, values = times_s[picked], values[picked]
    axes.plot(times_s, values, **style)


def legend(figure: Figure) -> None:
    """One legend above all the panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip((label.replace("$", r"\$") for label in labels), handles, strict=True))
    if entries:
        above: Any = "outside upper center" if figure.get_layout_engine() else "upper center"
        figure.legend(entries.values(), entries.keys(), loc=above, ncols=6)


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.1f} %"


def render(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    environment.filters["png"] = _png
    template = environment.get_template("page.html")
    return template.render(title=title, subtitle=subtitle, sections=sections)


def _png(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, pil_kwargs={"compress_level": 4})
    return base64.b64encode(picture.getvalue()).decode()
