"""Feeds the plant's log to the daemon day by day, and shows what its snapshots hold."""

import os
import sys
import time
import webbrowser
from threading import Thread
from typing import Any, NamedTuple

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from farpam.cli.demo import plant, sensors
from farpam.cli.demo.plant import GARBLED, N_DAYS, N_PUMPS, Cascade, daily_logs, present_log
from farpam.cli.demo.workspace import DemoWorkspace
from farpam.query.explain import headline
from farpam.query.selection import Selection, SelectOptions, select_patterns
from farpam_core.pattern_text import pattern_text

CASCADES = (*plant.CASCADES, sensors.CASCADE)
#: The ranking knows nothing of what was planted. A cascade is found once it is whole among these rows.
_RANKING = SelectOptions(sort="surprise", limit=8)
#: Before this many days, chance alone makes patterns frequent.
_FIRST_DAYS = 3
#: The share of the demo's time that the history takes.
_SHARE_FOR_HISTORY = 0.7
#: The history ends this many seconds ago, which is too long ago to raise an alert.
_HISTORY_ENDS = 900
_DAYS_BETWEEN_GARBLED = 25
#: The configuration sets this many alerts, and the present sets each off once.
_N_ALERTS = 2
_PLANTED = {cascade.alarms for cascade in CASCADES}


class _ShownPattern(NamedTuple):
    alarms: tuple[Any, ...]  #: as `Pattern.events` gives them
    n_records: int
    n_expected: float


class DemoDisplay:
    """Plays the plant's log into a workspace, and prints to the console."""

    def __init__(self, workspace: DemoWorkspace, console: Console) -> None:
        self._workspace = workspace
        self._console = console
        self._snapshot_id: int | None = None
        self._answer: Selection | None = None  #: the ranking of that snapshot
        self._announced: set[Cascade] = set()

    def introduce(self, *, open_browser: bool) -> None:
        self._console.print(
            f"A simulated station of {N_PUMPS} pumps writes {N_DAYS} days of alarms to a file, and the "
            f"readings of {sensors.N_SENSED_PUMPS} pumps to another. The farpam daemon follows both. "
            f"{len(CASCADES)} fault cascades are hidden in them: one begins only halfway, and one shows only "
            "in the readings. The daemon is told nothing about them, and is given no thresholds.\n"
        )
        url = (
            f"{self._workspace.wait_for_dashboard()}&patterns"  # the overview is of now, and this is history
        )
        self._console.print(f"The dashboard, while this runs: {url}\n", soft_wrap=True)
        # Without a desktop, webbrowser would start a text browser over this very terminal.
        has_desktop = sys.platform == "darwin" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
        if open_browser and has_desktop and self._console.is_terminal:
            Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    def play(self, seconds: float, seed: int) -> None:
        """Takes about so many seconds, or longer if the daemon needs it."""
        ends_at = time.monotonic() + seconds
        self._play_history(seconds * _SHARE_FOR_HISTORY, seed)
        self._play_present()
        with self._console.status("The dashboard stays up for a few more seconds."):
            _sleep_until(ends_at)

    def found(self) -> list[Cascade]:
        """The planted cascades that are in the latest ranking."""
        shown = {pattern.alarms for pattern in self._significant_patterns()}
        return [cascade for cascade in CASCADES if cascade.alarms in shown]

    def _play_history(self, seconds: float, seed: int) -> None:
        now = int(time.time())
        days = zip(daily_logs(now - _HISTORY_ENDS, seed), sensors.daily_readings(now, seed), strict=True)
        started = time.monotonic()
        with Live(console=self._console, auto_refresh=False, transient=True) as live:
            for day, (alarms, readings) in enumerate(days, start=1):
                self._workspace.append_alarms(alarms)
                self._workspace.append_readings(readings)
                if day % _DAYS_BETWEEN_GARBLED == 0:
                    self._workspace.append_alarms(GARBLED)
                if day >= _FIRST_DAYS:
                    _sleep_until(started + seconds * day / N_DAYS)
                    self._rank_new_snapshot(day)
                    live.update(Group(_progress_bar(day), self._ranking_table()), refresh=True)
            self._workspace.wait_until_mined()
            self._rank_new_snapshot(N_DAYS)
        self._console.print(self._ranking_table())

    def _play_present(self) -> None:
        workspace = self._workspace
        self._console.print("\nThe log reaches the present, and the two alerts that are set go off:")
        workspace.append_alarms(present_log(int(time.time())))
        workspace.wait_until_mined()
        workspace.wait_for(lambda: len(workspace.alerts()) >= _N_ALERTS, "raise both alerts")
        for alert in workspace.alerts():
            self._console.print(f"Alert {alert['alert']}: {alert['message']}", style="yellow")
        self._console.print()

    def _rank_new_snapshot(self, day: int) -> None:
        """If there is one. Announces the cascades that are found for the first time."""
        self._workspace.check_daemon()
        info = self._workspace.snapshots.latest_info()
        if info is None or info.id == self._snapshot_id:
            return
        snapshot = self._workspace.snapshots.load()
        self._snapshot_id = snapshot.info.id
        self._answer = select_patterns(snapshot.result, _RANKING)
        for cascade in self.found():
            if cascade not in self._announced:
                self._announced.add(cascade)
                found = Text(pattern_text(cascade.alarms), "bold green")
                self._console.print(Text.assemble(f"Day {day:2}: found ", found))

    def _significant_patterns(self) -> list[_ShownPattern]:
        if self._answer is None:
            return []
        columns = self._answer.columns
        return [
            _ShownPattern(pattern.events, pattern.count, float(columns["expected"][row]))
            for row, pattern in enumerate(self._answer.page)
            if columns["significant"][row]
        ]

    def _ranking_table(self) -> Group:
        if self._answer is None:
            return Group()
        numbers = [Column(name, justify="right") for name in ("count", "expected")]
        table = Table(*numbers, "the most surprising patterns", box=None, pad_edge=False)
        for pattern in self._significant_patterns():
            text = pattern_text(pattern.alarms)
            style = "green"
            if pattern.alarms not in _PLANTED:
                text += " (not planted)"
                style = "dim"
            table.add_row(f"{pattern.n_records:,}", f"{pattern.n_expected:,.1f}", text, style=style)
        return Group("", table, "", headline(self._answer.whole))


def _progress_bar(day: int) -> Table:
    row = Table.grid(padding=(0, 2))
    row.add_row(f"Day {day:2} of {N_DAYS}", ProgressBar(total=N_DAYS, completed=day, width=40))
    return row


def _sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))
