"""Choosing, grouping and renumbering labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import translate

import numpy as np

from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.options.mining import RecordOptions

#: In an array of label numbers: a label that is left out or unknown, or the padding after a short row.
NO_LABEL = -1


def renumber(names: Iterable[str], known: Sequence[str], missing: int = NO_LABEL) -> Int32s:
    """For each name, its index in `known`, or `missing` if it is not there.

    Indexing the result with codes that refer to `names` gives codes that refer to `known`.
    """
    numbers = {name: number for number, name in enumerate(known)}
    return np.array([numbers.get(name, missing) for name in names], np.int32)


def matching(names: Sequence[str], globs: Iterable[str]) -> Bools:
    """Which names match any glob. A name always matches itself, whatever brackets or stars it holds."""
    expressions = []
    for glob in globs:
        expressions.append(re.escape(glob) + r"\Z")
        expressions.append(translate(glob))
    if not expressions:
        return np.zeros(len(names), np.bool_)
    match = re.compile("|".join(expressions)).match
    return np.fromiter((match(name) is not None for name in names), np.bool_, len(names))


def matching_with_groups(names: Sequence[str], globs: Sequence[str], options: RecordOptions) -> Bools:
    """Which names match any glob, themselves or by their group. `include` and `exclude` play no part."""
    return _matching_either(names, _grouped(names, options), globs)


@dataclass(frozen=True, eq=False)
class LabelChoice:
    """What the options make of the labels as the events have them, which are called names here."""

    labels: list[str]  #: the labels to mine, sorted by code point
    label_of_code: Int32s  #: for each given name, an index into `labels`, or NO_LABEL if it is left out
    widths: Int64s  #: for each given name, its uncertainty in ticks


def choose_labels(names: Sequence[str], options: RecordOptions, dated: bool | None) -> LabelChoice:
    """Applies `group`, `include`, `exclude` and `uncertainty`.

    A label joins the first group that matches. The other globs match a label's own name or its group's, and
    of several uncertainties by label the last that matches holds. `dated` is None if there are no events,
    and durations of either kind are then accepted.
    """
    grouped = _grouped(names, options)

    widths = np.zeros(len(names), np.int64)
    general_first = sorted(options.uncertainty, key=lambda each: each.glob is not None)
    for uncertainty in general_first:
        width = uncertainty.width
        ticks = width.ticks if dated is None else width.on_clock(dated, "uncertainty")
        if uncertainty.glob is None:
            widths[:] = ticks
        else:
            widths[_matching_either(names, grouped, [uncertainty.glob])] = ticks

    is_kept = ~_matching_either(names, grouped, options.exclude)
    if options.include:
        is_kept &= _matching_either(names, grouped, options.include)
    kept_codes = np.flatnonzero(is_kept).tolist()
    kept_names = [grouped[code] for code in kept_codes]
    labels = sorted(set(kept_names))
    label_of_code = np.full(len(names), NO_LABEL, np.int32)
    label_of_code[kept_codes] = renumber(kept_names, labels)
    return LabelChoice(labels, label_of_code, widths)


def _grouped(names: Sequence[str], options: RecordOptions) -> Sequence[str]:
    """For each name, that of its group, or else its own. Without groups, it is `names` itself."""
    if not options.group:
        return names
    grouped = list(names)
    for group in reversed(options.group):  # so that the first to match is written last
        for code in np.flatnonzero(matching(names, [group.glob])).tolist():
            grouped[code] = group.name
    return grouped


def _matching_either(names: Sequence[str], grouped: Sequence[str], globs: Sequence[str]) -> Bools:
    is_matched = matching(names, globs)
    if grouped is not names:
        is_matched |= matching(grouped, globs)
    return is_matched
