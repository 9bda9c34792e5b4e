"""Splitting records into a group and the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import matching, matching_with_groups
from farpam_core.data.records import Records, cut
from farpam_core.errors import OptionError
from farpam_core.messages import did_you_mean
from farpam_core.options.analysis import CompareOptions
from farpam_core.options.mining import RecordOptions
from farpam_core.times import TICK_LIMIT

#: Added to the label of an event at or after the outcome, so that `exclude` can leave it out. Removing the
#: event instead would change how the records are cut.
_TOO_LATE = "\0too late"


@dataclass(frozen=True, eq=False)
class Sides:
    """The two sets of records that are compared."""

    both: Records
    group: Records
    others: Records
    n_unknown: int = 0  #: entities that were named but have no events


def split(events: Events, options: CompareOptions) -> Sides:
    """The group is the records that reach the `outcome`, or else those of the `entities`."""
    # Everything that decides which records there are comes first, so that both sides are cut alike.
    cutting = RecordOptions(
        period=options.period,
        origin=options.origin,
        timezone=options.timezone,
        session_gap=options.session_gap,
        horizon=options.horizon,
        min_events=options.min_events,
    )
    whole = cut(events, cutting)
    options = replace(options, horizon=None)
    if options.outcome:
        return _by_outcome(whole, options)
    return _by_entity(whole, options)


def _by_outcome(whole: Records, options: CompareOptions) -> Sides:
    """Of a record that reaches the outcome, only what comes before it is mined."""
    events = whole.events
    names = events.label.names
    is_outcome = matching_with_groups(names, options.outcome, options)[whole.codes]
    if not is_outcome.any():
        glob = options.outcome[0]
        hint = did_you_mean(glob, names, otherwise="")
        raise OptionError("`outcome`: no event matches {glob!r}{hint}", glob=glob, hint=hint)
    outcome_times = np.where(is_outcome, events.midpoints, TICK_LIMIT)
    reached_at = np.minimum.reduceat(outcome_times, whole.offsets[:-1])
    has_reached = reached_at < TICK_LIMIT
    if has_reached.all():
        raise OptionError("every record reaches the `outcome`", "cut them with `period`, or choose another")

    sizes = np.diff(whole.offsets)
    is_late = events.midpoints >= np.repeat(reached_at, sizes)
    late_names = [name + _TOO_LATE for name in names]
    labels = Texts(np.where(is_late, whole.codes + len(names), whole.codes), [*names, *late_names])
    options = replace(options, exclude=(*options.exclude, "*" + _TOO_LATE))
    return _sides(replace(events, label=labels), np.repeat(has_reached, sizes), options)


def _by_entity(whole: Records, options: CompareOptions) -> Sides:
    entity = whole.events.entity
    in_group = _rows_named(entity, options.entities, "entities")
    in_others = _rows_named(entity, options.against, "against") if options.against else ~in_group
    in_both = in_group & in_others
    if in_both.any():
        name = entity.names[entity.codes[in_both.argmax()]]
        raise OptionError("{name!r} is in both `entities` and `against`", name=name)
    if not in_others.any():
        raise OptionError("`entities` takes in every entity, so there is none to set them against")
    is_used = in_group | in_others
    sides = _sides(whole.events.take(is_used), in_group[is_used], options)
    plain_names = {name for name in (*options.entities, *options.against) if not _is_glob(name)}
    return replace(sides, n_unknown=len(plain_names.difference(entity.names)))


def _rows_named(entity: Texts, wanted: Sequence[str], option: str) -> Bools:
    """Which rows are of the entities that an option names. It is an error if none is."""
    # A list may have thousands of names, so those that are not globs are looked up rather than matched.
    wanted_names = set(wanted)
    is_named = np.fromiter((name in wanted_names for name in entity.names), np.bool_, len(entity.names))
    is_named |= matching(entity.names, filter(_is_glob, wanted))
    rows = is_named[entity.codes]
    if not rows.any():
        hint = did_you_mean(wanted[0], entity.names, otherwise="")
        raise OptionError(
            "`{name}`: no entity matches {glob!r}{hint}", name=option, glob=wanted[0], hint=hint
        )
    return rows


def _is_glob(name: str) -> bool:
    return re.search(r"[*?[]", name) is not None


def _sides(events: Events, in_group: Bools, options: CompareOptions) -> Sides:
    return Sides(
        both=cut(events, options),
        group=cut(events.take(in_group), options),
        others=cut(events.take(~in_group), options),
    )
