"""No file takes more memory than its cap, or takes the process down."""

import gzip
import io
import os
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgpack
import numpy as np
import pyarrow as pa
import pytest

from daemons import Site
from farpam_storage.formats.batch import FileError
from farpam_storage.formats.cells import BATCH_ROWS
from farpam_storage.formats.inputs import capped, memory
from farpam_storage.formats.inputs.files import read_pieces
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.raw.limits import MIB
from formats.test_formats import COLUMNS, EVENTS, FILES, SHEET
from reading_tools import bad_lines, batch_of, clean_events, parquet, workbook

pytestmark = [
    pytest.mark.unchecked,
    pytest.mark.skipif(sys.platform != "linux", reason="the cap is enforced on Linux"),
]


def stray_workbook(n_lines=3000):
    return workbook(data=[*SHEET, *[[]] * n_lines, {"XFD": "x"}])


def repeated_parquet():
    """A small file in which every row has the same label, of 1 MiB."""
    codes = np.zeros(20_000, np.int32)
    labels = pa.DictionaryArray.from_arrays(codes, ["x" * MIB])
    return parquet(pa.table({"entity": codes, "event": labels, "time": codes}), store_schema=False)


BOMBS = {
    "stray.xlsx": stray_workbook,
    "labels.parquet": repeated_parquet,
    "lists.json.gz": lambda: gzip.compress(b"[[" + b"[]," * (8 * MIB) + b"[]]]"),
    "maps.msgpack.gz": lambda: gzip.compress(msgpack.packb([[{}] * (12 * MIB)])),
    "items.spmf.gz": lambda: gzip.compress(b"1 " * (15 * MIB) + b"-1 -2\n"),
    "deep.xes.gz": lambda: gzip.compress(b"<log>" + b"<a>" * (8 * MIB)),
}


def readers(parent):
    """The ids of the processes that read for this one."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_child = f"\nPPid:\t{parent}\n" in (folder / "status").read_text()
            if is_child and b"capped_child" in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return found


def long_parquet():
    times = np.arange(3 * BATCH_ROWS)
    return parquet(pa.table({"entity": times % 7, "event": times % 3, "time": times}))


@pytest.mark.parametrize("name", BOMBS)
def test_a_file_that_needs_too_much_memory_is_refused_in_silence(name, monkeypatch, capfd):
    monkeypatch.setattr(memory, "allowed_memory", lambda: 128 * MIB)
    with pytest.raises(FileError, match="takes more than 64 MiB of memory"):
        batch_of(BOMBS[name](), name)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("n_lines", [3000, 1_000_000])
def test_a_small_file_has_a_small_cap_and_the_next_is_read(n_lines):
    with pytest.raises(FileError, match=r"more than 25\d MiB of memory.*stray cell"):
        batch_of(stray_workbook(n_lines), "a.xlsx")
    assert clean_events(FILES["a.xlsx"], "a.xlsx") == EVENTS


@pytest.mark.parametrize("name", ["array.json.gz", "array.msgpack", "wrapped.json"])
def test_a_large_document_gives_the_same_events_in_a_child(name, monkeypatch):
    monkeypatch.setattr(memory, "_WORST_EXPANSION", 2**40)
    assert clean_events(FILES[name], name) == EVENTS


def test_lengths_that_msgpack_only_declares_take_no_memory():
    with pytest.raises(FileError, match="cut short"):
        batch_of(b"\xdd\x00\xff\xff\xff" * 1000, "a.msgpack")


def test_parquet_with_far_more_rows_than_bytes_is_refused():
    zeros = pa.chunked_array([np.zeros(1 << 20, np.int8)] * 8)
    with pytest.raises(FileError, match="expands to 8,388,608 rows"):
        batch_of(parquet(pa.table({"time": zeros})), "a.parquet", entity="@none", event="@none")


def test_steady_sensors_are_read_however_well_they_are_compressed(monkeypatch):
    monkeypatch.setattr(memory, "allowed_memory", lambda: 256 * MIB)
    times = np.arange(100_000)
    table = pa.table({"time": times} | {f"s{number}": times // 50_000 for number in range(60)})
    assert len(batch_of(parquet(table), "a.parquet", entity="@none", signal="*").readings) == 6_000_000


def test_a_long_file_keeps_all_its_rows_and_bad_rows():
    times = np.arange(3 * BATCH_ROWS)
    table = pa.table(
        {"entity": times % 7, "event": pa.array(times % 3, mask=times == BATCH_ROWS), "time": times}
    )
    batch = batch_of(parquet(table), "a.parquet")
    assert bad_lines(batch) == [BATCH_ROWS + 1]
    kept = np.delete(times, BATCH_ROWS)
    assert np.array_equal(batch.events.earliest, kept * 1_000_000)
    assert np.array_equal(np.array(batch.events.entity.names, int)[batch.events.entity.codes], kept % 7)


def test_a_crash_costs_one_file_and_an_abandoned_reader_is_ended():
    data = long_parquet()
    crashed = read_pieces(io.BytesIO(data), "a.parquet", ReadOptions())
    next(crashed)
    (reader,) = readers(os.getpid())
    os.kill(reader, signal.SIGSEGV)
    with pytest.raises(FileError, match="or is damaged"):
        list(crashed)
    abandoned = read_pieces(io.BytesIO(data), "a.parquet", ReadOptions())
    assert next(abandoned).batch.n_rows == BATCH_ROWS
    abandoned.close()
    assert readers(os.getpid()) == []


def test_a_reader_that_hangs_costs_one_file(monkeypatch):
    hanging = read_pieces(io.BytesIO(long_parquet()), "a.parquet", ReadOptions())
    next(hanging)
    (reader,) = readers(os.getpid())
    os.kill(reader, signal.SIGSTOP)
    monkeypatch.setattr(capped, "_MOST_SILENT_SECONDS", 0.5)
    with pytest.raises(FileError, match="or is damaged"):
        list(hanging)
    assert readers(os.getpid()) == []


def test_many_open_files_do_not_each_keep_a_reader():
    data = long_parquet()
    opened = [read_pieces(io.BytesIO(data), "a.parquet", ReadOptions()) for _ in range(6)]
    firsts = [next(pieces) for pieces in opened]
    assert len(readers(os.getpid())) == 3
    for first, pieces in zip(firsts, opened, strict=True):
        assert [piece.batch.events.earliest[0] for piece in (first, *pieces)] == [
            number * BATCH_ROWS * 1_000_000 for number in range(3)
        ]


def test_one_reader_serves_many_files_even_after_its_thread_has_ended():
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(clean_events, FILES["a.xlsx"], "a.xlsx").result() == EVENTS
    first = readers(os.getpid())
    assert clean_events(parquet(pa.table(COLUMNS)), "a.parquet") == EVENTS
    assert readers(os.getpid()) == first
    assert len(first) == 1


def test_the_daemon_holds_such_a_file_and_reads_the_others(tmp_path):
    with Site(tmp_path) as site:
        (site.inbox / "stray.xlsx").write_bytes(stray_workbook())
        (site.inbox / "good.xlsx").write_bytes(FILES["a.xlsx"])
        (site.inbox / "mast.dat").write_text("entity,event,time\na,gust,2026-03-14\n")
        said = site.once()
        assert site.status()["events"] == 3
        assert "stray cell" in said
        assert "allocation" not in said


def test_a_busy_reader_dies_with_its_parent(tmp_path):
    (tmp_path / "endless.py").write_text("def read(file):\n    yield from ['started'] * 2\n    9**9**99\n")
    code = (
        "import io, endless\n"
        "from farpam_storage.formats.inputs.capped import read_capped\n"
        "for item in read_capped(endless.read, io.BytesIO(), 1 << 28, None): print(item, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"started\n"
        (reader,) = readers(parent.pid)
        descriptor = os.pidfd_open(reader)
        parent.kill()
    has_ended = select.select([descriptor], [], [], 30)[0]
    os.close(descriptor)
    assert has_ended
