"""`match = "a -> b"`: an alert whenever an event completes the pattern. Imports nothing heavy."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from farpam.jobs import Job
from farpam.service.alerts.alert import Alert
from farpam_core.messages import Message
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import RecordOptions
from farpam_core.options.resolve import resolve
from farpam_core.pattern_text import WrittenPattern
from farpam_core.times import TICK_LIMIT, Duration

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext
    from farpam.service.alerts.names import SeenNames

#: The options of a job that could make a match go unnoticed.
_NOT_INHERITED = ("horizon", "min_events", "include", "exclude")


class GraceOptions(Options):
    """For the kinds that can be raised by an event that has not come."""

    grace: Duration | None = option(
        Duration.parse,
        "DURATION",
        "How long to wait for an overdue event that may be on its way. Default: 10s.",
    )


class PatternAlertOptions(GraceOptions):
    """The options of a table with `match`, whether or not its pattern has a '!'."""

    match: WrittenPattern = option(
        WrittenPattern.parse, "PATTERN", "Alert when this completes; for 'a -> !b', when b is overdue."
    )


class PatternAlert(Alert[PatternAlertOptions]):
    """What a match shares with an absence, which has the same key."""

    key = "match"
    own_group = PatternAlertOptions
    fields: ClassVar[dict[str, Any]] = {"pattern": ""}

    @classmethod
    def resolve_record_options(
        cls, own: PatternAlertOptions, given: Mapping[str, Any], job: Job
    ) -> RecordOptions:
        of_job = job.inherited(RecordOptions)
        inherited = {name: value for name, value in of_job.items() if name not in _NOT_INHERITED}
        forced = {"ties": "together"} if own.match.has_sets else {}
        return resolve(RecordOptions, job=inherited, table=given, pattern=forced).options

    @property
    def watched(self) -> list[str]:
        return [str(self.own.match)]

    @property
    def stored_options(self) -> dict[str, Any]:
        stored = super().stored_options
        if self.own.grace is not None:
            stored["grace"] = str(self.own.grace)
        return stored

    @property
    def n_gaps(self) -> int:
        """How many gaps of an occurrence `max_gap` limits."""
        return len(self.own.match.steps) - 1

    @property
    def time_limit(self) -> int | None:
        """The window, or all the gaps at their longest if that is less."""
        by_window = super().time_limit
        max_gap = self.record_options.max_gap
        if max_gap is None or self.record_options.clock != "time":
            return by_window
        by_gaps = min(self.n_gaps * max_gap.ticks, TICK_LIMIT)
        return by_gaps if by_window is None else min(by_window, by_gaps)

    def obstacles(self) -> Iterator[Message]:
        yield from super().obstacles()
        options = self.record_options
        n_gaps = len(self.own.match.steps) - 1
        least_gap = options.min_gap.ticks if options.min_gap else int(options.ties != "any")
        if options.max_gap is not None and n_gaps and least_gap > options.max_gap.ticks:
            yield Message("its steps cannot be as close as `max_gap`")
        elif options.window is not None and n_gaps * least_gap > options.window.ticks:
            yield Message("its steps cannot fit in the `window`")

    def doubts(self, names: "SeenNames") -> Iterator[Message]:
        yield from super().doubts(names)
        pattern = self.own.match
        yield from names.about_labels([*pattern.labels, *pattern.absent_labels], self.record_options)

    def warnings(self, table: Mapping[str, Any]) -> Iterator[Message]:
        from farpam.query.option_warnings import CUT_RECORDS, warnings_about_match

        yield from super().warnings(table)
        yield from warnings_about_match(self.own.match, table)
        for name in CUT_RECORDS:
            if name in table and self.time_limit is not None:
                yield Message(
                    "`{name}` is not used: with a `window` or `max_gap`, an alert looks across records.",
                    name=name,
                )


class MatchAlert(PatternAlert):
    kind = "match"

    @classmethod
    def accepts(cls, value: WrittenPattern) -> bool:
        return value.absent is None

    def warnings(self, table: Mapping[str, Any]) -> Iterator[Message]:
        yield from super().warnings(table)
        if "grace" in table and not self.own.match.between:
            yield Message("`grace` is not used: only a pattern with '!' waits for an overdue event.")

    def monitor(self, context: "MonitorContext") -> "Monitor":
        from farpam.service.alerts.monitors.match import MatchMonitor

        return MatchMonitor(self, context, self.own.match, self.own.grace)


KIND = MatchAlert
