"""`farpam demo`."""

import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from farpam.cli.options import subcommand
from farpam.table.text import shell_word
from farpam_core.errors import FarpamError, OptionError

_MOST_SECONDS = 24 * 60 * 60


@subcommand
@click.option(
    "--seconds",
    type=click.FloatRange(0, _MOST_SECONDS),
    default=30,
    metavar="N",
    help="How long the plant runs. Default: 30.",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=1, metavar="N", help="Another seed gives other alarms."
)
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Work in this new folder and keep it, to try other commands on it.",
)
@click.option("--no-browser", is_flag=True, help="Only print the link to the dashboard.")
def command(seconds: float, seed: int, keep: Path | None, no_browser: bool) -> None:
    """See the daemon find the faults in a simulated plant.

    It runs the real daemon in a scratch folder, and ends by itself.

    \b
    farpam demo --seconds 10 --keep plant
    """
    from tempfile import TemporaryDirectory

    from rich.console import Console

    from farpam.cli.demo.display import CASCADES, DemoDisplay
    from farpam.cli.demo.workspace import running_workspace

    if keep is not None and keep.exists() and any(keep.iterdir()):
        raise OptionError("`keep` needs a new folder, and {folder!r} is not empty", folder=keep)
    console = Console(markup=False, highlight=False, emoji=False)
    with ExitStack() as stack:
        # Being told to stop must stop the daemon too.
        earlier_handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        stack.callback(signal.signal, signal.SIGTERM, earlier_handler)
        folder = keep or Path(stack.enter_context(TemporaryDirectory(prefix="farpam-demo-")))
        workspace = stack.enter_context(running_workspace(folder))
        display = DemoDisplay(workspace, console)
        display.introduce(open_browser=not no_browser)
        display.play(seconds, seed)
    n_found = len(display.found())
    console.print(f"Found {n_found} of the {len(CASCADES)} planted cascades.\n", style="bold")
    if keep is None:
        console.print(
            "Next: `farpam mine FILE` on your own events, or `farpam demo --keep DIR` to explore these."
        )
    else:
        state = shell_word(str(keep / "state"))
        console.print(f"Next: farpam patterns --state {state} --sort surprise", soft_wrap=True)
    if n_found < len(CASCADES):
        raise FarpamError("not every planted cascade was found")
