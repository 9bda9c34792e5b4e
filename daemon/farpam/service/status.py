"""What is stored and how fresh the snapshots are, as the command and HTTP both give it."""

import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from farpam.jobs import Job
from farpam.service.config import Config
from farpam_core.times import TICKS, format_time
from farpam_storage.snapshot_cache import Edition
from farpam_storage.snapshots import NoSnapshotError, SnapshotInfo, Snapshots
from farpam_storage.state import DEFAULT_JOB, State, StateError
from farpam_storage.store.alerts import outbox as alerts
from farpam_storage.store.reader import Reader

Status = dict[str, Any]

#: The most files and levels that a status lists. It counts them all.
MOST_LISTED = 100
#: Options that bear on how a result is found, and not on what it is.
_RESOURCES = ("threads", "max_memory", "engine")
#: What only a running daemon knows of itself, and of a job.
_NOT_LIVE: Status = {
    **dict.fromkeys(["pid", "uptime", "lag", "importing", "catching_up"]),
    "problems": [],
    "trouble": [],
    "refused_posts": [],
}
_JOB_NOT_LIVE: Status = dict.fromkeys(["pid", "mining", "lag", "restarts", "problem"])


def read_status(state: State, config: Config | None, live: Mapping[str, Any] | None = None) -> Status:
    """`live` is what the daemon knows beyond the files. `snapshot` is that of the first job."""
    with Reader(state) as reader, reader.consistent():
        stored, notices, levels = reader.status(), reader.notices(), reader.levels()
        n_pending, n_failed = alerts.n_undelivered(reader.connection)
    jobs = {
        name: _job_status(state, name, config.jobs[name] if config else None, stored.position)
        | (live or {}).get("jobs", {}).get(name, _JOB_NOT_LIVE)
        for name in (config.jobs if config else state.jobs() or [DEFAULT_JOB])
    }
    files = {
        kind: [{"file": each.file, "reason": each.reason} for each in notices if each.kind == kind]
        for kind in ("held", "skipped")
    }
    return {
        "running": live is not None or state.is_locked(),
        "events": stored.n_events,
        "provisional": stored.n_provisional,
        "duplicates": stored.n_duplicates,
        "rejected": stored.n_rejected,
        "expired": stored.n_expired,
        "readings": stored.n_readings,
        "files": stored.n_files,
        "alerts_pending": n_pending,
        "alerts_failed": n_failed,
        "up_to_date": all(job["up_to_date"] for job in jobs.values()),
        "snapshot": jobs.get(DEFAULT_JOB, next(iter(jobs.values())))["snapshot"],
        "inbox": config.daemon.inbox if config else None,
        **_NOT_LIVE,
        **(live or {}),
        "jobs": jobs,
        **{f"n_{name}": len(rows) for name, rows in (*files.items(), ("levels", levels))},
        **{name: rows[:MOST_LISTED] for name, rows in (*files.items(), ("levels", levels))},
    }


def answers_job(info: SnapshotInfo, job: Job) -> bool:
    """Whether the snapshot was mined under the job's present options."""
    asked = job.mining.non_default()
    names = (asked.keys() | info.options.keys()).difference(_RESOURCES)
    return all(asked.get(name) == info.options.get(name) for name in names)


def _job_status(state: State, name: str, job: Job | None, position: int) -> Status:
    try:
        info, warning = _checked(Edition.find(state, name))
    except NoSnapshotError:
        return {"snapshot": None, "up_to_date": position == 0, "warning": None}
    except StateError as error:
        return {"snapshot": None, "up_to_date": False, "warning": str(error)}
    return {
        "snapshot": describe_snapshot(info),
        "up_to_date": info.position == position and (job is None or answers_job(info, job)),
        "warning": warning,
    }


@lru_cache(maxsize=64)
def _checked(edition: Edition) -> tuple[SnapshotInfo, str | None]:
    """Only reading a snapshot whole shows that it is sound, so that is done once for each."""
    snapshot = Snapshots(edition.state, edition.job).load()
    return snapshot.info, snapshot.warning


def describe_snapshot(info: SnapshotInfo) -> Status:
    return {
        "id": info.id,
        "job": info.job,
        "events": info.n_events,
        "records": info.n_records,
        "patterns": info.n_patterns,
        "min_count": info.min_count,
        "max_length": info.max_length,
        "cutback": info.cutback,
        "created": format_time(round(info.created * TICKS), dated=True),
        "age": round(max(0.0, time.time() - info.created), 3),
        "seconds": info.extra.get("seconds"),
    }
