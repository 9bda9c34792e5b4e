"""JSON that is an array or is laid out over lines, in a file or in a post.

A file that is not valid is refused. In a post, a broken element costs only itself.
"""

import json
import re
from collections.abc import Callable, Iterator
from copy import copy
from itertools import chain, islice
from typing import Any, NamedTuple

from farpam_storage.formats._cells import KeyColumns
from farpam_storage.formats.batch import REJECT_TEXT, FileError
from farpam_storage.formats.cells import BATCH_ROWS
from farpam_storage.formats.objects import (
    OBJECT_ROWS,
    LocatedValue,
    ObjectTable,
    are_plain_rows,
    object_parts,
)
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.raw.limits import LONGEST_LINE, MIB
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.text.json_lines import (
    DECODER,
    DECODER_FAILURES,
    STRICT_DECODER,
    json_problem,
    part_of_json_texts,
)

#: About so many characters of an array are parsed in one call, as a *run*. Its objects stay in the
#: processor's cache until they are packed, which is over twice as quick as parsing a whole part at once.
_RUN_LENGTH = 1 << 15
#: A longer run is parsed element by element, which bounds the memory for its objects.
_LONGEST_RUN = MIB
#: An element of a post is first looked for in so many characters, and then in so many times more.
_FIRST_EXCERPT = 512
_EXCERPT_GROWTH = 8
#: A failure so near the end of an excerpt may come from the cut. The longest token is two \u escapes.
_LONGEST_TOKEN = 12
#: A broken element may be parsed again for each row within it. In all, a post is parsed at most so often.
_MOST_PASSES = 16

_SPACE = r"[ \t\r\n]*+"
#: A string without a raw newline or a NUL.
_SOUND_STRING = r'"(?:[^"\\\n\0]++|\\.)*+"'
_ARRAY_START = re.compile(rf"{_SPACE}\[")
#: The start of an array, or of an object whose first value is one.
_WRAPPER_START = re.compile(rf"(?:\{{{_SPACE}{_SOUND_STRING}{_SPACE}:{_SPACE})?\[{_SPACE}")
_BETWEEN_OBJECTS = re.compile(rf"\}}{_SPACE},{_SPACE}(?=\{{)")
_BETWEEN_VALUES = re.compile(r"[ \t\r\n,]*+")
#: In a post, the closing brackets of wrappers are passed over too.
_BETWEEN_ELEMENTS = re.compile(r"[ \t\r\n,\]}]*+")
#: What precedes a row: a comma or a brace before an object, as only arrays have, or a line with no indent.
_BEFORE_ROW = re.compile(rf'[,}}]{_SPACE}(?=\{{)|\n(?=[^ \t\r\n"\]}}])')
_SOUND_STRINGS = re.compile(rf'(?:[^"]++|{_SOUND_STRING})*+')
#: A line that starts an array of objects, or a wrapper such as Telegraf's.
_LINE_WITH_WRAPPER = re.compile(rb'\n *(?:\[\s*[{\]]|\{\s*"[^"\n]*"\s*:\s*\[)')


def is_json_document(head: bytes, format: str) -> bool:
    """Whether JSON that starts so is an array or is laid out over lines, and so is not JSON Lines."""
    line, newline, _ = head.lstrip().partition(b"\n")
    is_whole_line = bool(newline)
    if format == "jsonl":
        return is_whole_line and line.rstrip() == b"["
    goes_on = is_whole_line and line.rstrip().endswith((b"{", b"[", b","))
    return line.startswith(b"[") or goes_on or len(line) > LONGEST_LINE


def has_line_with_wrapper(data: bytes) -> bool:
    """Whether any line starts like a wrapper, within which a broken row must not cost the others."""
    return _LINE_WITH_WRAPPER.search(b"\n" + data) is not None


class _TextPosition:
    """A place in a text that only moves forward, and the number of its line."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.offset = 0
        self.line = 1

    def move_to(self, offset: int) -> None:
        self.line += self.text.count("\n", self.offset, offset)
        self.offset = offset

    def skip(self, pattern: re.Pattern[str]) -> bool:
        """Moves past what the pattern matches here, and says whether any text is left."""
        match = pattern.match(self.text, self.offset)
        if match:
            self.move_to(match.end())
        return self.offset < len(self.text)


def json_document_parts(context: ReadContext, text: str) -> Iterator[InputPart]:
    """The rows of a file. Raises FileError where it stops being JSON."""
    position = _TextPosition(text)
    array_start = _ARRAY_START.match(text)
    if array_start:
        position.move_to(array_start.end())
        yield from _plain_parts(position, position.offset, OBJECT_ROWS)
    yield from object_parts(_values(position, in_array=bool(array_start)), context.most_listed)


def _values(position: _TextPosition, in_array: bool) -> Iterator[LocatedValue]:
    """The values from the position on. The elements of an array come one by one, so that few are held."""
    text = position.text
    while position.skip(_BETWEEN_VALUES) or in_array:  # an array that is left open fails in the decoder
        start = position.offset
        next_bracket = "]" if in_array else "["
        if text.startswith(next_bracket, start):
            in_array = not in_array
            position.move_to(start + 1)
            continue
        try:
            value, end = DECODER.raw_decode(text, start)
        except DECODER_FAILURES as error:
            line = error.lineno if isinstance(error, json.JSONDecodeError) else position.line
            raise FileError(
                "line {line} is not JSON: {problem}", line=line, problem=json_problem(error)
            ) from None
        yield LocatedValue(position.line, value, text[start : min(end, start + REJECT_TEXT)])
        position.move_to(end)


def _plain_parts(position: _TextPosition, start: int, most_rows: int) -> Iterator[InputPart]:
    """Parses the elements of an array from `start` on, run by run, for as long as all are plain rows.

    A part has about `most_rows`. The position is moved past each part that is given.
    """
    text = position.text
    runs = _plain_runs(text, start)
    for first_run in runs:  # the inner loop takes the other runs of this part
        position.move_to(start)
        locate_row = _row_locator(position)
        columns = KeyColumns(is_json=True)
        for run in chain([first_run], runs):
            columns.extend(run.rows)
            start = run.next_start
            if columns.n_rows >= most_rows:
                break
        position.move_to(start)
        yield InputPart(ObjectTable(columns, locate_row))


class _PlainRun(NamedTuple):
    rows: list[Any]
    next_start: int


def _plain_runs(text: str, start: int) -> Iterator[_PlainRun]:
    """The elements of an array from `start` on, up to the first run that is not all plain rows.

    A run is cut where one object seems to follow another. If that is within a row or a string after all,
    the run is not valid JSON, and this ends before it.
    """
    last_bracket = text.rfind("]")
    while True:
        cut = _BETWEEN_OBJECTS.search(text, start + _RUN_LENGTH)
        end = cut.start() + 1 if cut else last_bracket
        if not 0 < end - start <= _LONGEST_RUN:
            return
        try:
            rows = STRICT_DECODER.decode(f"[{text[start:end]}]")
        except DECODER_FAILURES:
            return
        if not are_plain_rows(rows):
            return
        start = cut.end() if cut else end
        yield _PlainRun(rows, start)


def _row_locator(position: _TextPosition) -> Callable[[int], LocatedValue]:
    """Finds a row by its index from the position on. It parses the rows again, up to the last asked for."""
    values = _values(copy(position), in_array=True)
    located: list[LocatedValue] = []

    def locate_row(index: int) -> LocatedValue:
        while len(located) <= index:
            line, _, text = next(values)
            located.append(LocatedValue(line, None, text))
        return located[index]

    return locate_row


def posted_json_parts(context: ReadContext, text: str) -> Iterator[InputPart]:
    """The rows of a post, in whatever arrays and wrappers they are."""
    position = _TextPosition(text.rstrip())
    position.move_to(len(text) - len(text.lstrip()))
    splitter = _PostSplitter(position)
    wrapper = _WRAPPER_START.match(position.text, position.offset)
    if wrapper and _ends_as_wrapper(position.text, is_object=wrapper[0].startswith("{")):
        yield from _plain_parts(position, wrapper.end(), BATCH_ROWS)
    elements = splitter.elements()
    while some := list(islice(elements, OBJECT_ROWS)):
        yield part_of_json_texts(some, context.most_listed)


def _ends_as_wrapper(text: str, is_object: bool) -> bool:
    """Whether the text ends with its array. An object that has more keys after that is a row."""
    closing = text.rpartition("]")[2].strip()
    return closing == ("}" if is_object else "")


def _has_sound_strings(value: str) -> bool:
    """In a post, a newline within a string means that a row was cut short. A NUL stands for bad bytes."""
    if "\n" not in value and "\0" not in value:
        return True
    return _SOUND_STRINGS.fullmatch(value) is not None


class _ParsedValue(NamedTuple):
    value: Any
    end: int


class _PostSplitter:
    """Cuts a post into the texts of its rows, whether those are valid or broken."""

    def __init__(self, position: _TextPosition) -> None:
        self._position = position
        self._text = position.text
        self._post_start = position.offset
        #: How many more characters may be parsed. Without a limit, deeply nested damage takes minutes.
        self._budget = _MOST_PASSES * max(len(self._text), MIB)

    def elements(self) -> Iterator[tuple[int, str]]:
        """The line and the text of each. Wrappers are entered, and their brackets are passed over."""
        position = self._position
        while position.skip(_BETWEEN_ELEMENTS):
            start = position.offset
            wrapper = _WRAPPER_START.match(self._text, start)
            if wrapper and self._holds_rows(wrapper):
                position.move_to(wrapper.end())
                continue
            end = self._end_of_element(start)
            yield position.line, self._text[start:end]
            position.move_to(end)

    def _holds_rows(self, wrapper: re.Match[str]) -> bool:
        """Whether what starts like a wrapper is one. It may also be a row, or an array that is a bad row."""
        if wrapper[0].startswith("{"):
            parsed = self._parse(wrapper.start(), longest=LONGEST_LINE)
            if parsed:
                return len(parsed.value) == 1
        is_outermost = wrapper.start() == self._post_start
        return is_outermost or self._text.startswith(("{", "]"), wrapper.end())

    def _end_of_element(self, start: int) -> int:
        """Where a value ends. If it is broken, that is where the next row seems to start."""
        text = self._text
        if self._budget < 0:
            return len(text)
        parsed = self._parse(start, longest=len(text))
        # Another kind of value may be only the start of something broken, as 12 is of 12:30.
        if parsed and (isinstance(parsed.value, dict) or text.startswith((",", "]", "\r", "\n"), parsed.end)):
            return parsed.end
        before_row = _BEFORE_ROW.search(text, start)
        return before_row.end() if before_row else len(text)

    def _parse(self, start: int, longest: int) -> _ParsedValue | None:
        """The value at `start`, or None if it is broken or takes over `longest` characters.

        The decoder is given an excerpt, because each of its errors counts the lines of all that precedes it.
        """
        length = _FIRST_EXCERPT
        while self._budget >= 0:
            excerpt = self._text[start : start + length]
            parsed = None
            try:
                value, n_read = DECODER.raw_decode(excerpt)
                if _has_sound_strings(excerpt[:n_read]):
                    parsed = _ParsedValue(value, start + n_read)
            except json.JSONDecodeError as error:
                is_in_string = error.msg.startswith("Unterminated string")  # which points to its start
                n_read = len(excerpt) if is_in_string else error.pos
            except RecursionError:
                self._budget -= len(excerpt)
                return None
            self._budget -= n_read
            may_be_cut_short = n_read > length - _LONGEST_TOKEN
            if not may_be_cut_short or length >= longest:
                return parsed
            length = min(length * _EXCERPT_GROWTH, longest)
        return None
