"""What happens when a source is to be read in another way than it was imported."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Literal

import numpy as np

from farpam_core.data.events import Events
from farpam_core.errors import InputError, OptionError
from farpam_core.signals.readings import Readings
from farpam_storage.formats.batch import Batch
from farpam_storage.inbox.content import Content
from farpam_storage.inbox.pieces import pieces_of
from farpam_storage.inbox.registry import Stream
from farpam_storage.sources import Source
from farpam_storage.state import StateError
from farpam_storage.store.rows import without
from farpam_storage.store.writer import posted

if TYPE_CHECKING:
    from farpam_storage.inbox.importer import Importer

Missing = Literal["refuse", "keep", "drop"]


@dataclass(frozen=True)
class Reimported:
    n_files: int
    n_events_before: int
    n_events_after: int


def reconcile(importer: "Importer", source: Source) -> list[str]:
    """Takes on a source's new name or options if they change nothing that was imported, as when a held file
    gets the option that it asked for. Returns the paths to read again.
    """
    store = importer.store
    _follow_renaming(importer, source)
    query = "SELECT id, reading, has_data FROM sources WHERE name = ? AND reading != ?"
    for number, reading, has_data in store.query(query, [source.name, source.reading]):
        present = _present(importer, {number})
        old = Source.from_reading(source.name, reading)
        if has_data and old.read.lifecycle != source.read.lifecycle:
            return []  # a file that has grown may now read alike, though its first rows did not
        givers = [path for path, stream in present.items() if stream.has_given]
        is_harmless = not has_data or source.only_settles(reading)
        if not is_harmless and not _reads_alike(importer, givers, old, source):
            return []
        store.query("UPDATE sources SET reading = ? WHERE id = ?", [source.reading, number])
        for stream in importer.follower.ledger.streams.values():
            if stream.source == number:
                stream.rewind()
                importer.follower.ledger.touch(stream)
        for stream in present.values():
            importer.follower.read_again(stream)
        return list(present)
    return []


def _follow_renaming(importer: "Importer", source: Source) -> None:
    names = dict(importer.store.query("SELECT name, id FROM sources"))
    if source.name in names:
        return
    for name in names.keys() - {each.name for each in importer.inbox.sources}:
        if {importer.inbox.source_of(path) for path in _present(importer, {names[name]})} == {source}:
            for new, old in ((source.name, name), (posted(source.name), posted(name))):
                importer.store.query("UPDATE OR IGNORE sources SET name = ? WHERE name = ?", [new, old])
            return


def _reads_alike(importer: "Importer", paths: list[str], old: Source, new: Source) -> bool:
    """Whether the old options give something of these files, and the new ones give all of that."""
    has_compared = False
    for path in paths:
        pairs = zip_longest(_batches(importer, path, old), _batches(importer, path, new), fillvalue=Batch())
        for before, after in pairs:
            if not _gives_all(before.events, after.events) or not _are_equal(before.readings, after.readings):
                return False
            has_compared |= bool(before.events or before.readings)
    return has_compared


def _gives_all(before: Events, after: Events) -> bool:
    return not before or (before.dated == after.dated and not without(before, after))


def _are_equal(one: Readings | None, other: Readings | None) -> bool:
    if one is None or other is None:
        return one is None
    texts = ((one.entity, other.entity), (one.signal, other.signal), (one.state, other.state))
    return (
        one.dated == other.dated
        and np.array_equal(one.time, other.time)
        and np.array_equal(one.value, other.value, equal_nan=True)
        and all((a and a.tolist()) == (b and b.tolist()) for a, b in texts)
    )


def _batches(importer: "Importer", path: str, source: Source) -> Iterator[Batch]:
    """As much of the file as can be read."""
    try:
        descriptor, stamp = importer.inbox.open(path)
        with closing(Content(descriptor, stamp.size)) as content:
            yield from (piece.batch for piece in pieces_of(importer.store, content, path, source))
    except StateError:
        raise
    except Exception:  # The import holds the file, and says why.
        return


def _present(importer: "Importer", numbers: set[int]) -> dict[str, Stream]:
    """The files in the inbox that were imported as these sources."""
    ledger = importer.follower.ledger
    return {
        place.path: stream
        for place in ledger.places.values()
        if (stream := ledger.stream_at(place)) and stream.source in numbers and place.path
    }


def reimport(importer: "Importer", names: Sequence[str], missing: Missing) -> Reimported:
    store = importer.store
    n_before = store.n_events()
    numbers = _chosen(importer, names)
    present = _present(importer, numbers)
    intake = importer.follower.intake
    n_rejects = {path: intake.n_rejected(stream) for path, stream in present.items() if stream.has_given}
    for number in sorted(numbers):
        _clear(importer, number, missing)
    importer.scan()
    while importer.has_work:
        importer.work()
    while store.settle():
        pass
    if missing != "drop":
        for path, n_old in n_rejects.items():
            _check_was_read(importer, path, n_old)
    return Reimported(len(present), n_before, store.n_events())


def _chosen(importer: "Importer", names: Sequence[str]) -> set[int]:
    sources = {source.name: source for source in importer.inbox.sources}
    stored = {
        name: (id, reading)
        for id, name, reading in importer.store.query("SELECT id, name, reading FROM sources")
    }
    if unknown := [name for name in names if name not in sources and name not in stored]:
        raise OptionError(f"there is no source {unknown[0]!r}: choose from {', '.join(sources)}")
    # Each stored source with the sources that its files belong to now.
    pairs = {(name, name) for name in stored if name in sources}
    for name, (number, _) in stored.items():
        now = map(importer.inbox.source_of, _present(importer, {number}))
        pairs |= {(name, source.name) for source in now if isinstance(source, Source)}
    if names:
        chosen = {old for old, new in pairs if new in names} | {name for name in names if name in stored}
    else:
        changed = {old for old, new in pairs if old != new or stored[old][1] != sources[new].reading}
        chosen = changed or {old for old, _ in pairs}
    return {stored[name][0] for name in chosen}


def _clear(importer: "Importer", number: int, missing: Missing) -> None:
    """Removes what a source gave, so that its files are new to the importer."""
    store, follower = importer.store, importer.follower
    ledger = follower.ledger
    query = "SELECT name, reading, has_untracked FROM sources WHERE id = ?"
    name, reading, has_untracked = store.query(query, [number])[0]
    present = _present(importer, {number})
    gone = [each for each in ledger.streams.values() if each.source == number and ledger.is_gone(each)]
    for stream in present.values():
        follower.intake.withdraw_tail(stream.id)
        follower.intake.drop_rejects(stream)
    is_keeping = False
    if missing != "drop" and (has_untracked or any(stream.has_given for stream in gone)):
        is_keeping = _withdraw_readable(importer, number, Source.from_reading(name, reading), present)
        if is_keeping and missing == "refuse":
            raise InputError(
                f"some of what source {name!r} gave came from files that have left the inbox or were written "
                "over: put them back, or give --keep-missing or --drop-missing. Nothing was changed"
            )
    if not is_keeping:
        for (stream_id,) in store.query("SELECT stream FROM tails WHERE source = ?", [number]):
            follower.intake.withdraw_tail(stream_id)
        store.withdraw_all(number)
    for stream in present.values():
        ledger.detach(stream)
    written_over = {stream.replaces for stream in present.values()}
    for stream in [*present.values(), *gone]:
        if missing == "drop" or (stream.id in written_over and not is_keeping):
            follower.intake.drop_rejects(stream)
        ledger.remove_stream(stream)
    now = next((source.reading for source in importer.inbox.sources if source.name == name), reading)
    store.query(
        """UPDATE sources SET reading = ?1, has_data = ?2, has_untracked = ?2,
        has_readings = has_readings AND ?2, n_duplicates = 0 WHERE id = ?3""",
        [now, is_keeping, number],
    )


def _withdraw_readable(importer: "Importer", number: int, old: Source, present: dict[str, Stream]) -> bool:
    """Takes back what the files in the inbox gave under the old options, and says if anything is left."""
    store = importer.store
    for path in present:
        for batch in _batches(importer, path, old):
            store.table.withdraw(batch.events, number)
            if batch.readings:
                store.apply(store.readings.withdraw(number, batch.readings))
    has_tails = store.query("SELECT 1 FROM tails WHERE source = ? AND n_items", [number])
    return bool(has_tails or store.table.n_given(number) or store.readings.has_given(number))


def _check_was_read(importer: "Importer", path: str, n_old_rejects: int) -> None:
    ledger = importer.follower.ledger
    place = ledger.place(path)
    stream = ledger.stream_at(place)
    if place.is_noticed or (stream is None and place.status != "copy"):
        problem = f"cannot be read again ({place.reason or 'it is gone'})"
    elif stream and (n_more := importer.follower.intake.n_rejected(stream) - n_old_rejects) > 0:
        problem = f"has {n_more:,} more rows that cannot be read with the new options"
    else:
        return
    raise InputError(f"{path!r} {problem}: mend the options, or give --drop-missing. Nothing was changed")
