"""A file holds dates or plain numbers. That is decided once, and no piece is taken back."""

import io

import msgpack
import pytest

from farpam_storage.formats.batch import Batch, FileError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.inputs.files import read_pieces
from farpam_storage.formats.options import ReadOptions
from reading_tools import bad_lines

DATE = "2026-01-01"


def rows(*times):
    return ("entity,event,time\n" + "".join(f"a,x,{time}\n" for time in times)).encode()


def pieces_of(data, cursor=None):
    return read_pieces(io.BytesIO(data), "a.csv", ReadOptions(), cursor, piece_bytes=20)


def joined(pieces):
    return Batch.concat([piece.batch for piece in pieces])


def test_no_piece_has_times_of_the_kind_that_loses():
    pieces = list(pieces_of(rows(7, 8, DATE, DATE, DATE)))
    assert len(pieces) > 2
    assert all(piece.batch.events.dated for piece in pieces if len(piece.batch.events))
    assert bad_lines(joined(pieces)) == [2, 3]


def test_a_cursor_from_among_the_first_rows_goes_on_with_the_kind_that_won():
    data = rows(7, 8, DATE, DATE, DATE)
    pieces = list(pieces_of(data))
    for n_done, piece in enumerate(pieces, 1):
        rest = pieces_of(data, Cursor.unpack(piece.cursor.pack()))
        batch = joined([*pieces[:n_done], *rest])
        assert (len(batch.events), bad_lines(batch)) == (3, [2, 3])


def test_a_file_is_held_while_most_of_its_times_disagree_with_those_that_were_given():
    *_, last = pieces_of(rows(DATE))
    with pytest.raises(FileError, match="most of its times are plain numbers"):
        next(pieces_of(rows(DATE, 7, 8), last.cursor))
    assert bad_lines(joined(pieces_of(rows(DATE, 7, 8, DATE), last.cursor))) == [3, 4]


def test_times_after_the_hundredth_have_no_say():
    *_, last = pieces_of(rows(*[7] * 100))
    batch = joined(pieces_of(rows(*[7] * 100, *[DATE] * 101), last.cursor))
    assert (len(batch.events), len(batch.rejects)) == (0, 101)


def test_the_rows_before_a_fault_are_given_though_they_are_too_few_to_decide():
    given = []
    with pytest.raises(FileError, match="not written like those before it"):
        given.extend(pieces_of(rows("13/01/2026", "14/01/2026", "01/15/2026")))
    assert len(joined(given).events) > 0


def test_a_cursor_at_which_an_earlier_version_started_over_goes_on():
    stored = msgpack.unpackb(Cursor().pack())
    stored["findings"] |= {"dated": True, "n_heard": 3}
    batch = joined(pieces_of(rows(7, DATE, DATE), Cursor.unpack(msgpack.packb(stored))))
    assert (len(batch.events), bad_lines(batch)) == (2, [2])
