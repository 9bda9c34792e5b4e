"""Answers a question that has come over HTTP. This runs on a thread of the daemon, or in a worker."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from farpam.questions import load_question
from farpam.service.http.daemon_inputs import DaemonInputs
from farpam.service.http.replies import JSON, Document, check_size
from farpam.table.table import Table
from farpam.table.writer import chunks_of
from farpam_core.messages import Message

MEDIA_TYPES = {
    "json": JSON,
    "jsonl": "application/jsonl",
    "csv": "text/csv",
    "spmf": "text/plain",
    "html": "text/html",
}


@dataclass(frozen=True)
class HttpQuestion:
    """One request, with all that it takes to answer it in another process."""

    name: str
    values: Mapping[str, Any]  #: of the question's options, typed
    format: str
    inputs: DaemonInputs
    path: str  #: of the route
    pairs: tuple[tuple[str, str], ...]  #: the query string, as names and values

    def answer(self) -> Document:
        """What the command writes, with what it says on standard error as `notes`."""
        question = load_question(self.name)
        request = question.request(self.inputs, self.values, format=self.format)

        def run() -> tuple[Table, list[Message]]:
            return question.run(request), self.inputs.warnings

        # `given` has neither the paging nor the format, so all the pages of an answer share one run.
        key = (self.name, frozenset(request.given.items()), self.inputs.job_name, self.inputs.key)
        table, warnings = self.inputs.remember(key, run)
        if self.format == "html":
            assert question.to_html is not None
            return Document(question.to_html(table).encode(), MEDIA_TYPES[self.format])
        page = table.page(request.page.offset, request.page.limit)
        notes = [*table.notes(), *(f"Warning: {sentence}" for sentence in warnings)]
        head = {**page.head(), "next": self._link_after(page), "notes": notes}
        body = bytearray()
        for chunk in chunks_of(page, self.format, head, lambda n_more: check_size(len(body) + n_more)):
            body.extend(chunk)
        return Document(bytes(body), MEDIA_TYPES[self.format], _headers(head))

    def _link_after(self, page: Table) -> str | None:
        if not len(page) or page.page_rows.stop >= page.n_rows:
            return None
        changed = page.pinned | {"offset": page.page_rows.stop}
        kept = [(name, value) for name, value in self.pairs if name not in changed]
        return f"{self.path}?{urlencode([*kept, *changed.items()])}"


def _headers(head: Mapping[str, Any]) -> dict[str, str]:
    """The main fields of the head as headers, since formats other than JSON have no head.

    None of them may quote a label or an entity: a header cannot hold every character.
    """
    headers = {}
    if head["next"]:
        headers["Link"] = f'<{head["next"]}>; rel="next"'
    if "snapshot" in head:
        headers["Farpam-Snapshot"] = str(head["snapshot"])
    if head.get("cutback"):
        headers["Farpam-Cutback"] = head["cutback"]
    if head.get("warning"):
        headers["Farpam-Warning"] = "a newer snapshot is damaged"
    return headers
