"""The route of each question, made from its declaration."""

import time
from dataclasses import replace
from functools import partial

from farpam.query.pattern_table import PATTERN_FORMATS
from farpam.query.question import Question
from farpam.query.request import PageOptions
from farpam.service.http import limits
from farpam.service.http.answering import MEDIA_TYPES, HttpQuestion
from farpam.service.http.backend import Backend
from farpam.service.http.daemon_inputs import DaemonInputs, StoreVersion
from farpam.service.http.replies import Document
from farpam.service.http.request import Route, RouteRequest
from farpam_core.options.declare import Options, Spec, option
from farpam_core.options.mining import ResourceOptions
from farpam_core.options.values import choice, text, whole
from farpam_storage.snapshot_cache import SnapshotKey
from farpam_storage.store.reader import Reader

#: The daemon itself answers a question whose passes over the snapshot add up to this many bytes: eight passes
#: over a million patterns. Others go to a worker.
_QUICK_BYTES = 128 << 20
#: An answer that goes by the clock is kept for at most so long.
_CLOCK_SECONDS = 10


class _JobOptions(Options):
    job: str | None = option(text, "NAME", "The job, if the configuration has several.")


#: Over HTTP, `limit` has a default and a ceiling.
_LIMIT = Spec(
    whole(0, limits.MOST_PAGE_ROWS),
    f"At most this many rows, up to {limits.MOST_PAGE_ROWS:,}. Default: {limits.PAGE_ROWS}.",
    metavar="N",
    repeats=False,
)


def route_of(question: Question) -> Route:
    formats = [name for name in question.formats if name in MEDIA_TYPES]
    if question.to_html:
        formats.append("html")
    parameters = {} if question.of == "store" else dict(_JobOptions.specs())
    for name, spec in question.specs.items():
        if name not in ResourceOptions.specs():  # what a question may cost is for the configuration to say
            parameters[question.parameter_names.get(name, name)] = spec
    if question.is_paged:
        parameters["limit"] = _LIMIT
    parameters["format"] = Spec(choice(*formats), "Default: json.", "|".join(formats), repeats=False)

    async def handler(backend: Backend, request: RouteRequest) -> Document:
        asked = _parse(question, parameters, backend, request)
        if question.of == "events":
            return await _ask_of_events(backend, asked, question)
        if question.of == "snapshots":
            return await _ask_of_snapshots(backend, asked, question)
        return await backend.look_up(partial(_ask_of_store, asked))

    handler.__name__ = question.name
    handler.__doc__ = question.help
    return Route(
        f"/v1/{question.name}",
        handler,
        parameters,
        required=() if question.argument is None else (question.argument,),
        gives=tuple(MEDIA_TYPES[name] for name in formats),
    )


def _parse(
    question: Question, parameters: dict[str, Spec], backend: Backend, request: RouteRequest
) -> HttpQuestion:
    """Checks the parameters, and turns them into the question's options, a format and a job."""
    # Patterns are quickly written, and a list of them must be of one moment, so it may come whole.
    if question.formats == PATTERN_FORMATS and request.given.get("format") == "csv":
        parameters = parameters | {"limit": PageOptions.specs()["limit"]}
    values = question.typed(request.given, parameters)
    for name, parameter in question.parameter_names.items():
        if parameter in values:
            values[name] = values.pop(parameter)
    if question.is_paged:
        values.setdefault("limit", limits.PAGE_ROWS)
    format = values.pop("format", "json")
    config = backend.daemon.config
    source_names = list(config.sources)
    if question.of != "store":  # it may go to a worker, which needs only the jobs and the state folder
        config = replace(config, sources={}, alerts={}, document={})
    inputs = DaemonInputs(config, values.pop("job", None), source_names)
    if question.of == "events":  # the job's limits hold even where its other options do not, as for `mine`
        values |= inputs.job_or_first().inherited(ResourceOptions)
    return HttpQuestion(question.name, values, format, inputs, request.path, request.pairs)


async def _ask_of_events(backend: Backend, asked: HttpQuestion, question: Question) -> Document:
    def counts(reader: Reader) -> tuple[int, int, int]:
        return reader.position(), reader.n_events(), reader.n_readings() if question.uses_readings else 0

    position, n_events, n_readings = await backend.look_up(counts)
    has_horizon = "horizon" in asked.values or any(job.mining.horizon for job in asked.inputs.jobs.values())
    minute = int(time.time() // 60) if has_horizon else 0
    asked.inputs.version = StoreVersion(position, n_events, minute)
    asked.inputs.readings_and_clock = n_readings, time.time() // _CLOCK_SECONDS if question.uses_clock else 0
    compute = partial(backend.event_worker.ask, asked.answer, backend.query_timeout)
    return await backend.answers.get((asked.path, asked.pairs, asked.inputs.key), compute)


async def _ask_of_snapshots(backend: Backend, asked: HttpQuestion, question: Question) -> Document:
    if question.n_passes is None:
        # It is not about one snapshot, so no key would do: old snapshots are deleted after a new one appears.
        return await backend.queries.run(asked.answer)
    snapshot_key = SnapshotKey.find(backend.state, asked.inputs.job().name, asked.values.get("snapshot"))
    if question.n_passes(asked.values) * snapshot_key.n_bytes > _QUICK_BYTES:
        compute = partial(backend.snapshot_worker.ask, asked.answer, backend.query_timeout)
    else:
        compute = partial(backend.queries.run, asked.answer)
    return await backend.answers.get((asked.path, asked.pairs, snapshot_key), compute)


def _ask_of_store(asked: HttpQuestion, reader: Reader) -> Document:
    asked.inputs.store_reader = reader
    return asked.answer()
