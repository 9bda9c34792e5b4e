"""A bar of progress on a terminal, for runs that take long enough to wonder about."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

    from farpam_core.runtime.limits import SearchProgress

#: A run that is shorter shows no bar, and does not pay for importing Rich.
_QUIET_SECONDS = 0.5


@contextmanager
def progress_bar() -> Iterator[Callable[["SearchProgress"], None] | None]:
    """Gives the function that a search reports to: None unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    started = time.monotonic()
    bar = None

    def report(state: "SearchProgress") -> None:
        nonlocal bar
        seconds = time.monotonic() - started
        if seconds < _QUIET_SECONDS:
            return
        if bar is None:
            bar = shown.enter_context(_new_bar())
        text = f"{state.share_done:4.0%}  {state.n_patterns:,} patterns  {seconds:.0f} s"
        bar.update(bar.task_ids[0], completed=state.share_done, description=text, refresh=True)

    with ExitStack() as shown:
        yield report


def _new_bar() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    bar = Progress(
        "Mining",
        BarColumn(bar_width=24),
        "{task.description}",
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", total=1)
    return bar
