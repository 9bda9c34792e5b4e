"""A job's mining process. It only reads the store, and writes its own snapshots and checkpoint.

The daemon sends an `Assignment` and then asks for one round at a time, which ends in `Done` or `Failed`.
"""

from dataclasses import dataclass
from multiprocessing.connection import Connection

from farpam.jobs import Job
from farpam.service.logs import cause_of
from farpam_core.errors import FarpamError, LimitError, OptionError
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.state import State


@dataclass(frozen=True)
class Assignment:
    state: State
    job: Job
    n_jobs: int  #: how many share the machine's memory


@dataclass(frozen=True)
class Done:
    snapshot: SnapshotInfo
    is_new: bool  #: False if the newest snapshot was up to date


@dataclass(frozen=True)
class Failed:
    cause: str
    may_pass: bool  #: whether the same data might be mined at another try


def serve(channel: Connection) -> None:
    from farpam.service.jobs.publisher import Follower

    assignment: Assignment = channel.recv()
    follower = Follower(assignment.state, assignment.job, assignment.n_jobs)
    while True:
        channel.recv()
        try:
            report: Done | Failed = Done(*follower.publish())
        except (FarpamError, OSError, MemoryError) as error:
            report = Failed(cause_of(error), may_pass=not isinstance(error, OptionError | LimitError))
        channel.send(report)
        if isinstance(report, Done):
            follower.keep_checkpoint()
