"""Bad rows never cost the good rows of a post, and a flood of them is counted rather than listed."""

import io
import json
import pickle
import re
import tracemalloc

import msgpack
import pytest

from farpam_storage.formats.batch import FileError
from farpam_storage.formats.inputs.files import read_bytes, read_pieces
from farpam_storage.formats.options import ReadOptions
from reading_tools import bad_lines, batch_of

HEADER = b"entity,event,time\n"
ROW = {"entity": "a", "event": "x", "time": 1}
GOOD = json.dumps(ROW).encode()
PACKED = msgpack.packb(ROW)


def posted(body, format, **options):
    return read_bytes(body, format, ReadOptions.parse(options))


def counts(batch):
    return len(batch.events), batch.n_rejected, batch.n_rows


def between_good_rows(format, bad):
    """Content with a good row before some bad ones, and one after them."""
    if format == "csv":
        return HEADER + b"\n".join([b"a,x,1", *bad, b"a,x,1\n"])
    if format == "jsonl":
        return b"\n".join([GOOD, *bad, GOOD])
    if format == "json":
        return b"[" + b",".join([GOOD, *bad, GOOD]) + b"]"
    return b"".join([PACKED, *bad, PACKED])


FLOODS = [
    ("csv", b"x"),
    ("csv", b"a,x,1,2"),
    ("csv", b"a,x,soon"),
    ("csv", b",x,1"),
    ("csv", b'a,"x,1'),
    ("csv", b"a,\0,1"),
    ("jsonl", b"x"),
    ("jsonl", b'{"a":'),
    ("jsonl", b"{}"),
    ("json", b"1"),
    ("json", b"{}"),
    ("msgpack", b"\x01"),
    ("msgpack", b"\x80"),
]


@pytest.mark.parametrize(("format", "bad"), [*FLOODS, ("json", b"{x}"), ("csv", b"\xff")])
def test_a_post_lists_its_first_bad_rows_and_counts_all(format, bad):
    batch = posted(between_good_rows(format, [bad] * 40_000), format)
    assert counts(batch) == (2, 40_000, 40_002)
    assert len(batch.rejects) == 1000
    if format == "csv":
        assert bad_lines(batch) == list(range(3, 1003))


@pytest.mark.parametrize(("format", "bad"), FLOODS)
def test_a_piece_lists_some_thousands_and_a_whole_file_all(format, bad):
    data = between_good_rows(format, [bad] * 6000)
    batches = [piece.batch for piece in read_pieces(io.BytesIO(data), f"a.{format}", ReadOptions())]
    assert max(len(batch.rejects) for batch in batches) == 5000
    assert sum(batch.n_rejected for batch in batches) == 6000
    assert len(batch_of(data, f"a.{format}").rejects) == 6000


@pytest.mark.parametrize(("format", "bad"), [("csv", b"x"), ("jsonl", b"x"), ("json", b"1")])
def test_a_flood_takes_little_memory(format, bad):
    body = between_good_rows(format, [bad] * 1_500_000)
    tracemalloc.start()
    batch = posted(body, format)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (counts(batch), len(batch.rejects)) == ((2, 1_500_000, 1_500_002), 1000)
    assert peak < 100 << 20


def test_a_new_header_is_found_among_unlisted_rows():
    batch = posted(HEADER + b"x\n" * 5000 + b"event,entity,time\nx,a,1\n", "csv")
    assert (batch.events.entity.tolist(), batch.n_rejected) == (["a"], 5000)


BROKEN = [
    b'{"entity": "a", "event": "x", "time": }',
    b'{"entity": "a", "event": "x", "time": 1',
    b'{"entity": "a", "event": "x',
    b'{"entity": "a",',
    b'{"entity": "caf\xe9", "event": "x", "time": 1}',
    b'{"tags": {"entity": "b", "event": "x", "time": 1}, oops}',
    b"null",
    b"[1]",
    b"oops",
]
FORMS = [
    (b"[", b",", b"]"),
    (b"[\n  ", b",\n  ", b"\n]\n"),
    (b'{"metrics": [', b", ", b"]}"),
    (b"", b"\n", b"\n"),
]


@pytest.mark.parametrize("bad", BROKEN)
@pytest.mark.parametrize(("opening", "comma", "closing"), FORMS)
def test_a_broken_element_of_a_post_costs_only_itself(bad, opening, comma, closing):
    for place in range(3):
        rows = [GOOD, GOOD]
        rows.insert(place, bad)
        batch = posted(opening + comma.join(rows) + closing, "json")
        assert batch.events.entity.tolist() == ["a", "a"]
        assert batch.n_rejected == 1


def test_a_broken_batch_on_a_later_line_keeps_its_good_rows():
    batch = posted(GOOD + b'\n{"metrics": [' + GOOD + b", {oops}, " + GOOD + b"]}\n", "jsonl")
    assert (counts(batch), bad_lines(batch)) == ((3, 1, 4), [2])


@pytest.mark.parametrize("bad", [b"caf\xe9,x,1", b"\xffa,x,1", b"a,x,1\xff", b'a,"x\n\xff",1'])
def test_bytes_that_are_not_text_cost_a_post_their_row(bad):
    batch = posted(HEADER + b"a,x,1\n" + bad, "csv")
    assert (counts(batch), bad_lines(batch)) == ((1, 1, 2), [3])
    assert "`encoding`" in batch.rejects[0].reason


def test_a_post_in_utf16_keeps_its_good_rows():
    body = (HEADER.decode() + "a,\ud800,1\na,x,1\n").encode("utf-16", "surrogatepass")
    assert counts(posted(body, "csv", encoding="utf-16")) == (1, 1, 2)


@pytest.mark.parametrize("opening", [b"", b"\x93", b"\x81\xa4rows\x93"])
def test_a_bad_element_of_msgpack_costs_only_itself(opening):
    too_late = msgpack.packb(ROW | {"time": msgpack.Timestamp(10**13)})
    for bad in (too_late, b"\xc0", b"\x81\x90\x01"):
        batch = posted(opening + bad + PACKED + PACKED, "msgpack")
        assert (counts(batch), bad_lines(batch)) == ((2, 1, 3), [1])
    for damage in (b"\xc1", PACKED[:-3]):
        assert counts(posted(opening + PACKED + PACKED + damage, "msgpack")) == (2, 1, 3)
        with pytest.raises(FileError, match="after row 2"):
            batch_of(opening + PACKED + PACKED + damage, "a.msgpack")


def test_many_cells_under_one_long_key_take_little_memory():
    line = json.dumps(ROW | {"k" * 20_000: dict.fromkeys(map(str, range(10_000)), 1)})
    tracemalloc.start()
    batch = posted(line.encode(), "jsonl")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts(batch) == (1, 0, 1)
    assert peak < 20 << 20


@pytest.mark.parametrize(
    ("row", "without_data", "options"),
    [
        ("a,secret,1", "the time ... is not a date or a number", ["time_format"]),
        ("a,1,secret", "... holds ..., not a number", ["missing", "changes", "signal"]),
    ],
)
def test_a_reason_marks_its_options_and_its_data(row, without_data, options):
    [reject] = batch_of(f"entity,time,v\na,0,0\n{row}\n", signal="v").rejects
    for reason in (reject.reason, pickle.loads(pickle.dumps(reject.reason))):
        assert "secret" in reason
        assert "secret" not in reason.without_data()
        assert reason.without_data().startswith(without_data)
        assert re.findall("<(.*?)>", reason.with_options(lambda option: f"<{option.name}>")) == options
