"""How long to wait before trying again."""

#: More doublings than this reach any longest pause, and too many would overflow.
_MOST_DOUBLINGS = 32


def pause_after(n_failures: int, first: float, longest: float) -> float:
    """Seconds: none without a failure, `first` after one, and twice as many after each further one."""
    if n_failures == 0:
        return 0.0
    return min(first * 2.0 ** min(n_failures - 1, _MOST_DOUBLINGS), longest)
