"""The `[alerts.NAME]` tables of the configuration. Imports nothing heavy."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options, option, split_options
from farpam_core.options.mining import RecordOptions
from farpam_core.options.prediction import LearningOptions, PredictOptions
from farpam_core.options.resolve import resolve
from farpam_core.options.values import positive_duration, share, text, whole
from farpam_core.pattern_text import WrittenPattern
from farpam_core.times import TICK_LIMIT, Duration, parse_instant

if TYPE_CHECKING:
    from farpam.jobs import Job

#: The options that only one kind of alert has.
_OWN = {"match": ("grace",), "predict": ("probability",), "support": ("rises", "falls")}
#: What a job says of its records that would make a match go unnoticed.
_NOT_INHERITED = ("horizon", "min_events", "include", "exclude")


def _url(value: Any) -> str:
    """A message never quotes it: the address of a webhook is often its password."""
    try:
        url = urlsplit(written := text(value))
        is_sound = (
            url.scheme in ("http", "https") and url.hostname and url.hostname.encode("idna") and url.port != 0
        )
    except ValueError:
        is_sound = False
    if not is_sound or not re.fullmatch(r"[!-~]+", written):
        raise OptionError("must be an address that starts with http:// or https://, without spaces")
    if url.username is not None:
        raise OptionError("cannot hold a user's name: give headers = { Authorization = ... }")
    return written


def _header(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z0-9_-]+=[ -~]*", value):
        raise OptionError("must be a table of names and plain ASCII values, such as { Authorization = ... }")
    return value


@dataclass(frozen=True, kw_only=True)
class AlertOptions(Options):
    """What to watch for, and whom to tell."""

    match: WrittenPattern | None = option(
        WrittenPattern.parse, "PATTERN", "Alert when this completes; for 'a -> !b', when b is overdue."
    )
    predict: tuple[str, ...] = option(
        text, "GLOB", "Alert when one of these labels becomes likely.", repeats=True
    )
    support: WrittenPattern | None = option(
        WrittenPattern.parse, "PATTERN", "Alert when the support of this pattern rises or falls."
    )
    probability: Decimal | None = option(share, "SHARE", "How likely, for `predict`. Default: 0.5.")
    rises: Decimal | None = option(share, "SHARE", "For `support`: by this share of the records, or more.")
    falls: Decimal | None = option(share, "SHARE", "For `support`: by this share of the records, or more.")
    grace: Duration | None = option(
        Duration.parse,
        "DURATION",
        "How long to wait for an overdue event that may be on its way. Default: 10s.",
    )
    max_age: Duration | None = option(
        positive_duration, "DURATION", "An event that is older when it arrives is history. Default: 1d."
    )
    job: str | None = option(text, "NAME", "The job whose options and snapshots it goes by.")
    webhook: str | None = option(_url, "URL", "Where to post each alert, as JSON.")
    headers: tuple[str, ...] = option(_header, "NAME=VALUE", "Further headers for the webhook.", repeats=True)
    timeout: Duration | None = option(positive_duration, "DURATION", "Most time for one post. Default: 10s.")

    def __post_init__(self) -> None:
        kinds = [kind for kind in _OWN if getattr(self, kind)]
        if len(kinds) != 1:
            raise OptionError("give one of `match`, `predict` and `support`")
        for kind, names in _OWN.items():
            for name in names:
                if getattr(self, name) is not None and kind not in kinds:
                    raise OptionError(f"`{name}` needs `{kind}`")
        if self.support and not (self.rises or self.falls):
            raise OptionError("`support` needs `rises` or `falls`, such as 0.1 for a tenth of the records")
        if self.support and self.support.absent is not None:
            raise OptionError("`support` is of a pattern in the snapshots, and those have no '!'")
        if (self.headers or self.timeout) and not self.webhook:
            raise OptionError("`headers` and `timeout` need `webhook`")


@dataclass(frozen=True, kw_only=True)
class AlertFilters(Options):
    """Which of the raised alerts to list."""

    name: str | None = option(text, "NAME", "Only those of this [alerts.NAME].")
    entity: str | None = option(text, "NAME", "Only those about this entity.")
    after: int = option(whole(0, 2**62), "N", "Only those whose seq is above this.", default=0)


@dataclass(frozen=True)
class Alert:
    name: str
    options: AlertOptions
    job: str
    rules: RecordOptions  #: `PredictOptions` for a prediction, and the job's own for a support

    @property
    def kind(self) -> str:
        if self.options.match:
            return "match" if self.options.match.absent is None else "absence"
        return "prediction" if self.options.predict else "support"

    @property
    def subject(self) -> list[str]:
        """What is watched for, as it is stored. While it stays the same, this is the same alert."""
        pattern = self.options.match or self.options.support
        return [self.kind, str(pattern)] if pattern else [self.kind, *self.options.predict]

    @property
    def stored_rules(self) -> dict[str, Any]:
        """The options that decide whether and when it is raised."""
        grace = {"grace": str(self.options.grace)} if self.options.grace else {}
        return stored_rules(self.rules) | grace

    @property
    def horizon(self) -> Duration | None:
        """How far back a pattern's events may lie. A prediction's horizon is only for learning."""
        return self.rules.horizon if self.options.match else None

    @property
    def time_limit(self) -> int | None:
        """The most ticks from the first step of an occurrence to its last, if the options say."""
        rules, pattern = self.rules, self.options.match
        if rules.clock != "time":
            return None
        limits = [rules.window.ticks] if rules.window else []
        if pattern and rules.max_gap:
            n_gaps = len(pattern.steps) - 1 if pattern.absent is None else len(pattern.steps)
            limits.append(min(n_gaps * rules.max_gap.ticks, TICK_LIMIT))
        return min(limits, default=None)

    @property
    def record_options(self) -> RecordOptions:
        return self.rules

    def warnings(self, table: Mapping[str, Any]) -> Iterator[Message]:
        """A sentence for each option that does nothing in `table`, which this alert was parsed from."""
        from farpam.questions.option_warnings import CUT_RECORDS, warnings_about, warnings_about_match

        yield from map(Message.verbatim, warnings_about(self.rules, table, is_stored=True))
        if self.options.match:
            yield from map(Message.verbatim, warnings_about_match(self.options.match, table))
        for name in CUT_RECORDS:
            if name in table and self.options.match and self.time_limit is not None:
                yield Message(
                    "`{name}` is not used: with a `window` or `max_gap`, an alert looks across records.",
                    name=name,
                )
        if self.kind == "match" and "grace" in table:
            yield Message("`grace` is not used: only a pattern with '!' waits for an overdue event.")
        if self.kind == "prediction" and "then" in table:
            yield Message("`then` is not used: `predict` names the labels.")


def stored_rules(options: RecordOptions) -> dict[str, Any]:
    """The options that say what the records are and when one contains a pattern, but not at what cost."""
    names = RecordOptions.specs().keys() - {"threads", "max_memory"}
    return {name: value for name, value in options.stored().items() if name in names}


def parse_alert(name: str, table: Mapping[str, Any], job: "Job") -> Alert:
    """`job` is the one that the table goes by."""
    own, given = split_options(table, AlertOptions, LearningOptions if "predict" in table else RecordOptions)
    options = AlertOptions.parse(own)
    inherited = job.inherited(RecordOptions)
    if options.support:
        if given:
            raise OptionError(f"`support` goes by the snapshots of its job, so `{min(given)}` belongs there")
        if options.support.has_sets and job.mining.ties != "together":
            raise OptionError("`support`: a step with several labels needs ties=together in its job")
        return Alert(name, options, job.name, RecordOptions.from_stored(stored_rules(job.mining)))
    if options.match:
        kept = {name: value for name, value in inherited.items() if name not in _NOT_INHERITED}
        forced = {"ties": "together"} if options.match.has_sets else {}
        rules = resolve(RecordOptions, job=kept, table=RecordOptions.typed(given), pattern=forced).options
    else:
        wanted = {"then": options.predict, "min_probability": options.probability or "0.5"}
        rules = resolve(PredictOptions, job=inherited, table=PredictOptions.typed(given | wanted)).options
    alert = Alert(name, options, job.name, rules)
    _check_times(alert)
    return alert


def _check_times(alert: Alert) -> None:
    rules = alert.rules
    if alert.kind == "prediction" and rules.window is None:
        raise OptionError("`predict` needs a `window`, to say how far to look ahead")
    if alert.kind == "absence" and (rules.clock != "time" or (rules.window or rules.max_gap) is None):
        raise OptionError("a pattern with '!' needs a `window` of time, to say when the label is overdue")
    durations = {"window": rules.window, "max_gap": rules.max_gap} if rules.clock == "time" else {}
    durations |= {"grace": alert.options.grace, "max_age": alert.options.max_age, "period": rules.period}
    kinds = {each.has_unit: name for name, each in durations.items() if each and each.ticks}
    if len(kinds) > 1:
        raise OptionError(
            f"`{kinds[True]}` has a unit and `{kinds[False]}` has none: give both one, or neither"
        )
    if rules.origin is not None and rules.period:
        parse_instant(rules.origin, rules.period.has_unit, rules.timezone or "UTC", "origin")
