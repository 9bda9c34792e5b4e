"""JSON text. A kernel takes the lines or items that are plain objects, and the json module the rest."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from farpam_core.data.arrays import Int32s
from farpam_core.data.events import Texts
from farpam_storage.formats._cells import Numbering
from farpam_storage.formats.batch import REJECT_TEXT
from farpam_storage.formats.cells import BATCH_ROWS, Cells, Column, Table, renamed
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.lines import Part, Rest
from farpam_storage.formats.names import printable
from farpam_storage.formats.objects import OBJECT_ROWS, json_items, json_lines_part, object_parts
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.text._delimited import count_lines
from farpam_storage.formats.text._json_lines import split_array, split_objects, split_post

_LEADING_NUL = re.compile(rb"^\0", re.MULTILINE)
_ARRAY_START = re.compile(rb"[ \t\r\n]*\[")


def parse_json_lines(job: Job, data: bytes, cursor: Cursor, rest: Rest) -> Iterator[Part]:
    if b"\0" in data:  # no piece of an object is an object, so a line that follows a hole can be trusted
        data = _LEADING_NUL.sub(b"", data)
    part = _part(job, data, *split_objects(data, cursor.line))
    yield replace(part, cursor=replace(cursor, line=cursor.line + count_lines(data)))


def posted_json_parts(job: Job, body: bytes) -> Iterator[Part]:
    """The rows of a post that is an array or is laid out over lines. A broken one costs only itself."""
    data = body.lstrip() + b"\n"
    at = 0
    line = 1 + body.count(b"\n", 0, len(body) + 1 - len(data))
    while at < len(data):
        found, others, at, line = split_post(data, at, line, BATCH_ROWS)
        yield _part(job, data, found, others)


def _part(job: Job, data: bytes, found: tuple[bytes, Int32s, Int32s], others: Int32s) -> Part:
    """What the kernel found, with what the json module makes of the others.

    Of those that are surely bad, it reads only as many as are listed, to say what is wrong with them.
    """

    def texts(places: Int32s) -> Iterator[tuple[int, str]]:
        for line, start, end in places.T.tolist():
            yield line, data[start:end].decode()

    places = found[2]
    is_read = others[3] != 0
    is_read[np.flatnonzero(~is_read)[: job.most_listed]] = True
    part = json_lines_part(texts(others[:3, is_read]), job.most_listed)
    if part.table:  # rows that the kernel does not take, such as a batch on one line
        places = np.hstack([places, others[:3, is_read]])
        part = json_lines_part(texts(places[:, places[1].argsort()]), job.most_listed)
    elif places.size:
        part = replace(part, table=_LinesTable(data, *found))
    return replace(part, n_unlisted=part.n_unlisted + int(np.count_nonzero(~is_read)))


def json_document_parts(job: Job, document: bytes) -> Iterator[Part]:
    """The rows of UTF-8 that is an array or is laid out over lines."""
    data, at, line = document.removeprefix(BOM_UTF8) + b"\n", 0, 1
    del document
    if opening := _ARRAY_START.match(data):
        at, line = opening.end(), 1 + opening[0].count(b"\n")
        while True:
            found, at, line = split_array(data, at, line, OBJECT_ROWS)
            if not found[2].size:
                break
            yield Part(_LinesTable(data, *found))
    # From the start of its line, so that an error has the right column.
    indent = data[data.rfind(b"\n", 0, at) + 1 : at].decode()
    items = json_items(indent + data[at:-1].decode(), len(indent), line, bool(opening))
    yield from object_parts(items, job.most_listed)


def _unescaped(text: str) -> str:
    return printable(json.loads(f'"{text}"', strict=False)) if "\\" in text else text


def _as_written(cells: Cells) -> Texts:
    numbering = Numbering()
    return Texts(numbering.codes(cells.data, cells.starts, cells.ends), numbering.names)


class _LinesTable(Table):
    is_sparse = True

    def __init__(self, data: bytes, keys: bytes, cells: Int32s, places: Int32s) -> None:
        self._data, self._places = data, places
        self._rows, key_ends, self._starts, self._ends, self._has_escape = cells
        key_offsets = np.append(np.int32(0), key_ends)
        self._keys = renamed(_as_written(Cells(keys, key_offsets[:-1], key_offsets[1:])), _unescaped)
        self._codes = {name: code for code, name in enumerate(self._keys.names)}
        self.names, self.n_rows = self._keys.names, places.shape[1]

    def cells(self, column: Column) -> Cells:
        starts, ends, has_escape = np.zeros((3, self.n_rows), np.int32)
        for name in reversed(column):
            found = np.flatnonzero(self._keys.codes == self._codes.get(name, -1))
            rows = self._rows[found]
            starts[rows], ends[rows], has_escape[rows] = (
                self._starts[found],
                self._ends[found],
                self._has_escape[found],
            )
        cells = Cells(self._data, starts, ends)
        if not has_escape.any():
            return cells
        texts = _as_written(cells)
        return Cells.of(list(map(_unescaped, texts.names))).take(texts.codes)

    def locate(self, row: int) -> tuple[int, str]:
        line, start, end = self._places[:, row].tolist()
        return line, self._data[start : min(end, start + 4 * REJECT_TEXT)].decode(errors="replace")
