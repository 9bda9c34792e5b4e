"""The import of one file while it is under way, and what the importer has learned from failures."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from farpam_core.messages import Message
from farpam_storage.formats.inputs.pieces import FilePiece
from farpam_storage.inbox.content import OpenFile
from farpam_storage.inbox.crash_log import CrashLog
from farpam_storage.inbox.crash_probe import CrashProbe
from farpam_storage.inbox.tracked import InboxEntry, TrackedFile
from farpam_storage.sources import Source


@dataclass(eq=False)
class FileImport:
    """An open file that is being imported, up to the size that it had when it was opened."""

    path: str
    entry: InboxEntry
    source: Source
    content: OpenFile
    file: TrackedFile
    pieces: Iterator[FilePiece]
    probe: CrashProbe | None = None  #: if there is one, no piece is parsed here until it has survived

    def close(self) -> None:
        if self.probe:
            self.probe.close()
        self.content.close()


@dataclass
class FailureHistory:
    """What failures have shown. Unlike the rest of the importer's state, it outlives a rollback.

    Rows of several files are usually stored together, so a failure does not say whose rows caused it.
    To *isolate* a file is to store its rows alone, under a savepoint, which does.
    """

    crashes: CrashLog
    isolates_all: bool = False
    isolated_paths: set[str] = field(default_factory=set)  #: those whose rows have failed before
    #: By source, why its options are refused. All its files are held with this reason.
    refused_sources: dict[str, Message] = field(default_factory=dict)

    def isolates(self, path: str) -> bool:
        return self.isolates_all or path in self.isolated_paths
