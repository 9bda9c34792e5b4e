"""JSON with one row a line, and the decoder that parses all JSON.

The decoder is the standard library's. The faster libraries refuse what logs do hold (NaN, lone surrogates,
tabs within strings), and do not say where a value ends in a longer text.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from farpam_core.messages import Message
from farpam_storage.formats.batch import REJECT_TEXT, Reject
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.objects import LocatedValue, PartBuilder, are_plain_rows, unwrapped
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.text._delimited import count_lines
from farpam_storage.formats.text.json_table import RUN_LENGTH, JsonTable
from farpam_storage.formats.text.lines import NOT_TEXT, Remainder

#: Numbers stay text, so that no digit of a time or an id is lost to a float.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
#: The same, but it refuses control characters within strings.
STRICT_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
DECODER_FAILURES = (json.JSONDecodeError, RecursionError)
_LEADING_NUL = re.compile(r"^\0", re.MULTILINE)
#: The string that is put between lines to parse them as one array. Lines that hold it are parsed one by one.
_DIVIDER = "\0"
_HOLDS_NUL = Message("the line {problem}", problem=NOT_TEXT)
_TOO_DEEP = Message("it is nested too deeply")


def parse_json_lines(
    context: ReadContext, data: bytes, cursor: Cursor, remainder: Remainder
) -> Iterator[InputPart]:
    """One part for some whole lines. With its context, this is a `LineParser`."""
    text = data.decode()
    if "\0" in text:
        # A line that lost its start in a hole of NUL bytes is not JSON, so one that is can be trusted.
        text = _LEADING_NUL.sub("", text)
    first_line = cursor.line + 1
    table = _plain_table(text, first_line)
    if table is None:
        part = part_of_json_texts(enumerate(text.split("\n"), first_line), context.most_listed)
    else:
        part = InputPart(table)
    yield replace(part, cursor=replace(cursor, line=cursor.line + count_lines(data)))


def _plain_table(text: str, first_line: int) -> JsonTable | None:
    """The table of some lines, or None unless each is one plain row."""
    lines = cache(lambda: text.split("\n"))  # needed only if a row turns out to be bad

    def locate_row(index: int) -> LocatedValue:
        return LocatedValue(first_line + index, None, lines()[index].strip())

    table = JsonTable(locate_row)
    start = 0
    while start < len(text):
        end = text.index("\n", min(start + RUN_LENGTH, len(text) - 1)) + 1
        rows = _plain_rows(text[start:end])
        if rows is None:
            return None
        table.add_run(rows)
        start = end
    return table


def _plain_rows(run: str) -> list[Any] | None:
    """The rows, if each line is one plain row. One call of the decoder is far quicker than one for each line.

    The lines become an array, with a divider after each. Every second element is then a divider only if no
    line holds two values, and no value goes on over two lines.
    """
    if _DIVIDER in run:
        return None
    lines = run.split("\n")[:-1]
    elements = f',"{_DIVIDER}",'.join(lines)
    try:
        values = DECODER.decode(f'[{elements},"{_DIVIDER}"]')
    except DECODER_FAILURES:
        return None
    rows: list[Any] = values[0::2]
    if len(rows) == len(lines) and values[1::2] == [_DIVIDER] * len(lines) and are_plain_rows(rows):
        return rows
    return None


def part_of_json_texts(texts: Iterable[tuple[int, str]], most_listed: int | None) -> InputPart:
    """The rows in texts that should each be one JSON value. Each comes after the number of its line."""
    builder = PartBuilder(most_listed)
    for line, written in texts:
        text = written.strip()
        if not text:
            continue
        may_hold_rows = text.startswith(("{", "[")) and "\0" not in text
        if may_hold_rows or builder.lists_more:
            _add_json(builder, line, text)
        else:
            builder.count_bad_row()
    return builder.part()


def _add_json(builder: PartBuilder, line: int, text: str) -> None:
    if "\0" in text:
        builder.add_reject(Reject(line, text[:REJECT_TEXT].replace("\0", ""), _HOLDS_NUL))
        return
    try:
        value = DECODER.decode(text)
    except DECODER_FAILURES as error:
        if builder.lists_more:
            builder.add_reject(Reject(line, text[:REJECT_TEXT], _not_json(json_problem(error))))
        else:
            builder.count_bad_row()
        return
    for row in unwrapped(LocatedValue(line, value, text)):
        builder.add(row)


def json_problem(error: Exception) -> Message:
    """Why the decoder failed. Its messages never quote the text."""
    if not isinstance(error, json.JSONDecodeError):
        return _TOO_DEEP
    return _problem_at(error.msg, error.colno)


# A file may have millions of bad lines, but they have few distinct reasons, and a message is slow to make.
@lru_cache(maxsize=1024)
def _problem_at(description: str, column: int) -> Message:
    problem = Message.verbatim(description.removesuffix(" at").lower())
    return Message("{problem} at column {column}", problem=problem, column=column)


@lru_cache(maxsize=1024)
def _not_json(problem: Message) -> Message:
    return Message("the line is not JSON: {problem}", problem=problem)
