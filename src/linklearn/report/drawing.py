"""Draws figures that were described as data. A method looks the same in all of them."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from math import ceil
from textwrap import fill
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatterSciNotation, LogLocator, MaxNLocator

from linklearn.core.figures import Figure, Image, Panel, Series
from linklearn.core.method import Role

STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 5.5,
    "savefig.dpi": 150,
    "svg.hashsalt": "linklearn",
}

# Okabe and Ito's colours, then Tol's, suit colour-blind readers. Markers and dashes survive grey
# print. Black is for bounds, and greys are for what is not a method.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#44AA99", "#AA4499", "#663300", "#DDCC77", "#117733"),
)
_GREYS = ("#8C8C8C", "#B8B8B8", "#666666")
_GUIDE = "#474747"
_MARKERS = "os^DvP<X>h*"
_DASHES = {Role.BASELINE: "--", Role.LEARNED: "-", Role.BOUND: ":"}
_PANELS_PER_ROW = 3

Look = dict[str, Any]


def method_looks(roles: Mapping[str, Role]) -> dict[str, Look]:
    colours = cycle(_COLOURS)
    return {
        name: {
            "color": "black" if role is Role.BOUND else next(colours),
            "marker": marker,
            "linestyle": _DASHES[role],
            "markerfacecolor": None if role is Role.LEARNED else "none",
        }
        for (name, role), marker in zip(roles.items(), cycle(_MARKERS))
    }


def draw(figure: Figure, looks: Mapping[str, Look]) -> matplotlib.figure.Figure:
    """Call this, and save its result, under `STYLE`."""
    looks = {**_other_looks(figure, looks), **looks}
    columns = min(len(figure.panels), _PANELS_PER_ROW)
    rows = ceil(len(figure.panels) / columns)
    size = (6.8, 4.4) if columns == 1 else (9.0, 0.5 + rows * (3.6 if columns == 2 else 3.0))
    canvas = matplotlib.figure.Figure(figsize=size, layout="constrained")
    handles: dict[object, Any] = {}
    for number, panel in enumerate(figure.panels, start=1):
        axes = canvas.add_subplot(rows, columns, number)
        _draw_panel(axes, panel, looks)
        if figure.ticks:
            _mark(axes, figure.ticks, room=70 // columns)
        handles |= {line.get_label(): line for line in axes.get_lines()}
    if shown := [line for label, line in handles.items() if not str(label).startswith("_")]:
        canvas.legend(handles=shown, loc="outside lower center", ncols=min(len(shown), 3 + columns))
    return canvas


def _other_looks(figure: Figure, methods: Mapping[str, Look]) -> dict[str, Look]:
    """Looks for the series that are not methods, in colours that no method has."""
    series = [each for panel in figure.panels for each in panel.series if each.label not in methods]
    labels = dict.fromkeys(
        each.label for each in sorted(series, key=lambda s: s.style == "reference")
    )
    taken = {look["color"] for look in methods.values()}
    free = [colour for colour in _COLOURS if colour not in taken]
    colours = [_GREYS[0], *free, *_GREYS[1:]] if methods else free
    return {
        label: {"color": colour, "marker": marker, "linestyle": "-"}
        for label, colour, marker in zip(labels, cycle(colours), cycle(_MARKERS))
    }


def _mark(axes: Axes, ticks: Sequence[tuple[float, str]], room: int) -> None:
    """Slants the texts if they would not fit into `room` characters side by side."""
    places, texts = zip(*ticks, strict=True)
    is_crowded = len(texts) * (max(map(len, texts)) + 1) > room
    slant: Look = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(places, [_text(fill(text, 28)) for text in texts], **slant)
    axes.set_xticks([], minor=True)


def _draw_panel(axes: Axes, panel: Panel, looks: Mapping[str, Look]) -> None:
    axes.set(xlabel=_text(panel.x_label), ylabel=_text(panel.y_label), title=_text(panel.title))
    axes.set(xscale="log" if panel.x_log else "linear", yscale="log" if panel.y_log else "linear")
    axes.grid(panel.image is None)
    if panel.image is not None:
        _draw_image(axes, panel.image)
    for series in panel.series:
        _draw_series(axes, series, looks[series.label])
    if panel.x_log:
        _thin_log_labels(axes)
    if panel.equal_aspect:
        axes.set_aspect("equal")


def _thin_log_labels(axes: Axes) -> None:
    """On a short axis Matplotlib also labels the minor ticks, and the labels run together."""
    left, right = axes.get_xlim()
    axes.tick_params("x", which="minor", labelbottom=False)
    if (span := right / left) < 100:
        steps = LogLocator(subs=(1, 3) if span > 20 else (1, 2, 5))
        axes.xaxis.set_major_locator(steps if span > 5 else MaxNLocator(3, steps=(1, 2, 5, 10)))
        axes.xaxis.set_major_formatter(LogFormatterSciNotation(minor_thresholds=(np.inf, np.inf)))


def _draw_series(axes: Axes, series: Series, look: Look) -> None:
    changes: dict[str, Look] = {
        "line": {},
        "curve": {"markevery": (0.1, 0.25), "markersize": 4},
        "points": {"linestyle": "none", "markersize": 8 if len(series.x) < 16 else 4},
        "reference": {"color": _GUIDE, "linestyle": "-", "marker": "none", "linewidth": 1},
    }
    look = look | changes[series.style]
    axes.plot(series.x, series.y, label=_text(series.label), **look)
    if series.low is not None and series.high is not None:
        if series.style == "curve":
            axes.fill_between(
                series.x, series.low, series.high, color=look["color"], alpha=0.18, linewidth=0
            )
        else:
            axes.vlines(series.x, series.low, series.high, color=look["color"], linewidth=1.2)
    for x, y, text in zip(series.x, series.y, series.texts, strict=False):
        axes.annotate(
            _text(text), (x, y), (0, 4), textcoords="offset points", ha="center", fontsize=6
        )


def _draw_image(axes: Axes, image: Image) -> None:
    values = np.asarray(image.values)
    drawn = axes.imshow(
        values,
        extent=image.extent,
        aspect="auto",
        interpolation="nearest",
        cmap="viridis" if image.label else "Pastel1",
        clim=image.limits,
    )
    if image.label:
        axes.figure.colorbar(drawn, label=_text(image.label))
    if image.extent is None:
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    _write_cells(axes, image.texts, drawn.to_rgba(values), drawn.get_extent())


def _write_cells(
    axes: Axes, texts: Sequence[Sequence[str]], colours: Any, extent: Sequence[float]
) -> None:
    left, right, bottom, top = extent
    for row, line in enumerate(texts):
        for column, text in enumerate(line):
            x = left + (right - left) * (column + 0.5) / len(line)
            y = top + (bottom - top) * (row + 0.5) / len(texts)
            *rgb, opacity = colours[row, column]
            ink = "white" if opacity and np.dot(rgb, [0.3, 0.6, 0.1]) < 0.5 else "black"
            axes.text(x, y, _text(text), ha="center", va="center", color=ink, fontsize=8)


def _text(text: str) -> str:
    """Keeps Matplotlib from reading a user's text as mathematics."""
    return text.replace("$", r"\$")
