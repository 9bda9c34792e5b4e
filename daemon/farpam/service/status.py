"""What is stored and how fresh the snapshots are, as `farpam status` and HTTP both give it."""

import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from farpam.jobs import Job
from farpam.questions.snapshots import snapshot_row
from farpam.service.options import Config
from farpam_core.options.mining import ResourceOptions
from farpam_core.times import format_time, now_in_ticks
from farpam_storage.snapshot_cache import SnapshotKey
from farpam_storage.snapshots import NoSnapshotError, SnapshotInfo, Snapshots
from farpam_storage.state import DEFAULT_JOB, State, StateError
from farpam_storage.store.alerts import outbox, raised
from farpam_storage.store.files import tracking
from farpam_storage.store.reader import Reader

#: Fields by name, as data for JSON.
Status = dict[str, Any]

#: The most files and levels that a status lists. It counts them all.
_MOST_LISTED = 100

#: What only a running daemon knows of itself, as it is shown without one.
_STOPPED_DAEMON: Status = {
    "pid": None,
    "uptime": None,
    "lag": None,
    "importing": None,
    "catching_up": None,
    "problems": [],
    "trouble": [],
    "alerts": {},
    "refused_posts": [],  # from the HTTP server
    "mqtt": {},  # from the sources of that kind
}
#: The same for a job.
_STOPPED_JOB: Status = {"pid": None, "mining": None, "lag": None, "restarts": None, "problem": None}


def read_status(state: State, config: Config | None, live: Mapping[str, Any] | None = None) -> Status:
    """The status from the state folder's files. A running daemon adds what only it knows as `live`.

    The field `snapshot` is that of the default job, or else of the first.
    """
    with Reader(state) as reader, reader.consistent():
        stored = reader.status()
        n_files = stored.n_files - tracking.n_further_reads(reader)
        notices = dict.fromkeys(reader.notices())  # a shared file is skipped by each of its sources
        levels = reader.levels(_MOST_LISTED)
        n_pending, n_failed = outbox.count_undelivered(reader)
        firing = raised.firing_by_sender(reader)
    jobs = _jobs_status(state, config, stored.position, live["jobs"] if live else {})
    main_job = jobs.get(DEFAULT_JOB) or next(iter(jobs.values()))
    held = [{"file": each.file, "reason": each.reason} for each in notices if each.kind == "held"]
    skipped = [{"file": each.file, "reason": each.reason} for each in notices if each.kind == "skipped"]
    return {
        "running": live is not None or state.is_locked(),
        "events": stored.n_events,
        "provisional": stored.n_provisional,
        "duplicates": stored.n_duplicates,
        "rejected": stored.n_rejected,
        "expired": stored.n_expired,
        "readings": stored.n_readings,
        "files": n_files,
        "alerts_firing": sum(each.n_alerts for each in firing.values()),
        "alerts_pending": n_pending,
        "alerts_failed": n_failed,
        "up_to_date": all(job["up_to_date"] for job in jobs.values()),
        "snapshot": main_job["snapshot"],
        "inbox": str(config.inbox) if config and config.inbox else None,
        "sources": list(config.sources) if config else [],
        "dated": stored.dated,
        "now": format_time(now_in_ticks(), dated=True),
        "chosen": _chosen(config),
        **_STOPPED_DAEMON,
        **(live or {}),
        "jobs": jobs,
        "n_held": len(held),
        "n_skipped": len(skipped),
        "n_levels": stored.n_levels,
        "held": held[:_MOST_LISTED],
        "skipped": skipped[:_MOST_LISTED],
        "levels": levels,
    }


def stored_alerts_status(state: State, config: Config) -> dict[str, Status]:
    """What can be said of each alert with no daemon. It may read every event."""
    from farpam.service.alerts.doubts import stored_doubts

    with Reader(state) as reader:
        doubts = stored_doubts(config, reader)
        firing = {name: each.n_alerts for name, each in raised.firing_by_sender(reader).items()}
    return {
        name: {"kind": alert.kind, "firing": firing.get(name, 0), "warnings": doubts[name]}
        for name, alert in sorted(config.alerts.items())
    }


def answers_job(info: SnapshotInfo, job: Job) -> bool:
    """Whether the snapshot was mined under the job's present options."""
    return _decisive_options(info.stored_options) == _decisive_options(job.mining.stored())


def _chosen(config: Config | None) -> Status:
    """The options that the daemon chose and that are in use, by source and by job."""
    if config is None:
        return {"sources": {}, "jobs": {}}
    jobs = {name: job.chosen for name, job in config.jobs.items() if job.chosen}
    return {"sources": config.chosen_for_sources, "jobs": jobs}


def _describe_snapshot(info: SnapshotInfo) -> Status:
    """As `farpam snapshots` lists it, with its age in seconds."""
    age = max(0.0, time.time() - info.created)
    return snapshot_row(info) | {"age": round(age, 3)}


def _decisive_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that decide the result, and not only how it is found."""
    ignored = {*ResourceOptions.specs(), "engine"}
    return {name: value for name, value in options.items() if name not in ignored}


def _jobs_status(
    state: State, config: Config | None, position: int, live_jobs: Mapping[str, Status]
) -> dict[str, Status]:
    """By job. Without a configuration, the jobs are those that have snapshots."""
    jobs: Mapping[str, Job | None] = config.jobs if config else dict.fromkeys(state.jobs() or [DEFAULT_JOB])
    return {
        name: {
            **_snapshot_status(state, name, job, position),
            **live_jobs.get(name, _STOPPED_JOB),
            "options": job.mining.non_default() if job else {},
        }
        for name, job in jobs.items()
    }


def _snapshot_status(state: State, name: str, job: Job | None, position: int) -> Status:
    """A job's newest snapshot, and whether it is of the store at this position."""
    try:
        info, warning = _verified(SnapshotKey.find(state, name))
    except NoSnapshotError:
        return {"snapshot": None, "up_to_date": position == 0, "warning": None}
    except StateError as error:
        return {"snapshot": None, "up_to_date": False, "warning": str(error)}
    return {
        "snapshot": _describe_snapshot(info),
        "up_to_date": info.position == position and (job is None or answers_job(info, job)),
        "warning": warning,
    }


@lru_cache(maxsize=64)
def _verified(key: SnapshotKey) -> tuple[SnapshotInfo, str | None]:
    """The newest sound snapshot, and any warning. That takes loading it whole, so it is done only once."""
    snapshot = Snapshots(key.state, key.job).load()
    return snapshot.info, snapshot.warning
