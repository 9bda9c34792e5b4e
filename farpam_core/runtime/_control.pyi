from enum import IntEnum

BORDER_PER_PATTERN: int
IS_CHECKED: bool

class Reason(IntEnum):
    RUNNING = 0
    INTERRUPTED = 1
    OUT_OF_TIME = 2
    OUT_OF_MEMORY = 3
    TOO_MANY_PATTERNS = 4
    TOO_MANY_STATES = 5
    TOO_LONG = 6
    TOO_MANY_LANES = 7

class Stopped(Exception): ...

class Control:
    def __init__(self, n_threads: int, max_bytes: int, max_patterns: int) -> None: ...
    def stop(self, reason: Reason) -> None: ...
    @property
    def n_threads(self) -> int: ...
    @property
    def reason(self) -> Reason: ...
    @property
    def n_patterns(self) -> int: ...
    @property
    def share_done(self) -> float: ...

def cpu_has_avx2() -> bool: ...
def cpu_has_avx512() -> bool: ...
