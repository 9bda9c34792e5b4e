"""Takes back what sources gave, so that their files can be imported anew under other options."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from farpam_core.errors import InputError, OptionError
from farpam_core.messages import Message
from farpam_storage.inbox.parsing import readable_batches
from farpam_storage.inbox.tailer import FileTailer
from farpam_storage.inbox.tracked import InboxEntry, TrackedFile, paths_of
from farpam_storage.sources import Source
from farpam_storage.store.files import sources, tails

#: What becomes of events that cannot be imported again: the reimport is refused, or they are kept or dropped.
Missing = Literal["refuse", "keep", "drop"]


@dataclass(frozen=True)
class ReimportSummary:
    n_files: int
    n_events_before: int
    n_events_after: int


class Reimport:
    """In one transaction: call `clear_sources`, import the whole inbox, and call `finish`.

    Both raise InputError to refuse, and the transaction must then be rolled back.
    """

    def __init__(self, tailer: FileTailer, names: Sequence[str], missing: Missing) -> None:
        self._tailer = tailer
        self._store = tailer.store
        self._registry = tailer.registry
        self._writer = tailer.writer
        self._missing = missing
        self._source_ids = _chosen_sources(tailer, names)
        present = self._registry.present_files(self._source_ids)
        self._n_files = len(paths_of(present))
        self._n_events_before = self._store.n_events()
        #: For the files that have given anything, by entry.
        self._n_rejected_before = {
            entry: self._writer.n_rejected(file) for entry, file in present.items() if file.has_given
        }

    def clear_sources(self) -> None:
        """Takes back what the sources gave, and makes their files new to the importer."""
        for source_id in sorted(self._source_ids):
            self._clear(sources.with_id(self._store, source_id))

    def finish(self) -> ReimportSummary:
        """Checks that the new import has lost nothing that it was not allowed to."""
        if self._missing != "drop":
            for entry, n_rejected_before in self._n_rejected_before.items():
                loss = self._loss_in(entry, n_rejected_before)
                if loss:
                    assert entry.path is not None
                    remedy = "mend the options, or give `drop_missing`. Nothing was changed"
                    raise InputError("{path!r} {loss}", remedy, path=PurePath(entry.path), loss=loss)
        return ReimportSummary(self._n_files, self._n_events_before, self._store.n_events())

    def _clear(self, stored: sources.SourceRow) -> None:
        registry = self._registry
        present = registry.present_files({stored.id})
        own_files = [file for file in registry.files.values() if file.source_id == stored.id]
        gone = [file for file in own_files if registry.is_gone(file)]
        for file in present.values():
            self._writer.withdraw_tail(file.id)
            self._writer.drop_rejects(file)

        keeps_data = self._withdraw_rows(stored, present, gone)

        for file in present.values():
            registry.detach(file)
        written_over = {file.replaces for file in present.values()}
        for file in [*present.values(), *gone]:
            if self._missing == "drop" or (file.id in written_over and not keeps_data):
                self._writer.drop_rejects(file)
            registry.remove_file(file)
        configured = {source.name: source.stored_options for source in self._tailer.inbox.sources}
        sources.reset(
            self._store, stored.id, configured.get(stored.name, stored.options), keeps_data=keeps_data
        )

    def _withdraw_rows(
        self, stored: sources.SourceRow, present: dict[InboxEntry, TrackedFile], gone: list[TrackedFile]
    ) -> bool:
        """Takes back the source's events and readings. Returns whether those of missing files were kept.

        To learn whether there are any, it takes back what the present files give, and sees what is left.
        """
        may_have_missing = stored.has_untracked or any(file.has_given for file in gone)
        if may_have_missing and self._missing != "drop":
            self._withdraw_rows_of(paths_of(present), stored)
            if self._has_rows(stored.id):
                if self._missing == "keep":
                    return True
                raise InputError(
                    "some of what source {name!r} gave came from files that have left the inbox or were "
                    "written over",
                    "put them back, or give `keep_missing` or `drop_missing`. Nothing was changed",
                    name=stored.name,
                )
        for file_id in tails.files_of_source(self._store, stored.id):
            self._writer.withdraw_tail(file_id)
        self._store.withdraw_all(stored.id)
        return False

    def _withdraw_rows_of(self, paths: list[str], stored: sources.SourceRow) -> None:
        """Takes back what these files give under the options that they were imported with."""
        store = self._store
        old = Source.from_stored(stored.name, stored.options)
        for path in paths:
            for batch in readable_batches(store, self._tailer.inbox, path, old):
                store.table.withdraw(batch.events, stored.id)
                if batch.readings:
                    store.apply(store.readings.withdraw(stored.id, batch.readings))

    def _has_rows(self, source_id: int) -> bool:
        store = self._store
        if tails.have_items(store, source_id):
            return True
        return bool(store.table.n_given(source_id) or store.readings.has_given(source_id))

    def _loss_in(self, entry: InboxEntry, n_rejected_before: int) -> Message | None:
        """What the new import of a file lacks, as the end of a sentence that starts with its name."""
        file = self._registry.file_at(entry)
        if entry.is_held_or_skipped or (file is None and entry.status != "copy"):
            return Message("cannot be read again ({reason})", reason=entry.reason or Message("it is gone"))
        if file is None:
            return None
        n_more = self._writer.n_rejected(file) - n_rejected_before
        if n_more > 0:
            return Message("has {n:,} more rows that cannot be read with the new options", n=n_more)
        return None


def _chosen_sources(tailer: FileTailer, names: Sequence[str]) -> set[int]:
    """The ids of the stored sources to import anew: those named, else those that have changed, else all."""
    configured = {source.name: source for source in tailer.inbox.sources}
    all_stored = sources.all_sources(tailer.store)
    known_names = {*configured, *(stored.name for stored in all_stored)}
    for name in names:
        if name not in known_names:
            choices = Message.verbatim(", ".join(configured))
            raise OptionError(
                "there is no source {name!r}", "choose from {choices}", name=name, choices=choices
            )

    named = set()
    changed = set()
    in_use = set()
    for stored in all_stored:
        if stored.name in names:
            named.add(stored.id)
        for successor in _successors(tailer, stored):
            in_use.add(stored.id)
            if successor.name in names:
                named.add(stored.id)
            if successor.name != stored.name or successor.stored_options != stored.options:
                changed.add(stored.id)
    if names:
        return named
    return changed or in_use


def _successors(tailer: FileTailer, stored: sources.SourceRow) -> list[Source]:
    """The configured sources that have the stored one's name, or that go on with any of its files."""
    names = {stored.name}
    for entry in tailer.registry.present_files({stored.id}):
        if entry.source:
            names.add(entry.source.name)
    return [source for source in tailer.inbox.sources if source.name in names]
