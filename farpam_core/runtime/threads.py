"""Work that Python shares among threads, for libraries that release the interpreter while they compute."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
T = TypeVar("T")


def in_threads(work: Callable[[Item], T], items: Sequence[Item], n_threads: int) -> list[T]:
    """What `work` gives for each item, in order. After an error or Ctrl-C, no further item is begun."""
    if n_threads == 1 or len(items) <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(n_threads, "farpam-work") as threads:
        return list(threads.map(work, items))
