"""Converts the parts of an input in turn, looking ahead where a part can be read in two ways."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from farpam_storage.formats.batch import Batch, FileError, Reject, UndecidedError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.findings import Findings
from farpam_storage.formats.lines import Part
from farpam_storage.formats.options import LineRange
from farpam_storage.formats.rows.convert import Job, convert


@dataclass(frozen=True)
class FilePiece:
    batch: Batch
    cursor: Cursor | None  #: where to go on from; None if the file can only be read from its start
    provisional: bool = False  #: the last row has no end yet, so the next reading will give it again


Piece = FilePiece
#: Opens the parts of an input from a place on. One without lines has no place but its start.
Opener = Callable[[Cursor], Iterator[Part]]


def convert_parts(open_parts: Opener, job: Job, cursor: Cursor) -> Iterator[Piece]:
    """A piece for each part. If the times turn out to be of the other kind, it says so and starts over."""
    while True:
        findings, is_resumable = replace(cursor.findings), True
        most_listed = job.most_listed
        for piece in _converted(partial(open_parts, cursor), job, findings):
            if findings.is_overturned:
                is_resumable = piece.cursor is not None
                break
            batch = _listing(piece.batch, most_listed)
            if job.is_fragment and most_listed:  # the limit is for a whole post, and for each piece of a file
                most_listed -= len(batch.rejects)
            yield replace(piece, batch=batch)
        else:
            return
        decided = Findings(dated=findings.verdict, n_heard=findings.n_votes)
        cursor = replace(cursor.at_start(), findings=decided)
        yield Piece(Batch(starts_over=True), cursor if is_resumable else None)


def _converted(open_parts: Callable[[], Iterator[Part]], job: Job, findings: Findings) -> Iterator[Piece]:
    """After a search for what settles a part, the parts are opened again to go on."""
    n_done, is_done = 0, False
    while not is_done:
        with closing(_fetched(islice(open_parts(), n_done, None), job.numberings is not None)) as parts:
            for part in parts:
                n_done += 1
                if part.provisional:
                    yield _provisional_piece([part, *parts], job, findings)
                    return
                before = replace(findings)
                try:
                    yield _piece(part, job, findings)
                except UndecidedError as doubt:
                    if piece := _settled_piece(part, parts, job, findings, before, doubt):
                        yield piece
                    else:
                        n_done -= 1
                    break
            else:
                is_done = True


def _fetched(parts: Iterator[Part], is_ahead: bool) -> Generator[Part, None, None]:
    """If `is_ahead`, a second thread reads and splits the next part while the caller converts this one."""
    yield from islice(parts, 1 if is_ahead else None)  # most inputs are too short to be worth a thread
    if is_ahead and (part := next(parts, None)):
        with ThreadPoolExecutor(1) as thread:
            while part:
                coming = thread.submit(next, parts, None)
                yield part
                part = coming.result()


def _piece(part: Part, job: Job, findings: Findings) -> Piece:
    batch = convert(part.table, job, findings) if part.table else Batch()
    rejects = sorted([*part.rejects, *batch.rejects], key=lambda reject: reject.line)
    if part.skippable:
        rejects = [_with_advice(reject, part.skippable) for reject in rejects]
    batch = replace(
        batch,
        rejects=rejects,
        n_rows=part.n_rows,
        n_unlisted=batch.n_unlisted + part.n_unlisted,
    )
    cursor = replace(part.cursor, findings=replace(findings)) if part.cursor and part.is_resumable else None
    return Piece(batch, cursor)


def _with_advice(reject: Reject, skippable: LineRange) -> Reject:
    if reject.line > skippable.last:
        return reject
    advice = f"If it is not data but a title or a row of units, give skip_lines={skippable}"
    return reject._replace(reason=f"{reject.reason}. {advice}")


def _listing(batch: Batch, most_listed: int | None) -> Batch:
    """The batch with only its first rejects listed."""
    if most_listed is None or len(batch.rejects) <= most_listed:
        return batch
    return replace(batch, rejects=batch.rejects[:most_listed], n_unlisted=batch.n_rejected - most_listed)


def _settled_piece(
    part: Part, later: Iterator[Part], job: Job, findings: Findings, before: Findings, doubt: UndecidedError
) -> Piece | None:
    """None if more is known of the order of dates: the rows that were looked at must be looked at again."""
    ahead = replace(findings)
    tried = None
    while True:
        findings.go_back(before, ahead)
        if ahead.orders != before.orders:
            return None
        if findings != tried:
            tried = replace(findings)
            try:
                return _piece(part, job, findings)
            except UndecidedError as error:
                doubt = error
        if (following := next(later, None)) is None or following.provisional:
            raise doubt
        with suppress(UndecidedError):
            _piece(following, job, ahead)


def _provisional_piece(parts: list[Part], job: Job, findings: Findings) -> Piece:
    """Lines that are not finished settle nothing, and cannot hold up their file."""
    batches = []
    for part in parts:
        try:
            batches.append(_piece(part, job, replace(findings)).batch)
        except FileError as error:
            line, text = part.table.locate(0) if part.table and part.table.n_rows else part.rejects[0][:2]
            batches.append(Batch(rejects=[Reject(line, text, str(error))], n_rows=1))
    cursor = replace(part.cursor, findings=findings) if part.cursor and part.is_resumable else None
    return Piece(Batch.concat(batches), cursor, provisional=True)
