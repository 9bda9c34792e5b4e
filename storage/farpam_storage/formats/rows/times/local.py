"""Turns the local times of rows into UTC: finds their zone, and what they mean when the clocks change."""

from collections.abc import Sequence

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Texts
from farpam_core.data.present import last_past_tick
from farpam_core.messages import Message
from farpam_core.times import format_time
from farpam_storage.formats.cells import Column
from farpam_storage.formats.rows.column_names import quoted_name
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.selection import Reason
from farpam_storage.formats.rows.times.other_columns import check_zone_column
from farpam_storage.formats.rows.times.repeated_hour import tell_by_order
from farpam_storage.formats.rows.times.zones import to_utc
from farpam_storage.formats.rows.zone_names import has_abbreviation, performance_monitor_zone, zone_in

_SKIPPED = "the {role} {time} does not occur in {zone}: check `timezone`"
_REPEATED = "the {role} {time} occurs twice in {zone}"
_UNDECIDED = (
    "the {role} {time} occurs twice in `timezone` {zone}, and the order of the rows does not tell "
    "which is meant: write times with their offset, or give `repeated_hour` (first, second or reject)"
)


def from_local(
    conversion: Conversion,
    local: Int64s,
    is_local: Bools,
    columns: Sequence[Column],
    role: str,
    start: Int64s | None,
) -> Int64s:
    """The times in UTC. Those that are not local stay as they are. `start` is given with ends."""
    zone = _zone_of(conversion, columns, is_local)
    if zone is None and role in ("time", "start"):
        check_zone_column(conversion, is_local, role)
    if zone is None or zone == "UTC":
        return local
    if not zone.startswith("UTC"):  # a fixed offset has no repeated hour
        conversion.used_options.add("repeated_hour")

    # A time has two moments if the clocks went back. If they skipped it, the first is after the second.
    first = local.copy()
    second = local.copy()
    first[is_local], second[is_local] = to_utc(local[is_local], zone)
    conversion.rows.refuse(first > second, _reason(_SKIPPED, role, local, zone))

    is_undecided = first < second  # the time occurs twice, and nothing has told which is meant
    is_second = np.zeros(len(local), np.bool_)
    if start is not None:  # an end is not before its start
        is_second = is_undecided & (first < start)
        is_undecided &= ~is_second
    elif role in ("time", "start"):
        verdicts = tell_by_order(
            local[is_local],
            is_undecided[is_local],
            lambda: _series(conversion).take(is_local),
            role,
            conversion.inferences,
            are_readings=conversion.plan.has_readings,
        )
        is_second[is_local] = verdicts.is_second
        is_undecided[is_local] &= ~verdicts.is_told

    match conversion.options.repeated_hour:
        case "second":
            is_second |= is_undecided
        case "reject":
            conversion.rows.refuse(is_undecided, _reason(_REPEATED, role, local, zone))
        case None:
            # If the present is close to a row's first moment, the second is still to come and is not meant.
            now = last_past_tick(dated=True)
            is_live = 2 * np.abs(now - first) < second - first
            conversion.leave_undecided(is_undecided & ~is_live, _reason(_UNDECIDED, role, local, zone))
    return np.where(is_second, second, first)


def _reason(template: str, role: str, local: Int64s, zone: str) -> Reason:
    def reason(row: int) -> Message:
        time = format_time(int(local[row]), dated=True).removesuffix("Z")
        return Message(template, role=Message.verbatim(role), time=time, zone=Message.verbatim(zone))

    return reason


def _series(conversion: Conversion) -> Texts:
    """For each row, what its time is in order with: its entity, and for readings its signal too."""
    plan = conversion.plan
    return conversion.rows.texts([*plan.entity, *plan.event] if plan.has_readings else plan.entity)


def _zone_of(conversion: Conversion, columns: Sequence[Column], is_local: Bools) -> str | None:
    """The zone that the name of a column gives, as an offset in a cell would. Otherwise `timezone`."""
    names = [column[0] for column in columns if column]
    zone_under_name = conversion.rows.table.time_zone
    if zone_under_name:
        names[0] += f" {zone_under_name}"
    given = conversion.options.timezone
    for name in names:
        zone = zone_in(name)
        if zone is None:
            continue
        if given and given != zone:
            template = "the times of {name} are read in {zone}, as its name says"
            conversion.warn(Message(template, name=quoted_name(name), zone=Message.verbatim(zone)))
        return zone
    zone = given or performance_monitor_zone(names[0])
    if zone:
        return zone
    vague_names = [name for name in names if has_abbreviation(name)]
    if vague_names:
        reason = Message(
            "the name of the column {name} says that its times are local: "
            "give `timezone`, as a place such as Europe/Berlin or an offset such as UTC+01:00",
            name=quoted_name(vague_names[0]),
        )
        conversion.leave_undecided(is_local, reason)
    return None
