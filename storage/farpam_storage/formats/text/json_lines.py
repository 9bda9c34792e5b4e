"""JSON with one row a line, and the decoder that parses all JSON.

The decoder is the standard library's. The faster libraries refuse what logs do hold (NaN, lone surrogates,
tabs within strings), and do not say where a value ends in a longer text.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from farpam_core.messages import Message
from farpam_storage.formats.batch import REJECT_TEXT, Reject
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.objects import NOT_AN_OBJECT, LocatedValue, PartBuilder, unwrapped
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.text.lines import NOT_TEXT, Remainder

#: Numbers stay text, so that no digit of a time or an id is lost to a float. They have no spaces to strip,
#: but that method is quicker to call than `str` is.
_NUMBERS_AS_TEXT: dict[str, Any] = dict.fromkeys(("parse_float", "parse_int", "parse_constant"), str.strip)
DECODER = json.JSONDecoder(strict=False, **_NUMBERS_AS_TEXT)
#: The same, but it refuses control characters within strings.
STRICT_DECODER = json.JSONDecoder(**_NUMBERS_AS_TEXT)
DECODER_FAILURES = (json.JSONDecodeError, RecursionError)
#: `DECODER.raw_decode` without its step of Python. Where a value is missing, it raises StopIteration.
_scan = DECODER.scan_once  # type: ignore[attr-defined]
_LEADING_NUL = re.compile(r"^\0", re.MULTILINE)
_HOLDS_NUL = Message("the line {problem}", problem=NOT_TEXT)
_TOO_DEEP = Message("it is nested too deeply")


def parse_json_lines(
    context: ReadContext, data: bytes, cursor: Cursor, remainder: Remainder
) -> Iterator[InputPart]:
    """One part for some whole lines. With its context, this is a `LineParser`."""
    text = data.decode()
    if "\0" in text:
        # A line that lost its start to NUL bytes is not JSON any more, so one that parses can be trusted.
        text = _LEADING_NUL.sub("", text)
    lines = text.split("\n")[:-1]
    part = part_of_json_texts(enumerate(lines, cursor.line + 1), context.most_listed)
    yield replace(part, cursor=replace(cursor, line=cursor.line + len(lines)))


def part_of_json_texts(texts: Iterable[tuple[int, str]], most_listed: int | None) -> InputPart:
    """The rows in texts that should each be one JSON value. Each comes after the number of its line."""
    builder = PartBuilder(most_listed, is_json=True)
    for line, text, container in builder.add_plain_json(texts, _scan):
        if container is not None:
            for row in unwrapped(LocatedValue(line, container, text)):
                builder.add(row)
        elif builder.lists_more:
            builder.add_reject(_reject(line, text))
        else:
            builder.count_bad_row()
    return builder.part()


def _reject(line: int, text: str) -> Reject:
    """For a text that is not one object or array. It is parsed again, to say why."""
    shown = text[:REJECT_TEXT]
    if "\0" in text:
        return Reject(line, shown.replace("\0", ""), _HOLDS_NUL)
    try:
        DECODER.decode(text)
    except DECODER_FAILURES as error:
        return Reject(line, shown, _not_json(json_problem(error)))
    return Reject(line, shown, NOT_AN_OBJECT)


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
