"""Questions of the stored events. They run in an analyst's process, which keeps what they cache."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from farpam.questions.forecast import Listing, find_matches, find_predictions, find_rules, learn
from farpam.questions.match import Matches
from farpam.questions.option_warnings import doubts_about, warnings_about, warnings_about_match
from farpam.service.http.mirror import Mirror
from farpam.service.http.replies import Document
from farpam.service.http.request import Pager
from farpam_core.analysis.predict.model import Model
from farpam_core.analysis.trend import support_over_time
from farpam_core.data.events import Events
from farpam_core.options.mining import RecordOptions
from farpam_core.options.onsets import MatchOptions
from farpam_core.options.prediction import PredictOptions, RuleOptions
from farpam_core.pattern_text import WrittenPattern
from farpam_core.times import Duration

#: A model that took longer than this to learn serves later events too, for some multiple of that time.
_SLOW_LEARNING, _REUSE_FACTOR = 1.0, 20


@dataclass(frozen=True)
class Stored:
    """A job's events as they are now. While it stays equal, so do the answers."""

    state: Path
    job: str
    horizon: Duration | None
    position: int
    minute: int  #: events that were in the future come into the horizon as time passes

    def events(self) -> Events:
        if self not in _events:
            _events.clear()  # first, so that two copies are never held
            _matches.cache_clear()
            _rules.cache_clear()
            _events[self] = _mirror.events(self.state, self.job, self.horizon)
        return _events[self]


_mirror = Mirror()
_events: dict[Stored, Events] = {}
_models: dict[PredictOptions, tuple[Model, Stored, float]] = {}


def match(
    stored: Stored, options: MatchOptions, pager: Pager, pattern: WrittenPattern, newest: bool
) -> Document:
    matches = _matches(stored, options, pattern)
    if newest:
        proof = matches.proof
        order = proof.records.events.midpoints[proof.rows[:, 0]].argsort(kind="stable")[::-1]
        matches = replace(matches, proof=replace(proof, found=proof.found[order], rows=proof.rows[order]))
    warnings = [*_warnings(stored, options, pager), *warnings_about_match(pattern, dict(pager.pairs))]
    return pager.page_of(matches, warnings)


def trend(stored: Stored, options: MatchOptions, pattern: WrittenPattern, most_bins: int) -> Document:
    matches = _matches(stored, options, pattern)
    return Document.of(matches.about() | support_over_time(matches.records, matches.found, most_bins))


def rules(stored: Stored, options: RuleOptions, pager: Pager) -> Document:
    return pager.page_of(_rules(stored, options), _warnings(stored, options, pager))


def predict(stored: Stored, options: PredictOptions, pager: Pager, entity: str | None) -> Document:
    predictions = find_predictions(stored.events(), options, entity, model=_model(stored, options))
    return pager.page_of(predictions, _warnings(stored, options, pager))


def _warnings(stored: Stored, options: RecordOptions, pager: Pager) -> Iterator[str]:
    """Of options that do nothing, as the command line gives them."""
    if len(events := stored.events()):
        yield from doubts_about(options, events)
    yield from warnings_about(options, dict(pager.pairs), is_stored=True)


@lru_cache(maxsize=1)
def _matches(stored: Stored, options: MatchOptions, pattern: WrittenPattern) -> Matches:
    return find_matches(stored.events(), pattern, options)


@lru_cache(maxsize=2)
def _rules(stored: Stored, options: RuleOptions) -> Listing:
    return find_rules(stored.events(), options)


def _model(stored: Stored, options: PredictOptions) -> Model:
    started = time.monotonic()
    if options in _models:
        model, learned_on, expiry = _models[options]
        if learned_on == stored or started < expiry:
            return model
    model = learn(stored.events(), options)
    seconds = time.monotonic() - started
    _models.clear()
    _models[options] = model, stored, started + _REUSE_FACTOR * seconds * (seconds > _SLOW_LEARNING)
    return model
