"""`entities`: when each was last heard, and which have fallen silent."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.columns import Column, DurationColumn, NameColumn, TimeColumn
from farpam.table.plain import Row, duration_text
from farpam.table.table import Table
from farpam_core.messages import counted
from farpam_core.options.declare import flag
from farpam_core.options.mining import Scope
from farpam_core.options.search import SearchOptions
from farpam_core.times import TICKS, plain_time

if TYPE_CHECKING:
    from farpam.query.last_heard import HeardEntities, HeardSource, LastHeard
    from farpam_core.data.arrays import Int64s

_NUMBER = re.compile("[0-9]+")
#: Numbers of up to so many digits are put in order by their values.
_MOST_DIGITS = 24


class EntitiesOptions(SearchOptions):
    silent: bool = flag("Only the entities that have fallen silent.")


def entities(request: Request) -> Table:
    """List the entities, when each was last heard, and which have fallen silent.

    An entity is silent if the others have gone on reporting for longer than its own rhythm allows: three
    times the third longest of its last 100 gaps. Cases that come and go, such as orders, are never silent.
    The sources of a store are judged in the same way, but against the clock.
    """
    from farpam.query.last_heard import NO_REPORT, last_heard
    from farpam_core.data.rhythm import UNLIMITED

    scope = request.scope()
    heard = last_heard(request.inputs, scope)
    found = heard.entities
    rows = _chosen_rows(found, request.options(EntitiesOptions))
    last = found.last[rows]
    allowed = found.allowed[rows]
    has_no_report = last == NO_REPORT
    is_unlimited = allowed == UNLIMITED
    last[has_no_report] = 0  # a column spells its values before it leaves out the missing ones
    allowed[is_unlimited] = 0
    columns = [
        NameColumn("entity", rows, names=found.names),
        Column("events", found.n_events[rows]),
        TimeColumn("last", last, dated=heard.dated, is_missing=has_no_report),
        DurationColumn("allowed", allowed, dated=heard.dated, is_missing=is_unlimited),
        Column("silent", found.is_silent[rows]),
    ]
    about = {
        "total": len(found.names),
        "present": None if found.present is None else plain_time(found.present, heard.dated),
        "silent_entities": int(found.is_silent.sum()),
        "sources": [_source_row(source, heard.dated) for source in heard.sources],
    }
    return Table("entities", len(rows), columns, about=about, options=scope, notes=list(_notes(heard)))


def _chosen_rows(found: "HeardEntities", options: EntitiesOptions) -> "Int64s":
    """The silent ones first, the most recently heard of them at the top, and otherwise by name."""
    import numpy as np

    from farpam_core.data.events import Texts
    from farpam_core.data.search import rows_found

    rows = np.flatnonzero(rows_found(options.search, Texts.of(found.names)))
    if options.silent:
        rows = rows[found.is_silent[rows]]
    by_name = np.array(sorted(rows.tolist(), key=lambda row: _natural_key(found.names[row])), np.int64)
    is_silent = found.is_silent[by_name]
    silent = by_name[is_silent]
    latest_first = np.argsort(-found.last[silent], kind="stable")
    return np.append(silent[latest_first], by_name[~is_silent])


def _natural_key(name: str) -> str:
    """It puts m2 before m10. The name at its end settles the order of m2 and m02."""
    padded = _NUMBER.sub(lambda number: number[0].zfill(_MOST_DIGITS), name)
    return f"{padded}\0{name}"


def _source_row(source: "HeardSource", dated: bool) -> Row:
    from farpam_core.data.rhythm import UNLIMITED

    return {
        "source": source.name,
        "last": plain_time(source.last, dated),
        "allowed": None if source.allowed == UNLIMITED else plain_time(source.allowed, dated=False),
        "quiet_for": plain_time(source.quiet_for, dated=False),
        "silent": source.is_silent,
    }


def _notes(heard: "LastHeard") -> Iterator[str]:
    from farpam_core.data.rhythm import UNLIMITED

    found = heard.entities
    subject = counted(len(found.names), "entity", "entities")
    if found.present is None:
        yield f"{subject}, and no report up to now."
    else:
        n_silent = int(found.is_silent.sum())
        present = plain_time(found.present, heard.dated)
        yield f"{subject}, with {n_silent:,} silent at the latest report, {present}."
    n_unknown = int((found.allowed == UNLIMITED).sum())
    if found.has_cases:
        yield "Cases that come and go, as these do, do not count as silent."
    elif n_unknown:
        yield f"Too few gaps to know the rhythm of {counted(n_unknown, 'entity', 'entities')}."
    for source in heard.sources:
        if source.is_silent:
            since = plain_time(source.last, heard.dated)
            allowed = duration_text(source.allowed / TICKS, heard.dated)
            yield f"The source {source.name!r} has been silent since {since}. Its rhythm allows {allowed}."


QUESTION = Question(
    run=entities,
    options=(EntitiesOptions, Scope),
    inherits=(),
    uses_readings=True,
    uses_clock=True,
    examples=("farpam entities alarms.csv --silent",),
)
