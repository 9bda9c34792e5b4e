"""Feeds the plant's log to the daemon day by day, and shows what its snapshots hold."""

import os
import sys
import time
import webbrowser
from threading import Thread
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from farpam.cli.demo.plant import CASCADES, GARBLED, N_DAYS, N_PUMPS, Cascade, daily_logs, present_log
from farpam.cli.demo.site import Site
from farpam.questions.explain import headline
from farpam.questions.query import Answer, QueryOptions, query
from farpam_core.pattern_text import pattern_text

#: The ranking knows nothing of what was planted. A cascade is found once it is whole among these rows.
RANKING = QueryOptions(sort="surprise", limit=8)
#: Before this many days, chance alone makes patterns frequent.
_FIRST_DAYS = 3
_SHARE_FOR_HISTORY = 0.7
_HISTORY_ENDS = 900  # seconds ago: too long ago to raise an alert
_DAYS_BETWEEN_GARBLED = 25
_PLANTED = {cascade.alarms for cascade in CASCADES}


class Show:
    def __init__(self, site: Site, console: Console) -> None:
        self.site = site
        self.console = console
        self.answer: Answer | None = None
        self.snapshot_id: int | None = None
        self.announced: set[Cascade] = set()
        self.n_events = 0  #: written so far

    def introduce(self, browser: bool) -> None:
        self.console.print(
            f"A simulated station of {N_PUMPS} pumps writes {N_DAYS} days of alarms to a file, and the "
            f"farpam daemon follows it. {len(CASCADES)} fault cascades are hidden among the routine alarms, "
            "and one begins only halfway. The daemon is told nothing about them.\n"
        )
        url = self.site.dashboard()
        self.console.print(f"The dashboard, while this runs: {url}\n", soft_wrap=True)
        # Without a desktop, webbrowser would start a text browser over this very terminal.
        has_desktop = sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
        if browser and has_desktop and self.console.is_terminal:
            Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    def play(self, seconds: float, seed: int) -> None:
        ends = time.monotonic() + seconds
        self._tell_history(seconds * _SHARE_FOR_HISTORY, seed)
        self._tell_present(ends)

    def _tell_history(self, seconds: float, seed: int) -> None:
        logs = daily_logs(int(time.time()) - _HISTORY_ENDS, seed)
        started = time.monotonic()
        with Live(console=self.console, auto_refresh=False, transient=True) as live:
            for day, lines in enumerate(logs, 1):
                self.site.log(lines + GARBLED * (day % _DAYS_BETWEEN_GARBLED == 0))
                if day >= _FIRST_DAYS:
                    time.sleep(max(0, started + seconds * day / N_DAYS - time.monotonic()))
                    self._look(day)
                    live.update(Group(_calendar(day), self._table()), refresh=True)
            self.n_events = sum(len(set(lines.splitlines())) for lines in logs)
            self.site.wait_for_events(self.n_events)
            self._look(N_DAYS)
        self.console.print(self._table())

    def _tell_present(self, ends: float) -> None:
        self.console.print("\nThe log reaches the present, and the two alerts that are set go off:")
        lines = present_log(int(time.time()))
        self.site.log(lines)
        self.site.wait_for_events(self.n_events + len(lines.splitlines()))
        self.site.wait_for(lambda: len(self.site.alerts()) >= 2, "raise both alerts")
        for alert in self.site.alerts():
            self.console.print(f"Alert {alert['alert']}: {alert['message']}", style="yellow")
        self.console.print()
        with self.console.status("The dashboard stays up for a few more seconds."):
            time.sleep(max(0, ends - time.monotonic()))

    def found(self) -> list[Cascade]:
        shown = {row["pattern"] for row in self._rows()}
        return [cascade for cascade in CASCADES if cascade.alarms in shown]

    def _rows(self) -> list[dict[str, Any]]:
        return [row for row in self.answer.rows() if row["significant"]] if self.answer else []

    def _look(self, day: int) -> None:
        self.site.check()
        info = self.site.snapshots.latest_info()
        if info is None or info.id == self.snapshot_id:
            return
        snapshot = self.site.snapshots.load()
        self.snapshot_id, self.answer = snapshot.info.id, query(snapshot.result, RANKING)
        for cascade in self.found():
            if cascade not in self.announced:
                self.announced.add(cascade)
                found = Text(pattern_text(cascade.alarms), "bold green")
                self.console.print(Text.assemble(f"Day {day:2}: found ", found))

    def _table(self) -> Group:
        if self.answer is None:
            return Group()
        counts = (Column(name, justify="right") for name in ("count", "expected"))
        table = Table(*counts, "the most surprising patterns", box=None, pad_edge=False)
        for row in self._rows():
            style, mark = ("green", "") if row["pattern"] in _PLANTED else ("dim", " (not planted)")
            numbers = (f"{row['count']:,}", f"{row['expected']:,.1f}")
            table.add_row(*numbers, pattern_text(row["pattern"]) + mark, style=style)
        return Group("", table, "", headline(self.answer.whole))


def _calendar(day: int) -> Table:
    row = Table.grid(padding=(0, 2))
    row.add_row(f"Day {day:2} of {N_DAYS}", ProgressBar(N_DAYS, day, width=40))
    return row
