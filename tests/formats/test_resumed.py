"""A file that is read while it grows gives, after every write, what reading it whole would."""

import gzip
import io
import json
import random
import tracemalloc
from contextlib import suppress

import pytest

from farpam_storage.formats.batch import Batch, FileError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.inputs.files import read_pieces
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.raw.limits import LONGEST_LINE
from reading_tools import at, bad_lines, batch_of, events_in, readings_in

HEADER = b"entity,event,time\n"


class Follower:
    """Keeps what a daemon would: the firm batches, a packed cursor and the provisional batch."""

    def __init__(self, name="a.csv", **options):
        self.name, self.given, self.options = name, options, ReadOptions.parse(options)
        self.firm, self.tail, self.packed = [], [], Cursor().pack()

    @property
    def cursor(self):
        return Cursor.unpack(self.packed)

    def read(self, data, piece_bytes=1 << 16):
        self.tail = []
        for piece in read_pieces(
            io.BytesIO(data), self.name, self.options, self.cursor, piece_bytes=piece_bytes
        ):
            (self.tail if piece.provisional else self.firm).append(piece.batch)
            self.packed = piece.cursor.pack()
        return Batch.concat(self.firm + self.tail)

    def read_or_reimport(self, data, piece_bytes=1 << 16):
        """Reads the file anew if, and only if, its times were taken for the wrong kind while it was short."""
        was_dated = self.cursor.inferences.dated
        if was_dated is not None and was_dated != is_dated(batch_of(data, self.name, **self.given)):
            with pytest.raises(FileError, match=r"the first were read as .* 'farpam reimport'"):
                self.read(data, piece_bytes)
            self.firm, self.packed = [], Cursor().pack()
        return self.read(data, piece_bytes)


def is_dated(batch):
    return (batch.readings or batch.events).dated


def content(batch):
    return events_in(batch), readings_in(batch), bad_lines(batch), batch.n_rows


def messy_csv(rng):
    def row():
        label = rng.choice(
            ["x", "é", '"a;b"', '"two\nlines"', '"say ""hi"""', '"open', 'inch"', '"a"b', "", "x\0"]
        )
        time = rng.choice(["03/04/2026"] * 8 + ["13/04/2026 10:00", "2026-01-01", "soon", "17", ""])
        value = rng.choice(["1,234"] * 8 + ["2,5", "7", "", "n/a", "junk", "1;2"])
        return rng.choice(
            [f"e{rng.randrange(3)};{label};{time};{value}"] * 9 + ["", ";;;", "entity;event;time;v"]
        )

    lines = [
        "\ufeffReport; é",
        "",
        "entity;event;time;v",
        *["e;x;17;7"] * rng.randrange(4),
        *(row() for _ in range(40)),
        "e;x;13/04/2026;2,5",
        row(),
    ]
    return "\n".join(lines).replace("\n", rng.choice(["\n", "\r\n", "\r"])).encode()


def messy_json(rng):
    def row():
        whole = {
            "entity": "é",
            "event": rng.randrange(3),
            rng.choice(["time", "timestamp"]): rng.random(),
            "v": 1,
        }
        return json.dumps(
            {key: value for key, value in whole.items() if rng.random() < 0.8}, ensure_ascii=False
        )

    return "\n".join(row()[: rng.choice([None] * 9 + [9])] for _ in range(40)).encode()


@pytest.mark.parametrize("seed", range(120))
def test_any_split_gives_what_the_whole_file_does(seed):
    rng = random.Random(seed)
    name, data = ("a.csv", messy_csv(rng)) if seed % 3 else ("a.json", messy_json(rng))
    options = {"value": "v"} if seed % 2 else {}
    follower = Follower(name, **options)
    for size in sorted(rng.sample(range(len(data)), 15)):
        try:
            follower.read(data[:size] + b"\0" * rng.choice([0, 5]), rng.choice([7, 100, 10_000]))
        except FileError:
            continue  # held, until more of it has arrived
    whole = batch_of(data, name, **options)
    assert content(follower.read_or_reimport(data, rng.choice([7, 100]))) == content(whole)
    assert content(Follower(name, **options).read(data, 7)) == content(whole)
    assert whole.rejects
    assert len(whole.events) or whole.readings


@pytest.mark.parametrize("seed", range(30))
def test_most_of_the_first_hundred_times_decide_between_dates_and_numbers(seed):
    rng = random.Random(seed)
    are_dates = [rng.random() < 0.5 for _ in range(rng.choice([5, 130]))]
    rows = [f"a,x,{'2026-01-01' if is_date else 7}\n".encode() for is_date in are_dates]
    follower, data = Follower(), HEADER + b"".join(rows)
    for size in sorted(rng.sample(range(len(HEADER), len(data)), 5)):
        with suppress(FileError):  # held while most of the times are of the other kind
            follower.read(data[:size], rng.choice([30, 300]))
    dated = 2 * sum(are_dates[:100]) >= len(are_dates[:100])
    zipped = read_pieces(io.BytesIO(gzip.compress(data)), "a.csv.gz", ReadOptions(), piece_bytes=200)
    unzipped = Batch.concat([piece.batch for piece in zipped])
    for batch in (follower.read_or_reimport(data), Follower().read(data, 30), batch_of(data), unzipped):
        assert (batch.events.dated, len(batch.events)) == (dated, are_dates.count(dated))
        assert bad_lines(batch) == [line for line, is_date in enumerate(are_dates, 2) if is_date != dated]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_last_line_in_a_wide_encoding_is_provisional_too(encoding):
    file = io.BytesIO("entity,event,time\na,x,1\na,x,10".encode(encoding))
    pieces = list(read_pieces(file, "a.csv", ReadOptions(encoding=encoding)))
    assert [(events_in(piece.batch), piece.provisional, piece.cursor) for piece in pieces] == [
        ([("a", "x", 1_000_000)], False, None),
        ([("a", "x", 10_000_000)], True, None),
    ]


def test_a_last_line_is_provisional_until_it_ends():
    follower, data = Follower(), HEADER + b"a,x,1\na,x,10"
    assert events_in(follower.read(data))[1] == ("a", "x", 10_000_000)
    assert (follower.cursor.offset, follower.cursor.line, len(follower.tail)) == (len(HEADER) + 6, 2, 1)
    assert events_in(follower.read(data + b"00\n"))[1:] == [("a", "x", 1000_000_000)]
    assert not follower.tail


def test_a_provisional_line_settles_nothing():
    follower, data = Follower(), HEADER + b"a,x,2026"
    assert not follower.read(data).events.dated
    assert follower.read(data + b"-01-01\n").events.dated


def test_an_ambiguous_file_is_held_until_a_later_row_settles_it():
    follower, data = Follower(), HEADER + b"a,x,03/04/2026\n"
    with pytest.raises(FileError, match="day_first"):
        follower.read(data)
    data += b"a,x,04/13/2026\n"
    follower.read(data)
    data += b"a,x,05/06/2026\n"
    assert events_in(follower.read(data)) == events_in(batch_of(data, month_first=True))


def test_nul_bytes_that_were_passed_are_noticed_when_they_become_data():
    nuls = b"\0" * (2 * LONGEST_LINE)
    follower, data = Follower(), HEADER + nuls + b"mp,x,1\na,x,2\n"
    assert content(follower.read(data, 3 * LONGEST_LINE)) == ([("a", "x", 2_000_000)], [], [2], 2)
    assert not follower.cursor.nul_runs_filled(io.BytesIO(data))
    assert follower.cursor.nul_runs_filled(io.BytesIO(data.replace(b"\0" * 6, b"a,x,1\n", 1)))


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("excess", [0, 1, LONGEST_LINE])
def test_the_limit_on_a_line_is_the_same_for_any_split(newline, excess):
    long_line = b"a," + b"x" * (LONGEST_LINE + excess - 4) + b",1"
    data = newline.join([HEADER.strip(), long_line, b"a,x,soon", b"a,y,2", b""])
    follower, end = Follower(), data.index(long_line) + len(long_line)
    for size in (LONGEST_LINE // 2, end - 1, end, end + 1, end + 2):
        follower.read(data[:size], 300_000)
    assert content(follower.read(data)) == content(batch_of(data))
    assert bad_lines(batch_of(data)) == ([2, 3] if excess else [3])


def test_a_line_without_end_takes_bounded_memory(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(HEADER + b"x" * (64 << 20))
    tracemalloc.start()
    with path.open("rb") as file:
        pieces = list(read_pieces(file, path.name, ReadOptions()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    path.unlink()
    assert bad_lines(Batch.concat([piece.batch for piece in pieces])) == [2]
    assert peak < 16 << 20


def test_gzip_comes_in_bounded_pieces_whoever_moves_the_file():
    data = HEADER + b"".join(b"a,x,%d\n" % time for time in range(20_000))
    file, batches = io.BytesIO(gzip.compress(data)), []
    for piece in read_pieces(file, "a.csv.1.gz", ReadOptions(), piece_bytes=10_000):
        assert piece.cursor is None
        assert piece.batch.n_rows < 2000
        batches.append(piece.batch)
        file.seek(3)
    assert content(Batch.concat(batches)) == content(batch_of(data))


def test_names_keep_their_meaning_across_the_pieces_of_a_large_file():
    rng = random.Random(0)
    rows = [
        (f"machine {rng.randrange(30_000)}", "e\u0301" if time == 90_000 else "é", time)
        for time in range(150_000)
    ]
    text = HEADER.decode() + "".join(f"{entity},{label},{time}\n" for entity, label, time in rows)
    events = batch_of(text).events
    assert events.entity.tolist() == [row[0] for row in rows]
    assert list(events.entity.names) == list(dict.fromkeys(row[0] for row in rows))
    assert set(events.label.tolist()) == {"é"}


def test_an_open_quote_is_waited_for_though_an_earlier_cell_of_its_row_looked_like_rows():
    data = b'event,time,note,entity\na,99,x,m\n"b\nc",101,"x, y\nz",m\n'
    follower = Follower()
    follower.read(data.removesuffix(b'z",m\n'))
    assert content(follower.read(data)) == content(batch_of(data))
    assert batch_of(data).events.label.tolist() == ["a", "b\nc"]


def test_a_file_without_a_header_keeps_the_zone_from_the_row_of_units():
    follower = Follower(signal="heat")
    follower.read(b"entity,time,heat\n,UTC+02:00,C\nm,2026-03-14 06:00,1\n")
    follower.packed = follower.cursor.without_header().pack()
    first, second = readings_in(follower.read(b"n,2026-03-14 06:00,1\n"))
    assert first[2] == second[2] == at("2026-03-14T04:00")
