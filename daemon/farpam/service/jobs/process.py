"""What a job's worker runs. It only reads the store, and writes its own snapshots and checkpoint.

The daemon sends an `Assignment`, and then asks for one round of mining at a time. The worker answers each
with `RoundDone` or `RoundFailed`.
"""

from dataclasses import dataclass
from multiprocessing.connection import Connection

from farpam.jobs import Job
from farpam.service.problems import cause_of
from farpam_core.errors import FarpamError, LimitError, OptionError
from farpam_core.messages import Message
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.state import State

#: What the daemon sends to ask for a round.
MINE_NOW = "mine"


@dataclass(frozen=True)
class Assignment:
    state: State
    job: Job


@dataclass(frozen=True)
class RoundDone:
    snapshot: SnapshotInfo
    is_new: bool  #: False if the newest snapshot was up to date, and did not even have to be confirmed


@dataclass(frozen=True)
class RoundFailed:
    cause: Message
    is_worth_retrying: bool  #: whether the same data might be mined at another try


def serve(channel: Connection) -> None:
    """Mines a round whenever it is asked to, until the daemon closes the channel."""
    # The daemon imports this module too, and has no use for the miner.
    from farpam.service.jobs.publisher import SnapshotPublisher

    assignment: Assignment = channel.recv()
    publisher = SnapshotPublisher(assignment.state, assignment.job)
    while channel.recv() == MINE_NOW:
        try:
            snapshot, is_new = publisher.publish()
        except (OptionError, LimitError) as error:
            channel.send(RoundFailed(cause_of(error), is_worth_retrying=False))
        except (FarpamError, OSError, MemoryError) as error:
            channel.send(RoundFailed(cause_of(error), is_worth_retrying=True))
        else:
            channel.send(RoundDone(snapshot, is_new))
            publisher.keep_checkpoint()
