"""Rows that each have their own keys: JSON Lines, JSON documents, msgpack and lists of dicts."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice, repeat
from typing import Any

import numpy as np

from farpam_storage.formats._cells import flatten
from farpam_storage.formats.batch import REJECT_TEXT, FileError, Reject
from farpam_storage.formats.cells import BATCH_ROWS, Cells, Column, Table, spell
from farpam_storage.formats.lines import LONGEST_LINE, NOT_TEXT, Part
from farpam_storage.formats.names import printable

#: Objects that are converted at a time.
OBJECT_ROWS = BATCH_ROWS // 4
#: Numbers stay text, so that no digit of a time is lost to a float.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_NEXT_VALUE = re.compile(r"[^ \t\r\n,]")

#: A line number, a value, and the text that it was read from if that is at hand.
Item = tuple[int, Any, str | None]


class _ObjectTable(Table):
    is_sparse = True

    def __init__(self, objects: list[Any], item_at: Callable[[int], Item]) -> None:
        self._item_at, self.n_rows = item_at, len(objects)
        self._columns: dict[str, list[tuple[list[int], list[Any]]]] = {}
        for name, rows, values in flatten(objects):
            self._columns.setdefault(printable(name), []).append((rows, values))
        self.names = list(self._columns)

    def cells(self, column: Column) -> Cells:
        found = [each for name in column for each in self._columns.get(name, ())]
        if found and len(found[0][0]) == self.n_rows:
            return Cells.of(found[0][1])
        by_row: dict[int, Any] = {}
        for rows, values in reversed(found):
            by_row.update(zip(rows, values, strict=True))
        return Cells.of(list(map(by_row.get, range(self.n_rows))))

    def locate(self, row: int) -> tuple[int, str]:
        item = self._item_at(row)
        return item[0], _text(item)


def _text(item: Item) -> str:
    try:
        text = item[2] or json.dumps(item[1], ensure_ascii=False, default=spell, skipkeys=True)
    except (RecursionError, ValueError):
        text = "..."
    return printable(text[:REJECT_TEXT])


def _members(value: Any) -> list[Any] | None:
    """The rows within an array, or within a wrapper such as Telegraf's {"metrics": [...]}."""
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    return value if isinstance(value, list) and (not value or dict in map(type, value)) else None


def _unwrapped(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if (type(item[1]) is dict and len(item[1]) > 1) or (members := _members(item[1])) is None:
            yield item
        else:
            yield from ((item[0], member, None) for member in members)


def _part(items: list[Item], most_listed: int | None) -> Part:
    rows = [item for item in items if isinstance(item[1], dict)]
    others = (item for item in items if not isinstance(item[1], dict))
    rejects = list(map(_reject, islice(others, most_listed)))
    table = _ObjectTable([item[1] for item in rows], rows.__getitem__) if rows else None
    return Part(table, rejects, n_unlisted=len(items) - len(rows) - len(rejects))


def _reject(item: Item) -> Reject:
    if isinstance(item[1], Exception):
        return Reject(item[0], "", f"the row cannot be unpacked: {item[1]}")
    return Reject(item[0], _text(item), "the row is not an object")


def values_part(values: list[Any], first_line: int, most_listed: int | None) -> Part:
    """The rows in some values, each numbered as a line. One that could not be read is an exception."""
    rows = [value for value in values if type(value) is dict]
    if list in map(type, values) or 1 in map(len, rows):
        values = [value for _, value, _ in _unwrapped(zip(repeat(0), values, repeat(None)))]
        rows = [value for value in values if type(value) is dict]
    is_row = np.array([type(value) is dict for value in values], np.bool_)
    places = np.flatnonzero(is_row)

    def item_at(place: int) -> Item:
        return first_line + int(place), values[place], None

    rejects = [_reject(item_at(place)) for place in np.flatnonzero(~is_row)[:most_listed]]
    table = _ObjectTable(rows, lambda row: item_at(places[row])) if rows else None
    return Part(table, rejects, n_unlisted=len(values) - len(rows) - len(rejects))


def object_parts(items: Iterable[Item], most_listed: int | None = None) -> Iterator[Part]:
    rows = _unwrapped(items)
    while some := list(islice(rows, OBJECT_ROWS)):
        yield _part(some, most_listed)


def dict_parts(rows: list[Any]) -> Iterator[Part]:
    """Plain rows need no item each, which would keep the garbage collector busy."""

    def item_at(start: int, row: int) -> Item:
        return start + row + 1, rows[start + row], None

    for start in range(0, len(rows), OBJECT_ROWS):
        some = rows[start : start + OBJECT_ROWS]
        if set(map(type, some)) == {dict} and min(map(len, some)) > 1:
            yield Part(_ObjectTable(some, partial(item_at, start)))
        else:
            yield from object_parts(zip(count(start + 1), some, repeat(None)))


def json_lines_part(lines: Iterable[tuple[int, str]], most_listed: int | None) -> Part:
    """The rows in numbered lines of JSON."""
    items: list[Item] = []
    rejects = []
    for number, line in lines:
        text = line.strip()
        if "\0" in text:
            rejects.append(Reject(number, text[:REJECT_TEXT].replace("\0", ""), f"the line {NOT_TEXT}"))
        elif text:
            try:
                items.append((number, _DECODER.decode(text), text))
            except (ValueError, RecursionError) as error:
                rejects.append(Reject(number, text[:REJECT_TEXT], f"the line is not JSON: {_problem(error)}"))
    part = _part(list(_unwrapped(items)), most_listed)
    return replace(part, rejects=[*rejects, *part.rejects])


def _problem(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at').lower()} at column {error.colno}"
    return "it is nested too deeply"


def is_json_document(head: bytes, format: str) -> bool:
    """Whether JSON that starts so is an array or is laid out over lines, and so is not JSON Lines."""
    line, newline, _ = head.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")
    if format == "jsonl":
        return bool(newline) and line.rstrip() == b"["
    is_open = bool(newline) and line.rstrip().endswith((b"{", b"[", b","))
    return line.startswith(b"[") or is_open or len(line) > LONGEST_LINE


def json_items(text: str, at: int, first_line: int, in_array: bool) -> Iterator[Item]:
    """The values from a place in the first line on. Those of an array come singly, so that few are held."""
    line, counted = first_line, at
    try:
        while (found := _NEXT_VALUE.search(text, at)) or in_array:
            at = found.start() if found else len(text)
            if text.startswith("]" if in_array else "[", at):
                at, in_array = at + 1, not in_array
                continue
            line, counted = line + text.count("\n", counted, at), at
            value, end = _DECODER.raw_decode(text, at)
            yield line, value, text[at : min(end, at + REJECT_TEXT)]
            at = end
    except (ValueError, RecursionError) as error:
        line = first_line + error.lineno - 1 if isinstance(error, json.JSONDecodeError) else line
        raise FileError(f"line {line} is not JSON: {_problem(error)}") from None
