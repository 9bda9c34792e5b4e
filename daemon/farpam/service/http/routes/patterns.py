"""Questions that snapshots answer."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from farpam.questions.diff import between_snapshots
from farpam.questions.explain import advice, headline
from farpam.questions.query import QueryOptions, query
from farpam.service.http.backend import Backend
from farpam.service.http.query_worker import Question
from farpam.service.http.replies import JSON, Document, check_size
from farpam.service.http.request import Ask, JobOptions, PageOptions, Pager, Route
from farpam.table.patterns import pattern_chunks
from farpam_core.data.result import Result
from farpam_core.data.tree import JOINED
from farpam_core.options.analysis import DiffOptions, SinceOptions
from farpam_core.options.declare import Options, option
from farpam_core.options.values import choice, whole
from farpam_core.times import TICKS, format_time
from farpam_storage.snapshot_cache import Edition
from farpam_storage.snapshots import Snapshots

_MEDIA_TYPES = {"json": JSON, "jsonl": "application/jsonl", "csv": "text/csv", "spmf": "text/plain"}
#: The daemon itself answers a query whose passes over the snapshot add up to this many bytes: eight passes
#: over a million patterns. A step of a filter is one pass, and a ranking or a comparison is worth many.
_QUICK_BYTES = 128 << 20
_PASSES_TO_RANK = 256


@dataclass(frozen=True, kw_only=True)
class SnapshotOptions(Options):
    snapshot: int | None = option(whole(0, 10**17), "ID", "An earlier snapshot, not the latest.")


@dataclass(frozen=True, kw_only=True)
class FormatOptions(Options):
    format: str = option(choice(*_MEDIA_TYPES), "|".join(_MEDIA_TYPES), "Default: json.", default="json")


async def patterns(backend: Backend, ask: Ask) -> Document:
    """The patterns of the latest snapshot, or of an earlier one.

    The link to the next page names the snapshot, so that paging is not upset by a newer one.
    """
    pager = ask.pager()
    options = replace(ask.parse(QueryOptions), limit=pager.limit)
    edition = Edition.find(backend.state, backend.job(ask).name, ask.parse(SnapshotOptions).snapshot)
    question = partial(_patterns, edition, options, pager, ask.parse(FormatOptions).format)
    n_passes = _n_steps(options) + _PASSES_TO_RANK * (options.sort == "surprise")
    return await _answer(backend, question, edition, pager, n_passes)


async def diff(backend: Backend, ask: Ask) -> Document:
    """What appeared, vanished, rose and fell between two snapshots, the greatest change first."""
    which, pager = ask.parse(SinceOptions), ask.pager()
    filters = replace(ask.parse(QueryOptions), limit=None, offset=0)
    edition = Edition.find(backend.state, backend.job(ask).name, which.snapshot)
    question = partial(_diff, edition, which, ask.parse(DiffOptions), filters, pager)
    return await _answer(backend, question, edition, pager, 2 * _n_steps(filters) + _PASSES_TO_RANK)


def _n_steps(options: QueryOptions) -> int:
    chains = (*options.contains, *options.without, options.starts_with, options.ends_with)
    return sum(chain.count("->") + 1 for chain in chains if chain is not None)


async def _answer(
    backend: Backend, question: Question, edition: Edition, pager: Pager, n_passes: int
) -> Document:
    if n_passes * edition.n_bytes > _QUICK_BYTES:
        work_out = partial(backend.snapshot_analyst.ask, question, backend.query_timeout)
    else:
        work_out = partial(backend.queries.run, question)
    return await backend.answers.get((edition, pager), work_out)


def _patterns(edition: Edition, options: QueryOptions, pager: Pager, format: str) -> Document:
    snapshot = edition.load()
    info, answer = snapshot.info, query(snapshot.result, options)
    check_size(_label_bytes(answer.page))
    next_page = pager.next_page(answer.n_matching, snapshot=info.id)
    about = {
        "snapshot": info.id,
        "job": info.job,
        "created": format_time(int(info.created) * TICKS, dated=True),
        "dated": info.dated,
        "warning": snapshot.warning,
        "headline": headline(snapshot.result),
        "advice": advice(answer),
        "next": next_page,
    }
    headers = {"Farpam-Snapshot": str(info.id)}
    if next_page:
        headers["Link"] = f'<{next_page}>; rel="next"'
    # CSV, JSON Lines and SPMF have no head in which to say these.
    if info.cutback:
        headers["Farpam-Cutback"] = info.cutback
    if snapshot.warning:
        headers["Farpam-Warning"] = "a newer snapshot is damaged"
    return Document(b"".join(pattern_chunks(answer, format, about)), _MEDIA_TYPES[format], headers)


def _label_bytes(page: Result) -> int:
    """About how much the labels take once they are spelled out. A label can be as long as a line."""
    sizes = np.fromiter(map(len, page.tree.labels), np.int64)
    return int(sizes[page.tree.spell(page.nodes)[1] & ~JOINED].sum())


def _diff(
    edition: Edition, which: SinceOptions, options: DiffOptions, filters: QueryOptions, pager: Pager
) -> Document:
    changes = between_snapshots(Snapshots(edition.state, edition.job), which, options, filters)
    before, after = (head["snapshot"] for head in changes.heads)
    return pager.page_of(changes, since=before, snapshot=after)


DIFF = Route(
    "/v1/diff",
    diff,
    (JobOptions, SinceOptions, DiffOptions, QueryOptions, PageOptions),
    without=("sort", "unfold"),
)
PATTERNS = Route(
    "/v1/patterns",
    patterns,
    (JobOptions, SnapshotOptions, QueryOptions, PageOptions, FormatOptions),
    gives=tuple(_MEDIA_TYPES.values()),
)
