"""Choosing and renaming labels by glob."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import translate

import numpy as np

from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.options.mining import RecordOptions


def matching(names: Sequence[str], globs: Iterable[str]) -> Bools:
    """Which names match any glob. A name always matches itself, whatever brackets or stars it holds."""
    forms = [form for glob in globs for form in (re.escape(glob) + r"\Z", translate(glob))]
    if not forms:
        return np.zeros(len(names), np.bool_)
    match = re.compile("|".join(forms)).match
    return np.fromiter((match(name) is not None for name in names), np.bool_, len(names))


@dataclass(frozen=True, eq=False)
class LabelChoice:
    labels: list[str]  #: the labels to mine, by code point
    label_of_code: Int32s  #: for each given name, an index into `labels`, or -1 if it is left out
    widths: Int64s  #: for each given name, its uncertainty in ticks


def choose_labels(names: Sequence[str], options: RecordOptions, dated: bool | None) -> LabelChoice:
    """Applies `group`, `include`, `exclude` and `uncertainty`. `dated` is None if there are no times to suit.

    A label joins the first group that matches. The other globs match a label's own name or its group's, and
    of several uncertainties by label the last that matches holds.
    """
    grouped = list(names)
    for group in reversed(options.group):
        for code in np.flatnonzero(matching(names, [group.glob])).tolist():
            grouped[code] = group.name

    def matches(globs: Sequence[str]) -> Bools:
        return matching(names, globs) | matching(grouped, globs if options.group else ())

    widths = np.zeros(len(names), np.int64)
    for each in sorted(options.uncertainty, key=lambda each: each.glob is not None):
        ticks = each.width.ticks if dated is None else each.width.on_clock(dated, "uncertainty")
        widths[slice(None) if each.glob is None else matches([each.glob])] = ticks

    is_kept = (matches(options.include) if options.include else True) & ~matches(options.exclude)
    kept = np.flatnonzero(is_kept).tolist()
    labels = sorted({grouped[code] for code in kept})
    numbers = {label: number for number, label in enumerate(labels)}
    label_of_code = np.full(len(names), -1, np.int32)
    label_of_code[kept] = [numbers[grouped[code]] for code in kept]
    return LabelChoice(labels, label_of_code, widths)
