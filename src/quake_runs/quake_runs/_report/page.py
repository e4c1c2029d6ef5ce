"""A self-contained page of tables and figures. Every text in it is escaped."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from quake_description.arrays import Array
from quake_runs._report import charts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TARGET, ACHIEVED, ERROR, ORIGINAL = "#1b1f24", "#1f77d0", "#d1492e", "#9aa1aa"
_MOST_POINTS = 2400  # two extremes for each pixel of the widest panel
_WIDTH_IN = 11
_MATPLOTLIB_STYLE: Any = {
    "axes.grid": True,
    "grid.color": charts.GRID_COLOUR,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.xmargin": 0,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 0.9,
}


@dataclass(frozen=True)
class Section:
    """A heading over any of: a paragraph, a table whose first row is its head, a list, a figure.

    One with a `tone` of pass, fail or plain stands out in a box. A figure in bytes is a JPEG.
    """

    title: str
    text: str = ""
    table: Sequence[Sequence[str]] = ()
    items: Sequence[str] = ()
    figure: "Figure | charts.Chart | bytes | None" = None
    tone: str = ""


def panels(
    rows: int, columns: int = 1, row_in: float = 1.9, **sharing: Any
) -> tuple["Figure", Any]:
    """A matplotlib figure as wide as the page, and its grid of axes."""
    figure = _styled_figure_type()(figsize=(_WIDTH_IN, 0.5 + row_in * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


@cache
def _styled_figure_type() -> type["Figure"]:
    """matplotlib is slow to import, and a run's page does without it."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update(_MATPLOTLIB_STYLE)
    return Figure


def trace(axes: Any, dt_s: float, values: Array, **style: Any) -> None:
    """Plot against time. A long series is drawn by its extremes, so that no peak is lost."""
    axes.plot(*_thinned(dt_s, values), **style)


def _thinned(dt_s: float, values: Array) -> tuple[Array, Array]:
    """Times and values: the first, the last, and the least and greatest of each short block."""
    block_size = len(values) // _MOST_POINTS * 2
    if block_size <= 2:
        return np.arange(len(values)) * dt_s, values
    blocks = np.pad(values, (0, -len(values) % block_size), mode="edge").reshape(-1, block_size)
    starts = block_size * np.arange(len(blocks))
    kept = np.zeros(len(values), dtype=bool)
    kept[[0, -1]] = True
    kept[starts + blocks.argmin(axis=1)] = True
    kept[starts + blocks.argmax(axis=1)] = True
    return np.flatnonzero(kept) * dt_s, values[kept]


def legend(figure: "Figure") -> None:
    """One legend above all the panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries[label.replace("$", r"\$")] = handle
    if entries:
        above: Any = "outside upper center"
        figure.legend(entries.values(), entries.keys(), loc=above, ncols=6)


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.1f} %"


def render(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    environment.filters["picture"] = _data_url
    template = environment.get_template("page.html")
    return template.render(title=title, subtitle=subtitle, sections=sections)


def _data_url(figure: "Figure | charts.Chart | bytes") -> str:
    if isinstance(figure, bytes):
        return f"data:image/jpeg;base64,{base64.b64encode(figure).decode()}"
    if isinstance(figure, charts.Chart):
        return f"data:image/svg+xml;base64,{base64.b64encode(charts.svg(figure).encode()).decode()}"
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, pil_kwargs={"compress_level": 4})
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
