"""Starting the daemon's worker processes, and how they share the memory that the daemon is allowed."""

from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Literal

from farpam.service.logs import start_logging
from farpam_core.runtime.worker import Worker

Work = Literal["mining", "questions", "learning"]

#: The share of the memory for the searches of each kind of work, unless `max_memory` is given. The last
#: eighth is for the daemon itself.
_MEMORY_SHARES: dict[Work, float] = {"mining": 1 / 2, "questions": 1 / 4, "learning": 1 / 8}


def start_worker(serve: Callable[[Connection], None], work: Work, n_workers: int = 1) -> Worker:
    """Starts one of the `n_workers` that do this kind of work. It writes to the daemon's redacted log."""
    return Worker(serve, start_logging=start_logging, memory_share=_MEMORY_SHARES[work] / n_workers)
