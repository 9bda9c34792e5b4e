"""Questions that the stored events answer. Options that are not given are the job's."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from farpam.questions.forecast import options_for
from farpam.questions.inputs import Inputs
from farpam.service.http import studies
from farpam.service.http.backend import Backend
from farpam.service.http.replies import Document
from farpam.service.http.request import Ask, JobOptions, OrderOptions, PageOptions, Route
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import RecordOptions
from farpam_core.options.onsets import MatchOptions
from farpam_core.options.prediction import PredictOptions, RuleOptions
from farpam_core.options.values import text, whole
from farpam_core.pattern_text import WrittenPattern


@dataclass(frozen=True, kw_only=True)
class PatternOptions(Options):
    pattern: WrittenPattern | None = option(
        WrittenPattern.parse, "PATTERN", "A pattern like 'a -> b -> c', or 'a -> !b' for b not following."
    )


@dataclass(frozen=True, kw_only=True)
class BinOptions(Options):
    bins: int = option(whole(2, 1000), "N", "At most this many bins. Default: 100.", default=100)


@dataclass(frozen=True, kw_only=True)
class EntityOptions(Options):
    entity: str | None = option(text, "NAME", "The entity to predict for. Default: each.")


async def match(backend: Backend, ask: Ask) -> Document:
    """The records that contain a pattern, frequent or not, each with one witness."""
    pattern, newest = ask.parse(PatternOptions).pattern, ask.parse(OrderOptions).newest
    return await _study(backend, ask, studies.match, MatchOptions, ask.pager(), pattern, newest)


async def trend(backend: Backend, ask: Ask) -> Document:
    """A pattern's support over time, by when the records start."""
    pattern, most_bins = ask.parse(PatternOptions).pattern, ask.parse(BinOptions).bins
    return await _study(backend, ask, studies.trend, MatchOptions, pattern, most_bins)


async def rules(backend: Backend, ask: Ask) -> Document:
    """What follows what, with confidence, lift and typical lead time."""
    return await _study(backend, ask, studies.rules, RuleOptions, ask.pager())


async def predict(backend: Backend, ask: Ask) -> Document:
    """What is likely within the window after each entity's latest events."""
    entity = ask.parse(EntityOptions).entity
    return await _study(backend, ask, studies.predict, PredictOptions, ask.pager(), entity)


async def _study(
    backend: Backend, ask: Ask, study: Callable[..., Document], declared: type[RecordOptions], *more: object
) -> Document:
    folder, job = backend.state.folder, backend.job(ask).name
    options, position = await backend.look_up(
        lambda reader: (
            options_for(Inputs(state=folder, job=job), declared, ask.given(declared)),
            reader.position(),
        )
    )
    minute = int(time.time() // 60) if options.horizon else 0
    stored = studies.Stored(folder, job, options.horizon, position, minute)
    question = partial(study, stored, options, *more)
    work_out = partial(backend.event_analyst.ask, question, backend.query_timeout)
    return await backend.answers.get((study, *question.args), work_out)


MATCH = Route(
    "/v1/match", match, (PatternOptions, JobOptions, MatchOptions, OrderOptions, PageOptions), ("pattern",)
)
TREND = Route("/v1/trend", trend, (PatternOptions, JobOptions, MatchOptions, BinOptions), ("pattern",))
RULES = Route("/v1/rules", rules, (JobOptions, RuleOptions, PageOptions))
PREDICT = Route(
    "/v1/predict", predict, (EntityOptions, JobOptions, PredictOptions, PageOptions), without=("learn_share",)
)
