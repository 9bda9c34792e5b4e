"""How many cores and how much memory this process may use."""

import math
import os
import resource
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
#: systemd's MemoryMax and MemoryHigh, and the limit of cgroups v1. Above `memory.high` a process crawls.
_MEMORY_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")

#: The share of the allowed memory that a search may take. The rest is for the events and the result.
DEFAULT_MEMORY_SHARE = 0.5
_memory_share = DEFAULT_MEMORY_SHARE


def memory_budget() -> int:
    """The bytes that a search may take when `max_memory` is not given."""
    return int(allowed_memory() * _memory_share)


def set_memory_share(share: float) -> None:
    """Sets this process's share of the allowed memory, as one of several workers."""
    global _memory_share
    _memory_share = share


@cache
def allowed_cores() -> int:
    """The cores that this process may use. OpenMP itself knows nothing of a container's quota."""
    limits = [_visible_cores()]
    for group in _cgroups("cpu"):
        version_1 = _read(group / "cpu.cfs_quota_us") + _read(group / "cpu.cfs_period_us")
        version_2 = _read(group / "cpu.max")
        for words in (version_1.split(), version_2.split()):
            if words and words[0].isdecimal():  # no quota is "-1" or "max"
                quota, period = map(int, words)
                limits.append(math.ceil(quota / period))
    return min(limits)


@cache
def allowed_memory() -> int:
    """Bytes: the least of the machine's memory, a container's or service's limits, and `ulimit -v`."""
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limits = [machine]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    for group in _cgroups("memory"):
        for name in _MEMORY_LIMITS:
            limit = _read(group / name).strip()
            if limit.isdecimal():  # no limit is "max", or in version 1 a huge number
                limits.append(int(limit))
    return min(limit for limit in limits if limit > 0)


def _visible_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of those above it, in version 1 and version 2.

    A container may have its own group mounted as the root, and then only the topmost folder exists.
    """
    for line in _read(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            root = _CGROUP_ROOT
        elif controller in controllers.split(","):
            root = _CGROUP_ROOT / controller
        else:
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            yield root / folder


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
