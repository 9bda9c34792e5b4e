"""Turns the local times of rows into UTC: finds their zone, and what they mean when the clocks change."""

import re
from collections.abc import Sequence
from datetime import timedelta, timezone

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Texts
from farpam_core.data.present import clock
from farpam_core.errors import OptionError
from farpam_core.options.values import zone_name
from farpam_core.times import format_time
from farpam_storage.formats.cells import Column
from farpam_storage.formats.rows.columns import quoted, words_of
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.repeated_hour import tell_by_order
from farpam_storage.formats.rows.time_advice import check_zone_column
from farpam_storage.formats.rows.zones import to_utc

_ZONE_ADVICE = "give `timezone`, as a place such as Europe/Berlin or an offset such as UTC+01:00"
_ZONE = re.compile(
    r"(?<![A-Z])(?:UTC|GMT)(?: ?[-+][0-9][0-9:.]*)?(?![A-Za-z])"
    r"|(?<![a-z])(?:utc|gmt)(?:[-+][0-9][0-9:.]*)?(?![a-z])"
    r"|(?<=[(\[ ])[-+][0-9]{2}:?[0-9]{2}\b"
    r"|\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/[\w/-]+"
)
#: Windows' Performance Monitor writes the minutes by which UTC was ahead when the file was begun.
_BIAS = re.compile(r"\(PDH-.*\)\((-?[0-9]{1,3})\)")
#: These do not say whether the clocks change in summer, and some are used in several parts of the world.
_ABBREVIATION = re.compile(r"UTC|GMT|[CEW]ES?T|MES?Z|(?:[CEMP]|A[CEKW]|NZ)[DS]T|[BHIJK]ST|MSK")
_ALSO_WORDS = ("est", "ist", "west", "wet")


def from_local(
    conversion: Conversion,
    local: Int64s,
    is_local: Bools,
    columns: Sequence[Column],
    role: str,
    start: Int64s | None,
) -> Int64s:
    """The times in UTC. `start` is given with the ends of things that last."""
    names = [column[0] for column in columns if column]
    if unit := conversion.rows.table.time_zone:
        names[0] += f" {unit}"
    zone = _zone_of(conversion, names, is_local)
    if zone is None and role in ("time", "start"):
        check_zone_column(conversion, is_local, [column[0] for column in conversion.plan.time], role)
    if zone is None or zone == "UTC":
        return local

    def name(row: int) -> str:
        return f"the {role} {format_time(int(local[row]), dated=True).removesuffix('Z')}"

    first, second = local.copy(), local.copy()
    first[is_local], second[is_local] = to_utc(local[is_local], zone)
    conversion.rows.refuse(
        first > second, lambda row: f"{name(row)} does not occur in {zone}: check `timezone`"
    )
    is_open = first < second
    is_second = np.zeros(len(local), np.bool_)
    if start is not None:
        is_second = is_open & (first < start)
        is_open &= ~is_second
    elif role in ("time", "start"):
        is_told, is_second[is_local] = tell_by_order(
            local[is_local],
            is_open[is_local],
            lambda: _series(conversion).take(is_local),
            role,
            conversion.findings,
            are_readings=bool(conversion.plan.signals or conversion.plan.value),
        )
        is_open[is_local] &= ~is_told
    if not zone.startswith("UTC"):
        conversion.used_options.add("repeated_hour")
    match conversion.options.repeated_hour:
        case "second":
            is_second |= is_open
        case "reject":
            conversion.rows.refuse(is_open, lambda row: f"{name(row)} occurs twice in {zone}")
        case None:
            # A live row of the first hour: the second has yet to come, by more than a clock is wrong.
            is_live = 2 * np.abs(clock(dated=True) - first) < second - first
            conversion.leave_open(
                is_open & ~is_live,
                lambda row: (
                    f"{name(row)} occurs twice in `timezone` {zone}, and the order of the rows does not tell "
                    "which is meant: write times with their offset, "
                    "or give repeated_hour (first, second or reject)"
                ),
            )
    return np.where(is_second, second, first)


def _series(conversion: Conversion) -> Texts:
    plan = conversion.plan
    return conversion.rows.texts([*plan.entity, *plan.event] if plan.signals or plan.value else plan.entity)


def _zone_of(conversion: Conversion, names: Sequence[str], is_local: Bools) -> str | None:
    """The zone that the name of a column gives, as an offset in a cell would. Otherwise `timezone`."""
    given = conversion.options.timezone
    for name in names:
        if zone := _zone_in(name):
            if given and given != zone:
                conversion.warnings.append(
                    f"the times of {quoted(name)} are read in {zone}, as its name says."
                )
            return zone
    if given:
        return given
    if bias := _BIAS.search(names[0]):
        return str(timezone(-timedelta(minutes=int(bias[1]))))
    if vague := next(filter(_has_abbreviation, names), None):
        reason = f"the name of the column {quoted(vague)} says that its times are local: {_ZONE_ADVICE}"
        conversion.leave_open(is_local, lambda _: reason)
    return None


def is_zone(cell: str) -> bool:
    """Whether a cell is only a zone or its abbreviation, as `UTC`, `(GMT-05:00)` and `[CET]` are."""
    bare = cell.strip("[]()")
    return bool(_ZONE.fullmatch(bare) or _ABBREVIATION.fullmatch(bare))


def _has_abbreviation(name: str) -> bool:
    words = [word for word in words_of(name) if word.isupper() or word.lower() not in _ALSO_WORDS]
    return any(_ABBREVIATION.fullmatch(word.upper()) for word in words)


def _zone_in(name: str) -> str | None:
    found = _ZONE.search(name.replace("\N{MINUS SIGN}", "-"))
    if found is None:
        return None
    try:
        return zone_name(found[0].upper().replace("GMT", "UTC") if "/" not in found[0] else found[0])
    except OptionError:
        return None
