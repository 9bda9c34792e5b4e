"""Parses an `[alerts.NAME]` table into an alert of the kind that it selects. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from farpam.jobs import Job
from farpam.service.alerts.alert import Alert
from farpam.service.alerts.kinds import all_kinds
from farpam.service.alerts.settings import AlertOptions
from farpam.service.options import DEFAULT_NAME, choose_named
from farpam_core.errors import OptionError
from farpam_core.messages import Message, joined
from farpam_core.options.declare import Spec, refuse_unknown, specs_of
from farpam_core.options.mining import RecordOptions, ScopeOptions


def alert_specs() -> dict[str, Spec]:
    """Every option that belongs to alerts: those of each kind, and then those that all kinds have."""
    return specs_of(*(kind.own_group for kind in all_kinds()), AlertOptions)


def parse_alert(name: str, table: Mapping[str, Any], jobs: Mapping[str, Job], top_level: Job) -> Alert[Any]:
    """The alert that a table describes. `top_level` has the options that all the jobs start from."""
    record_groups = [kind.record_group for kind in all_kinds() if kind.key in table]
    refuse_unknown(table, alert_specs() | specs_of(RecordOptions, *record_groups))
    kind = _selected_kind(table)
    _refuse_options_of_other_kinds(table, kind)

    own = kind.own_group.parse_among(table)
    options = AlertOptions.parse_among(table)
    job = _job_of(kind, options.job, jobs, top_level)
    given = kind.record_group.typed(kind.record_group.among(table))
    record_options = kind.resolve_record_options(own, given, job)
    alert = kind(name, job.name, options, record_options, own, job.mining if kind.needs_job else None)
    alert.check()
    return alert


def _job_of(kind: type[Alert[Any]], name: str | None, jobs: Mapping[str, Job], top_level: Job) -> Job:
    """What the alert inherits. A scope could hide what it is for, so only a job that it names gives one."""
    if kind.needs_job:
        return choose_named(jobs, name, "job")
    has_no_plain_choice = name is None and len(jobs) > 1 and DEFAULT_NAME not in jobs
    job = top_level if has_no_plain_choice else choose_named(jobs, name, "job")
    dropped = ("from_time", "to_time") if name else tuple(ScopeOptions.specs())
    return replace(
        job, values={option: value for option, value in job.values.items() if option not in dropped}
    )


def _selected_kind(table: Mapping[str, Any]) -> type[Alert[Any]]:
    selected = [kind for kind in all_kinds() if _selects(table, kind)]
    if len(selected) != 1:
        keys = [Message("`{key}`", key=key) for key in sorted({kind.key for kind in all_kinds()})]
        raise OptionError("give one of {keys} and {last}", keys=joined(", ", keys[:-1]), last=keys[-1])
    return selected[0]


def _selects(table: Mapping[str, Any], kind: type[Alert[Any]]) -> bool:
    """A key with an empty value, as in `predict = []`, selects nothing."""
    if table.get(kind.key) is None:
        return False
    value = kind.own_group.typed({kind.key: table[kind.key]})[kind.key]
    is_empty = value == kind.own_group.specs()[kind.key].unset
    return not is_empty and kind.accepts(value)


def _refuse_options_of_other_kinds(table: Mapping[str, Any], kind: type[Alert[Any]]) -> None:
    allowed = specs_of(kind.own_group, kind.record_group, AlertOptions)
    for other in all_kinds():
        for name in other.own_group.among(table):
            if name not in allowed and name != other.key:
                raise OptionError("`{name}` needs `{key}`", name=name, key=other.key)
