"""A line of progress on a terminal, for runs that take long enough to wonder about."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from farpam_core.runtime.limits import Progress

_QUIET_SECONDS = 0.5
_BAR_WIDTH = 24
_ERASE_LINE = "\r\x1b[K"


@contextmanager
def progress() -> Iterator[Callable[["Progress"], None] | None]:
    """Gives the `progress` argument of `mine`: None unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    started = time.monotonic()

    def report(state: "Progress") -> None:
        if (seconds := time.monotonic() - started) >= _QUIET_SECONDS:
            bar = ("#" * round(state.share_done * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")
            line = f"Mining [{bar}] {state.share_done:4.0%}  {state.n_patterns:,} patterns  {seconds:.0f} s"
            click.echo(_ERASE_LINE + line, nl=False, err=True)

    try:
        yield report
    finally:
        click.echo(_ERASE_LINE, nl=False, err=True)
