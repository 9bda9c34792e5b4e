"""Finds the header of delimited text, and with it the delimiter, below any titles."""

import re
from collections.abc import Iterator
from dataclasses import replace

from farpam_storage.formats.batch import FileError, UndecidedError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.options import LineRange
from farpam_storage.formats.raw.limits import LONGEST_LINE
from farpam_storage.formats.rows.columns import HEADER_LINES, find_header, numbered_repeats
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.text._delimited import looks_like_time
from farpam_storage.formats.text.header_names import Columns, split_row
from farpam_storage.formats.text.lines import NOT_TEXT
from farpam_storage.formats.text.non_rows import header_in, with_captions

_DELIMITERS = ",;\t|"
#: The most lines that the quoted names of a header may take.
_MOST_NAME_LINES = 10
#: A header that is not found is looked for in so many lines, to say how many to skip.
_ADVISED_LINES = 2000
_OPENS_QUOTE = re.compile(r'(?:^|[,;\t|]) *"')


def pass_header(job: Job, data: bytes, cursor: Cursor, is_final: bool) -> Cursor:
    """The place after the header, which is below any titles. It has none if that is not all there yet."""
    text = data.lstrip()
    if not text:
        return replace(cursor, line=cursor.line + data.count(b"\n"))
    start = data.rfind(b"\n", 0, len(data) - len(text)) + 1
    cursor = replace(cursor, line=cursor.line + data.count(b"\n", 0, start))
    head = data[start : start + LONGEST_LINE]
    lines = _first_lines(head, HEADER_LINES)
    try:
        number, row, delimiter = _find(job, lines)
    except UndecidedError as error:
        raise _with_cause(error, job, _first_lines(head, _ADVISED_LINES), cursor.line) from None
    if job.options.header:
        return _with_given_header(job, replace(cursor, delimiter=delimiter), row, cursor.line + number + 1)
    if not is_final and any(_may_go_on(lines, above) for above in range(number + 1)):
        return cursor
    titles = [line for line in lines[:number] if line.strip()]
    cursor = replace(cursor, line=cursor.line + number, delimiter=delimiter)
    _refuse_rows_above(job, titles, split_row(row, delimiter), cursor)
    return under_header(with_captions(cursor, titles), row)


def _with_given_header(job: Job, cursor: Cursor, first_row: str, line: int) -> Cursor:
    """The cursor with the names in the option `header`, which must not contradict the file's own."""
    names = tuple(split_row(job.options.header or "", ","))
    job.plan(numbered_repeats(names))  # raises if a column is missing
    cursor = replace(cursor, header=names, is_under_header=True)
    if header_in(first_row, job, cursor) not in ((), names):
        raise FileError(
            f"line {line} is a header that disagrees with `header`: leave out that option, "
            f"or if the line is wrong, give skip_lines={LineRange(line, line)}"
        )
    return cursor


def under_header(cursor: Cursor, row: str) -> Cursor:
    """The place after `row`, which is at `cursor` and starts a table."""
    header = split_row(row.lstrip("\0"), cursor.delimiter)
    return replace(cursor, line=cursor.line + row.count("\n") + 1, header=tuple(header), is_under_header=True)


def _find(job: Job, lines: list[str]) -> tuple[int, str, str]:
    """The header's line number, text and delimiter. With the option `header`, those of a row that fits it."""
    tried = []

    def rows() -> Iterator[list[str]]:
        for candidate in _candidates(lines, job.options.delimiter):
            tried.append(candidate)
            yield split_row(candidate[1], candidate[2])

    if not job.options.header:
        return tried[find_header(rows(), job.options, job.changes)]
    n_names = len(split_row(job.options.header, ","))
    if not any(len(row) == n_names for row in rows()):
        raise UndecidedError(f"no line has the {n_names} cells that `header` names")
    return tried[-1]


def _candidates(lines: list[str], given: str | None) -> Iterator[tuple[int, str, str]]:
    """Each line with each likely delimiter. One that opens a quote comes first with those that close it."""
    for number, line in enumerate(lines):
        for row in dict.fromkeys([_whole_row(lines, number) or line, line]):
            if "\0" in row:
                continue
            for delimiter in [given] if given else sorted(_DELIMITERS, key=row.count, reverse=True):
                if given or delimiter in row or delimiter == ",":
                    yield number, row, delimiter


def _whole_row(lines: list[str], number: int) -> str | None:
    """A line and those after it, until its quotes are closed. None if they stay open."""
    n_quotes = 0
    for end, line in enumerate(lines[number : number + _MOST_NAME_LINES], number + 1):
        n_quotes += line.count('"')
        if n_quotes % 2 == 0:
            return "\n".join(lines[number:end])
    return None


def _may_go_on(lines: list[str], number: int) -> bool:
    """Whether a line opens a quote that lines which are still to come may close."""
    if len(lines) >= number + _MOST_NAME_LINES or not _OPENS_QUOTE.search(lines[number]):
        return False
    return _whole_row(lines, number) is None


def _with_cause(error: UndecidedError, job: Job, lines: list[str], n_before: int) -> UndecidedError:
    """The error of not finding the header in the first of the lines, or else what has hidden it."""
    if lines and "\0" in lines[0]:
        return UndecidedError(f"the first line {NOT_TEXT}")
    try:
        n_above = n_before + HEADER_LINES + _find(job, lines[HEADER_LINES:])[0]
    except UndecidedError:
        return error
    return UndecidedError(
        f"the header seems to be line {n_above + 1}: if no line above it is a row, give skip_lines={n_above}"
    )


def _first_lines(data: bytes, n_lines: int) -> list[str]:
    return [line.decode() for line in data.split(b"\n", n_lines)[:-1]]


def _refuse_rows_above(job: Job, titles: list[str], header: list[str], cursor: Cursor) -> None:
    """Rows above the header, as in a file that was sorted, must not be lost as titles."""
    if not titles or (len(titles) == 1 and len(header) < 3):  # such as "Exported,2026-01-31"
        return
    columns = Columns(job, header)
    for title in titles:
        cells = split_row(title, cursor.delimiter)
        if len(cells) != len(header) or not looks_like_time(cells[columns.time]):
            return
        if not all(cells[place] for place in columns.places([*columns.plan.entity, *columns.plan.event])):
            return
    raise FileError(
        f"the lines above the header, which is line {cursor.line + 1}, look like rows: "
        f"to read them, give its names in `header`; to leave them out, give skip_lines={cursor.line}"
    )
