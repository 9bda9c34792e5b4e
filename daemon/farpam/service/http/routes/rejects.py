"""Pages of rejects."""

from dataclasses import dataclass

from farpam.service.http.backend import Backend
from farpam.service.http.replies import Document
from farpam.service.http.request import Ask, OrderOptions, PageOptions, Route
from farpam_core.options.declare import flag
from farpam_storage.store import rejects as stored_rejects
from farpam_storage.store.reader import Reader


@dataclass(frozen=True, kw_only=True)
class RejectOptions(OrderOptions):
    past: bool = flag("List instead those of files that were removed or revised since.")


async def rejects(backend: Backend, ask: Ask) -> Document:
    """The rows that could not be imported, and why.

    `matching` counts those that can be listed, and `rejected` also those whose text was not kept. `past`
    counts those of files that were removed or revised since.
    """
    page, options = ask.pager(), ask.parse(RejectOptions)

    def look(reader: Reader) -> Document:
        with reader.consistent():
            listed = stored_rejects.listed(reader, page.limit, options.newest, page.offset, options.past)
            fields = page.head(stored_rejects.n_listed(reader, options.past)) | {
                "rejected": stored_rejects.count(reader),
                "past": stored_rejects.count(reader, is_past=True),
                "rejects": [reject.row() for reject in listed],
            }
        return Document.of(fields)

    return await backend.look_up(look)


REJECTS = Route("/v1/rejects", rejects, (RejectOptions, PageOptions))
