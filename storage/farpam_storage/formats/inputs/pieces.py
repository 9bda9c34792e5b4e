"""Converts the parts of an input in turn, so that the result does not depend on where it was split.

Two things need more than one part. Whether the times are dates or plain numbers is decided by the first
hundred, so the first pieces are held back until that many are counted or the input ends. And where a part
can be read in two ways, as 03/04/26 can, the later parts are searched for a row that settles it.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from farpam_core.messages import Message
from farpam_storage.formats.batch import Batch, FileError, Reject, UndecidedError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.inferences import Inferences
from farpam_storage.formats.options import LineRange
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.rows.convert import convert

#: Pieces are held back for no more rows than this, however few times those have. That bounds the memory
#: and the wait where nearly all rows are bad, or are left out by `where`.
_MOST_ROWS_HELD_BACK = 200_000


@dataclass(frozen=True)
class FilePiece:
    """What one part of an input gave."""

    batch: Batch
    cursor: Cursor | None  #: where to go on from; None if the file can only be read from its start
    provisional: bool = False  #: the last row has no end yet, so it will be given again


#: Opens the parts of an input from a place on. An input without lines has no place but its start.
Opener = Callable[[Cursor], Iterator[InputPart]]


def convert_parts(open_parts: Opener, context: ReadContext, cursor: Cursor) -> Iterator[FilePiece]:
    """A piece for each part from the cursor on. No piece is ever taken back, unless it is provisional."""
    most_listed = context.most_listed
    for piece in _with_one_kind_of_time(partial(open_parts, cursor), context, cursor.inferences):
        batch = _with_first_rejects(piece.batch, most_listed)
        if context.is_fragment and most_listed:  # the limit is for a whole post, and for each piece of a file
            most_listed -= len(batch.rejects)
        yield replace(piece, batch=batch)


def _with_first_rejects(batch: Batch, most_listed: int | None) -> Batch:
    """The batch with only its first rejects listed, and the others counted."""
    if most_listed is None or len(batch.rejects) <= most_listed:
        return batch
    return replace(batch, rejects=batch.rejects[:most_listed], n_unlisted=batch.n_rejected - most_listed)


def _with_one_kind_of_time(
    open_parts: Callable[[], Iterator[InputPart]], context: ReadContext, known: Inferences
) -> Iterator[FilePiece]:
    """The pieces, with times of the kind that most of the first hundred are.

    A file that had fewer at first has been read by those. If it grows so that most are of the other kind,
    this raises a FileError.
    """
    inferences = replace(known)
    with closing(_converted(open_parts, context, inferences)) as pieces:
        first = _hold_back(pieces, context, inferences)
        can_start_again = known.dated is None  # no time has been read before
        if not (inferences.is_outvoted and can_start_again):
            for piece in chain(_emptying(first.pieces), pieces):
                _check_kind_of_time(inferences)
                yield piece
            if first.error:
                raise first.error
            return
    # The first few times were of the wrong kind, and nothing has been given out yet.
    yield from _with_one_kind_of_time(open_parts, context, replace(known, dated=not inferences.dated))


class _HeldBack(NamedTuple):
    pieces: list[FilePiece]
    error: FileError | None = None  #: what came after them


def _hold_back(pieces: Iterable[FilePiece], context: ReadContext, inferences: Inferences) -> _HeldBack:
    """Takes pieces until their times are enough to decide between dates and plain numbers."""
    held: list[FilePiece] = []
    if context.required_dated is not None or inferences.has_enough_votes:
        return _HeldBack(held)
    n_rows = 0
    try:
        for piece in pieces:
            held.append(piece)
            n_rows += piece.batch.n_rows
            if inferences.has_enough_votes or n_rows > _MOST_ROWS_HELD_BACK:
                break
    except FileError as error:
        return _HeldBack(held, error)
    return _HeldBack(held)


def _emptying(pieces: list[FilePiece]) -> Iterator[FilePiece]:
    """Takes each piece out of the list, so that it is not kept in memory for the rest of the input."""
    while pieces:
        yield pieces.pop(0)


def _check_kind_of_time(inferences: Inferences) -> None:
    if not inferences.is_outvoted:
        return
    if inferences.dated:
        cause = Message("most of its times are plain numbers, but the first were read as dates")
    else:
        cause = Message("most of its times are dates, but the first were read as plain numbers")
    raise FileError(cause, "run 'farpam reimport' if those were stored, or else remove their rows")


def _converted(
    open_parts: Callable[[], Iterator[InputPart]], context: ReadContext, inferences: Inferences
) -> Generator[FilePiece, None, None]:
    """A piece for each part. `inferences` gains what the parts show.

    A search for what settles a part uses up later parts, so after one the input is opened again.
    """
    n_done = 0
    while True:
        remaining = islice(open_parts(), n_done, None)
        with closing(_fetched(remaining, in_advance=context.is_whole)) as parts:
            for part in parts:
                if part.provisional:
                    yield _provisional_piece([part, *parts], context, inferences)
                    return
                before = replace(inferences)
                try:
                    piece = _piece(part, context, inferences)
                except UndecidedError as doubt:
                    settled = _settled_piece(part, parts, context, inferences, before, doubt)
                    break
                n_done += 1
                yield piece
            else:  # all the parts are done
                return
        if settled is not None:  # or else the same part is converted again
            n_done += 1
            yield settled


def _fetched(parts: Iterator[InputPart], in_advance: bool) -> Generator[InputPart, None, None]:
    """If `in_advance`, a second thread reads and splits the next part while the caller converts this one."""
    if not in_advance:
        yield from parts
        return
    yield from islice(parts, 1)  # most inputs are too short to be worth a thread
    part = next(parts, None)
    if part is None:
        return
    with ThreadPoolExecutor(1) as thread:
        while part is not None:
            coming = thread.submit(next, parts, None)
            yield part
            part = coming.result()


def _piece(part: InputPart, context: ReadContext, inferences: Inferences) -> FilePiece:
    batch = convert(part.table, context, inferences) if part.table else Batch()
    rejects = sorted([*part.rejects, *batch.rejects], key=lambda reject: reject.line)
    if part.skippable:
        rejects = [_with_advice(reject, part.skippable) for reject in rejects]
    batch = replace(batch, rejects=rejects, n_rows=part.n_rows, n_unlisted=batch.n_unlisted + part.n_unlisted)
    return FilePiece(batch, _cursor_after(part, inferences))


def _cursor_after(part: InputPart, inferences: Inferences) -> Cursor | None:
    if part.cursor is None or not part.is_resumable:
        return None
    return replace(part.cursor, inferences=replace(inferences))


def _with_advice(reject: Reject, skippable: LineRange) -> Reject:
    if reject.line > skippable.last:
        return reject
    template = "{reason}. If it is not data but a title or a row of units, give `skip_lines={lines}`"
    return reject._replace(reason=Message(template, reason=reject.reason, lines=skippable))


def _settled_piece(
    part: InputPart,
    later: Iterator[InputPart],
    context: ReadContext,
    inferences: Inferences,
    before: Inferences,
    doubt: UndecidedError,
) -> FilePiece | None:
    """Converts a part that raised `doubt` again, each time that one of the later parts shows something new.

    Returns None once more is known about the order of day and month. What was inferred from the dates so
    far may be wrong then, so the caller must start again at this part.
    """
    ahead = replace(inferences)
    tried = None  # the inferences of the last attempt, which would only fail again
    while True:
        inferences.go_back(before, ahead)
        if ahead.date_orders != before.date_orders:
            return None
        if inferences != tried:
            tried = replace(inferences)
            try:
                return _piece(part, context, inferences)
            except UndecidedError as error:
                doubt = error
        following = next(later, None)
        if following is None or following.provisional:
            raise doubt
        with suppress(UndecidedError):
            _piece(following, context, ahead)


def _provisional_piece(parts: list[InputPart], context: ReadContext, inferences: Inferences) -> FilePiece:
    """The lines that are not finished. They settle nothing, and cannot hold up their file."""
    batches = []
    for part in parts:
        try:
            batches.append(_piece(part, context, replace(inferences)).batch)
        except FileError as error:
            batches.append(Batch(rejects=[_first_row_as_reject(part, error.message)], n_rows=1))
    return FilePiece(Batch.concat(batches), _cursor_after(parts[-1], inferences), provisional=True)


def _first_row_as_reject(part: InputPart, reason: Message) -> Reject:
    if part.table and part.table.n_rows:
        line, text = part.table.locate(0)
        return Reject(line, text, reason)
    return Reject(part.rejects[0].line, part.rejects[0].text, reason)
