from pathlib import Path
from typing import Any

import click

from farpam.cli.messages import note
from farpam.cli.options import config_option, format_option, job_option, state_option, subcommand
from farpam.service.config import DEFAULT, state_of
from farpam.table.tables import TABLE_ROWS, write_fields, write_rows
from farpam.table.text import visible
from farpam_core.errors import OptionError
from farpam_core.messages import counted
from farpam_core.options.values import seconds
from farpam_core.times import rough_span

Status = dict[str, Any]


@subcommand
@state_option
@config_option
@job_option
@click.option(
    "--wait",
    metavar="SECONDS",
    help="First wait until all that is now in the inbox is in a snapshot. Fail if that takes longer.",
)
@click.option("--levels", is_flag=True, help="List every signal's levels instead.")
@format_option()
def command(
    state: Path | None, config: Path | None, job: str | None, wait: str | None, levels: bool, format: str
) -> None:
    """Say what is stored and how fresh the snapshot is.

    \b
    farpam status --state st
    farpam status --state st --wait 60 --format json
    """
    from farpam.service.waiting import current_status, wait_until_mined
    from farpam_storage.store.reader import Reader

    folder = state_of(state, config)
    if wait is not None:
        wait_until_mined(folder, seconds(wait), job)
    if levels:
        if job is not None and wait is None:
            note("Warning: `job` is not used: all jobs share the levels.")
        with Reader(folder) as reader:
            write_rows(reader.levels(), format, shown={"levels": _numbers})
        return
    status = current_status(folder)
    if job is not None:
        status = _of_job(status, job)
    if format == "table":
        _show(status)
    else:
        write_fields(status, format)


def _of_job(status: Status, name: str) -> Status:
    if (job := status["jobs"].get(name)) is None:
        raise OptionError(f"there is no job {name!r}: there are {', '.join(map(repr, status['jobs']))}")
    return status | {"snapshot": job["snapshot"], "up_to_date": job["up_to_date"], "jobs": {name: job}}


def _show(status: Status) -> None:
    lines = [("daemon", _daemon_text(status))]
    if status["inbox"]:
        lines.append(("inbox", f"{status['inbox']} ({counted(status['files'], 'file')})"))
    lines.append(("events", f"{status['events']:,}"))
    lines += [(name, f"{status[name]:,}") for name in ("provisional", "readings", "expired") if status[name]]
    lines.append(("duplicates", f"{status['duplicates']:,}"))
    lines.append(
        ("rejected", f"{status['rejected']:,}" + " (see `farpam rejects`)" * bool(status["rejected"]))
    )
    for name, job in status["jobs"].items():
        lines += _job_lines("snapshot" if name == DEFAULT else f"job {name}", job)
    for kind in ("held", "skipped"):
        files = [f"{each['file']}: {each['reason']}" for each in status[kind]]
        lines += _some(kind, files, status[f"n_{kind}"], "")
    lines += _some("levels", list(map(_levels_text, status["levels"])), status["n_levels"], ": see --levels")
    lines += _alert_lines(status)
    lines += [("refused", _refusal_text(row)) for row in status["refused_posts"]]
    lines += [("problem", problem) for problem in status["problems"]]
    width = max(len(name) for name, _ in lines)
    for name, text in lines:
        click.echo(f"{name:{width}}  {visible(text)}")


def _daemon_text(status: Status) -> str:
    if status["pid"] is None:
        return "running" if status["running"] else "stopped"
    doing = ", importing" if status["importing"] else ""
    return f"running for {rough_span(status['uptime'])} (process {status['pid']}){doing}"


def _job_lines(title: str, job: Status) -> list[tuple[str, str]]:
    if (snapshot := job["snapshot"]) is None:
        return [(title, job["warning"] or "none yet")]
    behind = f"behind the store by {rough_span(job['lag'])}" if job["lag"] else "behind the store"
    freshness = "up to date" if job["up_to_date"] else behind
    found = f"{counted(snapshot['patterns'], 'pattern')} in {counted(snapshot['records'], 'record')}"
    lines = [
        (title, f"{snapshot['id']}, {rough_span(snapshot['age'])} old, {freshness}"),
        ("", f"{found} of {counted(snapshot['events'], 'event')}, count at least {snapshot['min_count']:,}"),
    ]
    return lines + [("", note) for note in (snapshot["cutback"], job["warning"]) if note]


def _alert_lines(status: Status) -> list[tuple[str, str]]:
    pending = status["alerts_pending"]
    failed = status["alerts_failed"]
    if not pending and not failed:
        return []
    return [("alerts", f"{pending:,} waiting to be sent, {failed:,} given up (see `farpam alerts`)")]


def _refusal_text(row: Status) -> str:
    whither = f" to source {row['source']!r}" if row["source"] else ""
    error = f": {row['error']}" if row["error"] else ""
    posts = counted(row["count"], "post")
    return f"{posts}{whither} with {row['status']}, the last {rough_span(row['age'])} ago{error}"


def _some(title: str, texts: list[str], n_all: int, hint: str) -> list[tuple[str, str]]:
    lines = [(title, text) for text in texts[:TABLE_ROWS]]
    return lines + [(title, f"and {n_all - len(lines):,} more{hint}")] * (n_all > len(lines))


def _levels_text(row: Status) -> str:
    whose = " ".join(str(each) for each in (row["entity"], row["signal"]) if each)
    month = f" in month {row['month']}" if row["month"] else ""
    return f"{whose}{month}: {_numbers(row['levels'])}" + " (still learning)" * (not row["final"])


def _numbers(levels: list[float]) -> str:
    return ", ".join(f"{level:.6g}" for level in levels)
