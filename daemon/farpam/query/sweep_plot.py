"""A sweep as curves, like Figures 9 and 10 of the FARPAM paper."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from farpam.query.pictures import as_plot_text
from farpam_core.analysis.sweep import SweepPoint

_PANELS_ACROSS = 3
#: Thresholds get a logarithmic axis if the highest is more than this many times the lowest.
_WIDE_RANGE = 20
#: How much of the colour map the curves use. Its end is too pale to see.
_COLOURS_USED = 0.85


@dataclass(frozen=True)
class _Dimension:
    """An option that a sweep may vary."""

    name: str
    text: Callable[[SweepPoint], str]  #: its value at a point, for a label
    place: Callable[[SweepPoint], float]  #: the same as a number, to sort by


_support = attrgetter("min_support")


_SUPPORT = _Dimension("support", lambda point: f"{100 * _support(point):.3g}%", _support)
_COUNT = _Dimension("count", lambda point: f"{point.min_count:,}", attrgetter("min_count"))
_UNCERTAINTY = _Dimension(
    "uncertainty",
    lambda point: as_plot_text(",".join(map(str, point.options.uncertainty))) or "0",
    lambda point: max((each.width.ticks for each in point.options.uncertainty), default=0),
)
_WINDOW = _Dimension(
    "window",
    lambda point: str(point.options.window or "none"),
    lambda point: point.options.window.ticks if point.options.window else math.inf,
)


def draw(points: Sequence[SweepPoint]) -> Figure:
    """Of threshold, uncertainty and window, the first that varies goes across, the next makes the curves."""
    threshold = _COUNT if points[0].options.counts_occurrences else _SUPPORT
    dimensions = [threshold, _UNCERTAINTY, _WINDOW]
    varying = [each for each in dimensions if len(_split(points, each)) > 1]
    across, curve, panel = varying + [each for each in dimensions if each not in varying]
    panels = _split(points, panel)
    n_across = min(len(panels), _PANELS_ACROSS)
    n_down = math.ceil(len(panels) / _PANELS_ACROSS)
    figure = Figure(figsize=(2.2 + 4 * n_across, 0.6 + 3.6 * n_down), layout="constrained")
    first = None
    for number, (title, members) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(n_down, n_across, number, sharey=first)
        first = first or axes
        _draw_panel(axes, members, across, curve)
        axes.set_title(f"{panel.name} {title}")
    assert first is not None
    figure.legend(
        *first.get_legend_handles_labels(), title=curve.name, loc="outside right center", frameon=False
    )
    if any(point.failure for point in points):
        figure.supxlabel(
            "A triangle at the top is a setting beyond the limit on patterns or memory.", fontsize="small"
        )
    return figure


def _split(points: Sequence[SweepPoint], dimension: _Dimension) -> dict[str, list[SweepPoint]]:
    """The points by the text of their value, the lowest first."""
    parts: dict[str, list[SweepPoint]] = {}
    for point in sorted(points, key=dimension.place):
        parts.setdefault(dimension.text(point), []).append(point)
    return parts


def _draw_panel(axes: Axes, points: Sequence[SweepPoint], across: _Dimension, curve: _Dimension) -> None:
    place = _mark_places(axes, points, across)
    curves = _split(points, curve)
    for number, (label, members) in enumerate(curves.items()):
        members.sort(key=across.place)
        style: dict[str, Any] = {
            "color": colormaps["viridis"](_COLOURS_USED * number / max(len(curves) - 1, 1))
        }
        counts = [point.n_patterns or math.nan for point in members]
        axes.plot(list(map(place, members)), counts, "o-", markersize=4, label=label, **style)
        if beyond := [place(point) for point in members if point.failure]:
            axes.plot(beyond, [0.98] * len(beyond), "^", transform=axes.get_xaxis_transform(), **style)
    axes.set(xlabel=across.name, ylabel="patterns")
    if any(point.n_patterns for point in points):
        axes.set_yscale("log")
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)


def _mark_places(
    axes: Axes, points: Sequence[SweepPoint], across: _Dimension
) -> Callable[[SweepPoint], float]:
    """Labels the horizontal axis, and gives the function that places a point along it.

    Thresholds are drawn to scale. Durations are spaced evenly, as they may run from 0 to no limit.
    """
    if across not in (_SUPPORT, _COUNT):
        texts = list(_split(points, across))
        axes.set_xticks(range(len(texts)), texts)
        return lambda point: texts.index(across.text(point))
    if max(map(across.place, points)) > _WIDE_RANGE * min(map(across.place, points)):
        axes.set_xscale("log")
    if across is _SUPPORT:
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    return across.place
