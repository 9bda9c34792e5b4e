"""Keeps a runner for each job of the configuration."""

from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from typing import Any

from farpam.jobs import Job
from farpam.service.jobs.runner import JobRunner
from farpam.service.problems import Problem
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.state import State


class JobSupervisor:
    """For the writer's thread, but any thread may call `status` and `problems`."""

    def __init__(self, state: State, on_published: Callable[[SnapshotInfo], None]) -> None:
        self._state = state
        self._on_published = on_published
        self._runners: dict[str, JobRunner] = {}  #: replaced whole, since other threads iterate over it

    def configure(self, jobs: Mapping[str, Job]) -> None:
        """Goes on with these jobs. One that is unchanged keeps its worker."""
        kept = {}
        for name, runner in self._runners.items():
            if runner.job == jobs.get(name):
                kept[name] = runner
            else:
                runner.stop()
        self._runners = {
            name: kept.get(name) or JobRunner(self._state, job, len(jobs), self._on_published)
            for name, job in jobs.items()
        }

    def want(self, position: int) -> None:
        """Tells every job that the store has come this far."""
        for runner in self._runners.values():
            runner.want(position)

    def advance(self) -> float:
        """Does what is due. Returns when more will be, unless a worker reports or the store changes first."""
        return min(runner.advance() for runner in self._runners.values())

    def channels(self) -> list[Connection]:
        """What to wait on for the workers' reports."""
        return [runner.worker.channel for runner in self._runners.values() if runner.worker]

    @property
    def have_all_reported(self) -> bool:
        """Whether every job has a snapshot or has failed."""
        return all(runner.snapshot or runner.problem.text for runner in self._runners.values())

    def snapshots(self) -> dict[str, SnapshotInfo]:
        """The newest of each job that has done a round."""
        return {name: runner.snapshot for name, runner in self._runners.items() if runner.snapshot}

    def status(self) -> dict[str, dict[str, Any]]:
        return {name: runner.status() for name, runner in self._runners.items()}

    def problems(self) -> list[Problem]:
        return [runner.problem for runner in self._runners.values()]

    def finish(self) -> None:
        """Waits for the workers to end by themselves."""
        for runner in self._runners.values():
            runner.finish()

    def stop(self) -> None:
        """Ends the workers at once. The next `advance` starts them again."""
        for runner in self._runners.values():
            runner.stop()
