"""`sweep`: the number of patterns over ranges of support, uncertainty and window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from farpam.api import AnyPath, inputs_of
from farpam.questions.jobs import job_options
from farpam.table.listing import Listing, Row
from farpam_core.analysis import sweep as core
from farpam_core.errors import FarpamError, OptionError, TooManyPatternsError
from farpam_core.messages import counted
from farpam_core.mining.mine import limits_of
from farpam_core.options.analysis import SweepOptions
from farpam_core.options.mining import MiningOptions

PICTURES = (".png", ".svg", ".pdf")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Listing):
    """A row for each setting. Where a limit was met, `patterns` is None and `limit` says which."""

    key = "settings"
    points: Sequence[core.Point]

    def __len__(self) -> int:
        return len(self.points)

    def about(self) -> Row:
        given = self.points[0].options.non_default()
        return {
            "records": self.points[0].n_records,
            "options": {name: each for name, each in given.items() if name not in SweepOptions.specs()},
        }

    def columns(self, rows: slice) -> Mapping[str, Sequence[Any]]:
        listed = list(map(_row, self.points))
        return {name: [row[name] for row in listed[rows]] for name in listed[0]}

    def notes(self) -> list[str]:
        notes = [f"{counted(len(self), 'setting')} on {counted(self.points[0].n_records, 'record')}."]
        if failures := [point.failure for point in self.points if point.failure]:
            notes.append(f"In {len(failures):,} of them, {failures[0]}.")
        return notes

    def plot(self, path: AnyPath | None = None) -> Any:
        """A Matplotlib figure, which is also saved if a path is given."""
        check_plot(path)
        from farpam.questions.plot import draw

        figure = draw(self.points)
        if path is not None:
            figure.savefig(path, dpi=150)
        return figure


def sweep(data: Any = None, **options: Any) -> Sweep:
    """How many patterns there are for each `min_support` (or `min_count`), `uncertainty` and `window`.

    Each of those is a list, or text such as `"0.1,0.2"` or `"0:10m:2m"`. Other options are those of `mine`.
    """
    swept = {name: options.pop(name, None) for name in SweepOptions.specs()}
    ranges = SweepOptions.parse({name: _listed(each) for name, each in swept.items()})
    if options.get("top") is not None:
        raise OptionError("`top` fixes the number of patterns, which is what a sweep finds out")
    inputs, (given,) = inputs_of(data, options, MiningOptions)
    wanted = job_options(inputs, given)
    return Sweep(core.sweep(inputs.events_for(wanted), wanted, ranges))


def check_plot(path: AnyPath | None) -> None:
    if path is not None and Path(path).suffix.lower() not in PICTURES:
        raise OptionError(f"`plot` must end in one of {', '.join(PICTURES)}, not {str(path)!r}")
    if find_spec("matplotlib") is None:
        raise FarpamError("a plot needs Matplotlib: install it, or farpam's extra 'plot'")


def _listed(values: Any) -> Any:
    """Arrays and ranges as lists, with None, which is no window, as its word."""
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        return values
    return ["none" if each is None else each for each in values]


def _row(point: core.Point) -> Row:
    options, min_count = point.options, point.options.threshold(point.n_records)
    limit = point.failure and str(point.failure).partition(":")[0]
    if isinstance(point.failure, TooManyPatternsError):
        limit = f"more than {limits_of(options).max_patterns:,}"
    return {
        "window": None if options.window is None else str(options.window),
        "uncertainty": ",".join(map(str, options.uncertainty)) or "0",
        "min_support": float(options.min_support or min_count / max(point.n_records, 1)),
        "min_count": min_count,
        "patterns": point.n_patterns,
        "longest": point.longest,
        "limit": limit,
    }
