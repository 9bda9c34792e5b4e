"""The Python calls. Each takes what `farpam.mine` does: data or `state`, `config`, `job`, and options."""

from collections.abc import Mapping
from typing import Any, TypeVar

from farpam.api import inputs_of
from farpam.questions.inputs import Inputs
from farpam.questions.match import Matches, find_matches
from farpam.questions.option_warnings import warn, warnings_about_match
from farpam.questions.predict import Predictions, Scores, find_predictions, run_backtest
from farpam.questions.rules import Rules, find_rules
from farpam_core.data.events import Events
from farpam_core.options.mining import RecordOptions
from farpam_core.options.onsets import MatchOptions
from farpam_core.options.prediction import PredictOptions, RuleOptions
from farpam_core.options.resolve import overlay
from farpam_core.pattern_text import WrittenPattern

SomeOptions = TypeVar("SomeOptions", bound=RecordOptions)


def match(pattern: Any, data: Any = None, **options: Any) -> Matches:
    """The records that contain a pattern, frequent or not, each with one witness. Their number is its count.

    `pattern` is text such as `"a -> b & c"`, or the `events` of a mined pattern. `"a -> !b"` gives the
    records in which some `a` had no `b` after it in time.

    >>> events = {"entity": ["x", "x", "y"], "event": ["a", "b", "a"], "time": [1, 2, 1]}
    >>> [row["entity"] for row in match("a -> b", events)]
    ['x']
    """
    written = WrittenPattern.parse(pattern)
    for sentence in warnings_about_match(written, options):
        warn(sentence)
    events, wanted = _asked(MatchOptions, data, options)
    return find_matches(events, written, wanted)


def rules(data: Any = None, **options: Any) -> Rules:
    """What follows what: "after a then b, c", with count, confidence, lift and typical lead time."""
    return find_rules(*_asked(RuleOptions, data, options))


def predict(data: Any = None, of: str | None = None, **options: Any) -> Predictions:
    """What is likely within the window after the latest events of the entity `of`, or of each entity."""
    if options.get("learn_share") is not None:
        warn("`learn_share` is not used: it says what `backtest` learns on.")
    return find_predictions(*_asked(PredictOptions, data, options), None if of is None else str(of))


def backtest(data: Any = None, **options: Any) -> Scores:
    """How well `predict` does on later events when it learns on earlier ones, beside two simpler methods."""
    return run_backtest(*_asked(PredictOptions, data, options))


def options_for(inputs: Inputs, declared: type[SomeOptions], given: Mapping[str, Any]) -> SomeOptions:
    """The options given, over those of the job that say what the records are. Its threshold is not taken."""
    takes_onsets = issubclass(declared, MatchOptions) and not given.get("then")
    inherited = inputs.inherited(MatchOptions if takes_onsets else RecordOptions)
    if {"before", "after"} & {*inherited, *given}:
        inherited.setdefault("ties", "strict")
        if declared is RuleOptions:
            inherited.pop("window", None)
    return declared.parse(overlay(inherited, given))


def _asked(declared: type[SomeOptions], data: Any, options: dict[str, Any]) -> tuple[Events, SomeOptions]:
    inputs, (given,) = inputs_of(data, options, declared)
    wanted = options_for(inputs, declared, given)
    return inputs.events_for(wanted), wanted
