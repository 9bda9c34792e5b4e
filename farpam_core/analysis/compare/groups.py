"""Splitting records into a group and the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import choose_labels, matching
from farpam_core.data.records import Records, cut
from farpam_core.errors import OptionError
from farpam_core.options.analysis import CompareOptions
from farpam_core.options.mining import RecordOptions
from farpam_core.times import TICK_LIMIT

#: Added to a label to have it left out, while its record stays as it was cut.
_TOO_LATE = "\0too late"


@dataclass(frozen=True, eq=False)
class Groups:
    records: Records  #: of both sides
    group: Records
    others: Records
    n_unknown: int = 0  #: entities that were named but have no events


def split(events: Events, options: CompareOptions) -> Groups:
    # Everything that decides which records there are comes first, so that both sides are cut alike.
    cutting = {"period", "origin", "timezone", "session_gap", "horizon", "min_events"}
    whole = cut(events, RecordOptions(**{name: getattr(options, name) for name in cutting}))
    options = replace(options, horizon=None)
    return _by_outcome(whole, options) if options.outcome else _by_entity(whole, options)


def _by_outcome(whole: Records, options: CompareOptions) -> Groups:
    events, names = whole.events, whole.events.label.names
    choice = choose_labels(names, RecordOptions(include=options.outcome, group=options.group), None)
    is_outcome = (choice.label_of_code >= 0)[whole.codes]
    if not is_outcome.any():
        raise _nothing_matches("`outcome`: no event", options.outcome[0], names)
    sizes = np.diff(whole.offsets)
    reached = np.minimum.reduceat(np.where(is_outcome, events.midpoints, TICK_LIMIT), whole.offsets[:-1])
    if (reached < TICK_LIMIT).all():
        raise OptionError("every record reaches the `outcome`: cut them with `period`, or choose another")
    is_late = events.midpoints >= np.repeat(reached, sizes)
    labels = Texts(
        whole.codes + is_late * np.int32(len(names)), [*names, *(name + _TOO_LATE for name in names)]
    )
    options = replace(options, exclude=(*options.exclude, "*" + _TOO_LATE))
    in_group = np.repeat(reached < TICK_LIMIT, sizes)
    return _sides(replace(events, label=labels), in_group, options)


def _by_entity(whole: Records, options: CompareOptions) -> Groups:
    entity = whole.events.entity
    in_group = _named(entity, options.entities, "`entities`")
    in_others = _named(entity, options.against, "`against`") if options.against else ~in_group
    if (in_both := in_group & in_others).any():
        name = entity.names[entity.codes[in_both.argmax()]]
        raise OptionError(f"{name!r} is in both `entities` and `against`")
    if not in_others.any():
        raise OptionError("`entities` takes in every entity, so there is none to set them against")
    is_used = in_group | in_others
    plain = {name for name in (*options.entities, *options.against) if not _is_glob(name)}
    groups = _sides(whole.events.take(is_used), in_group[is_used], options)
    return replace(groups, n_unknown=len(plain.difference(entity.names)))


def _named(entity: Texts, wanted: Sequence[str], option: str) -> Bools:
    """Of each row. A list may have thousands of names, which are looked up rather than matched."""
    plain = set(wanted)
    is_named = np.fromiter(map(plain.__contains__, entity.names), np.bool_, len(entity.names))
    is_named |= matching(entity.names, filter(_is_glob, wanted))
    if not (rows := is_named[entity.codes]).any():
        raise _nothing_matches(f"{option}: no entity", wanted[0], entity.names)
    return rows


def _is_glob(name: str) -> bool:
    return re.search(r"[*?[]", name) is not None


def _sides(events: Events, in_group: Bools, options: CompareOptions) -> Groups:
    return Groups(
        cut(events, options), cut(events.take(in_group), options), cut(events.take(~in_group), options)
    )


def _nothing_matches(subject: str, glob: str, names: Sequence[str]) -> OptionError:
    near = get_close_matches(glob, names[:10_000])
    return OptionError(f"{subject} matches {glob!r}" + (f": did you mean {near[0]!r}?" if near else ""))
