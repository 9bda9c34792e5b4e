"""Finds the cells of delimited text, so that a fault costs one row and is reported at its line.

A quoted cell may go on over several lines. But a stray quote would then swallow the rows after it, so the
lines within quotes are checked: if they look like rows, only the line with the quote is bad.
"""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy, memset
from libcpp.vector cimport vector

from collections import namedtuple
from enum import IntEnum

import numpy as np

cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t bits)

cdef enum:
    TAB = 9
    NEWLINE = 10
    SPACE = 32
    QUOTE = 34
    LOWER_CASE_BIT = 32
    WORD_BYTES = 8
    DATE_DIGITS = 5  # a cell with so many is taken for a time, whatever else it holds
    COUNTED_AT_ONCE = 192  # bytes: a multiple of any vector's width, and few enough to count in a byte
    NO_COLUMN = -1
    NOT_IN_TABLE = -1

cdef enum RowOutcome:
    GOOD
    BLANK
    TOO_FEW_CELLS
    TOO_MANY_CELLS
    HOLDS_NUL
    UNCLOSED_QUOTE  # with this one and those below, the end of the row was not reached
    TEXT_AFTER_QUOTE
    OPEN_AT_END  # a quote is open where the data ends

cdef enum TimeLikeness:  # in rising order
    LIKE_WORDS
    LIKE_NUMBER  # more digits than letters
    LIKE_DATE

# The outcomes that an odd row can have, for Python.
RowFault = IntEnum(
    "RowFault",
    {
        "NONE": GOOD,
        "TOO_FEW_CELLS": TOO_FEW_CELLS,
        "TOO_MANY_CELLS": TOO_MANY_CELLS,
        "HOLDS_NUL": HOLDS_NUL,
        "UNCLOSED_QUOTE": UNCLOSED_QUOTE,
        "TEXT_AFTER_QUOTE": TEXT_AFTER_QUOTE,
    },
)

SplitRows = namedtuple(
    "SplitRows",
    [
        "cell_data",  # what the cells refer to: the data, or a copy in which doubled quotes are undone
        "cell_starts",  # by wanted column and good row
        "cell_ends",
        "row_lines",  # the number of each good row's first line
        "row_offsets",  # where each good row starts
        "odd_rows",  # by field of OddRow and row
        "n_lines",  # how many were read
    ],
)


# A row that has a fault, or has nothing like a time.
cdef struct OddRow:
    int32_t line
    int32_t start
    int32_t end
    int32_t fault  # a RowFault
    int32_t table_row  # its index among the good rows, or NOT_IN_TABLE


cdef struct DelimitedScan:
    # The text, and how it is written.
    const uint8_t* data  # ends in a newline, which stops every search
    int32_t size
    uint8_t delimiter
    bint joins_tabs  # a run of tabs is one delimiter
    int32_t longest_row  # in bytes
    int32_t n_columns  # in the header
    int32_t time_column  # or NO_COLUMN
    int32_t n_needed  # columns, up to the last that is wanted
    const int32_t* places  # for each of those, its offset in the arrays of cells; NO_COLUMN if unwanted
    # A copy of the text, in which the doubled quotes of each cell are undone as it is read.
    uint8_t* unquoted  # NULL if the text has none
    int32_t n_unquoted  # how far it has been written to
    # How far the scan is.
    int32_t at
    int32_t line
    # The quoted cell that is being read.
    int32_t column
    int32_t cell_start
    int32_t cell_end
    # The lines of the current row after its first.
    int32_t n_row_like  # how many could be rows by themselves
    bint is_in_doubt  # those are so many that the quote may be a stray one
    bint ends_like_row  # the last has as many cells as the header


cdef inline bint is_padding(uint8_t byte, uint8_t delimiter) noexcept nogil:
    return byte == SPACE or (byte == TAB and delimiter != TAB)


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c"0" <= byte <= c"9"


cdef inline bint is_letter(uint8_t byte) noexcept nogil:
    return c"a" <= (byte | LOWER_CASE_BIT) <= c"z"


cdef inline uint64_t first_equal(uint64_t word, uint8_t byte) noexcept nogil:
    """The lowest bit that is set is in the first of the word's bytes that equals `byte`."""
    cdef uint64_t ones = 0x0101010101010101ULL
    cdef uint64_t top_bits = 0x8080808080808080ULL
    cdef uint64_t difference = word ^ (ones * byte)
    return (difference - ones) & ~difference & top_bits  # taking 1 from a zero byte sets its top bit


cdef inline Py_ssize_t next_of(
    const uint8_t* data, Py_ssize_t at, Py_ssize_t size, uint8_t byte
) noexcept nogil:
    """The offset of the next `byte` or newline. It looks at a word at a time while a whole one is left."""
    cdef uint64_t word, found
    while at + WORD_BYTES <= size:
        memcpy(&word, data + at, WORD_BYTES)
        found = first_equal(word, byte) | first_equal(word, NEWLINE)
        if found:
            return at + (lowest_bit(found) >> 3)  # from bits to bytes, on a little-endian machine
        at += WORD_BYTES
    while data[at] != byte and data[at] != NEWLINE:
        at += 1
    return at


cdef inline TimeLikeness time_likeness(const uint8_t* data, int32_t start, int32_t end) noexcept nogil:
    cdef int32_t at
    cdef int32_t n_digits = 0
    cdef int32_t n_letters = 0
    for at in range(start, end):
        if is_digit(data[at]):
            n_digits += 1
            if n_digits == DATE_DIGITS:
                return LIKE_DATE
        elif is_letter(data[at]):
            n_letters += 1
    return LIKE_NUMBER if n_digits > n_letters else LIKE_WORDS


cdef inline bint has_time(const uint8_t* data, int32_t start, int32_t end) noexcept nogil:
    """Whether a cell is like a time. Nearly all times start with two digits, so that is tried first."""
    if end - start >= 2 and is_digit(data[start]) and is_digit(data[start + 1]):
        return True
    return time_likeness(data, start, end) != LIKE_WORDS


cdef void note_inner_line(
    DelimitedScan* scan, int32_t at, const int32_t* starts, const int32_t* ends
) noexcept nogil:
    """Notes whether a line within quotes could be a row: it has the header's number of cells, and a time.

    One such line casts doubt on a quote in a wanted column. Other columns hold notes, so they need two.
    """
    cdef const uint8_t* data = scan.data
    cdef int32_t start, place
    cdef int32_t n_cells = 0
    cdef TimeLikeness likeness = LIKE_WORDS
    cdef TimeLikeness least_likeness = LIKE_NUMBER
    cdef bint is_wanted
    while True:
        start = at
        at = next_of(data, at, scan.size, scan.delimiter)
        if n_cells == scan.time_column:
            likeness = time_likeness(data, start, at)
        if at > start or not scan.joins_tabs:
            n_cells += 1
        if data[at] == NEWLINE:
            break
        at += 1
    if scan.time_column != NO_COLUMN and scan.time_column < scan.column:  # the row's own time has been read
        place = scan.places[scan.time_column]
        if time_likeness(data, starts[place], ends[place]) == LIKE_DATE:
            least_likeness = LIKE_DATE
    scan.ends_like_row = n_cells == scan.n_columns
    if scan.ends_like_row and likeness >= least_likeness:
        scan.n_row_like += 1
        is_wanted = scan.column < scan.n_needed and scan.places[scan.column] != NO_COLUMN
        scan.is_in_doubt = is_wanted or scan.n_row_like > 1


cdef bint cannot_close(const DelimitedScan* scan, Py_ssize_t at) noexcept nogil:
    """Whether the next quote has text after it, and so closes no cell. No line up to it then needs a look."""
    cdef const uint8_t* quote = <const uint8_t*>memchr(scan.data + at, QUOTE, scan.size - at)
    return quote != NULL and quote[1] > SPACE and quote[1] != QUOTE and quote[1] != scan.delimiter


cdef inline RowOutcome read_quoted(
    DelimitedScan* scan, int32_t row_start, const int32_t* starts, const int32_t* ends
) noexcept nogil:
    """Reads the cell whose opening quote is at `scan.at`, and moves to the delimiter or newline after it."""
    cdef const uint8_t* data = scan.data
    cdef int32_t first_line = scan.line
    cdef Py_ssize_t start = scan.at + 1
    cdef Py_ssize_t at = next_of(data, start, scan.size, QUOTE)  # up to here, nothing needs copying
    cdef Py_ssize_t end = at  # falls behind `at` by one for each doubled quote
    if data[at] == NEWLINE and cannot_close(scan, at):
        return UNCLOSED_QUOTE
    while data[at] != QUOTE or data[at + 1] == QUOTE:
        if data[at] == NEWLINE:
            if at - row_start > scan.longest_row or scan.column >= scan.n_columns:
                return UNCLOSED_QUOTE
            if at + 1 == scan.size:
                if scan.line == first_line:  # any doubt is about an earlier cell, which did close
                    scan.is_in_doubt = False
                return OPEN_AT_END
            note_inner_line(scan, at + 1, starts, ends)
            scan.line += 1
        if scan.unquoted:
            scan.unquoted[end] = data[at]
            scan.n_unquoted = end + 1
        at += 2 if data[at] == QUOTE else 1
        end += 1
    at += 1
    while data[at] != scan.delimiter and is_padding(data[at], scan.delimiter):
        at += 1
    scan.at = at
    set_trimmed_cell(scan, start, end)
    return GOOD if data[at] == scan.delimiter or data[at] == NEWLINE else TEXT_AFTER_QUOTE


cdef inline void set_trimmed_cell(DelimitedScan* scan, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """Notes the text of a quoted cell, without the spaces and control characters at its ends."""
    cdef const uint8_t* text = scan.data
    if scan.unquoted:
        text = scan.unquoted
    while start < end and text[start] <= SPACE:
        start += 1
    while start < end and text[end - 1] <= SPACE:
        end -= 1
    scan.cell_start = start
    scan.cell_end = end


cdef inline RowOutcome read_row(DelimitedScan* scan, int32_t* starts, int32_t* ends) noexcept nogil:
    """Reads one row and passes its newline. Column c goes to `starts[places[c]]` and `ends[places[c]]`."""
    cdef const uint8_t* data = scan.data
    cdef const int32_t* places = scan.places
    cdef int32_t n_columns = scan.n_columns
    cdef int32_t n_needed = scan.n_needed
    cdef uint8_t delimiter = scan.delimiter
    # Tabs before a cell are passed over as spaces are, unless each tab is a delimiter.
    cdef uint8_t other_padding = TAB if delimiter != TAB or scan.joins_tabs else SPACE
    cdef Py_ssize_t row_start = scan.at
    cdef Py_ssize_t at = row_start
    cdef Py_ssize_t column = 0
    cdef Py_ssize_t n_filled = 0  # columns, up to the last that is not empty
    cdef Py_ssize_t start, end
    cdef RowOutcome outcome
    while True:
        while data[at] == SPACE or data[at] == other_padding:
            at += 1
        if data[at] == QUOTE:
            scan.at = at
            scan.column = column
            outcome = read_quoted(scan, row_start, starts, ends)
            if outcome != GOOD:
                return outcome
            at = scan.at
            start = scan.cell_start
            end = scan.cell_end
        else:
            start = at
            at = next_of(data, at, scan.size, delimiter)
            end = at
            while end > start and is_padding(data[end - 1], delimiter):
                end -= 1
        if column < n_needed and places[column] != NO_COLUMN:
            starts[places[column]] = start
            ends[places[column]] = end
        column += 1
        if end > start:
            n_filled = column
        at += 1
        if data[at - 1] == NEWLINE:
            break
    scan.at = at
    scan.line += 1
    if n_filled == 0:
        return BLANK
    if column < n_needed or (scan.joins_tabs and n_filled < n_columns):
        return TOO_FEW_CELLS
    return TOO_MANY_CELLS if n_filled > n_columns else GOOD


cdef bint has_stray_quote(const DelimitedScan* scan, RowOutcome outcome, int32_t n_lines) noexcept nogil:
    """Whether the lines that a quote has joined are not one row after all.

    A quote that closes properly is believed, unless a whole line lies between its two ends and it is closed
    by what looks like a row, such as one that has an inch mark.
    """
    if outcome == GOOD or outcome == BLANK:
        return n_lines > 2 and scan.is_in_doubt and scan.ends_like_row
    if outcome == TOO_FEW_CELLS or outcome == TOO_MANY_CELLS:
        return scan.n_row_like > 0
    return True


cdef RowOutcome settle_quotes(
    DelimitedScan* scan, RowOutcome outcome, int32_t row_start, int32_t row_line
) noexcept nogil:
    """The final outcome of a row that took several lines, or whose end was not reached."""
    if outcome == TEXT_AFTER_QUOTE and scan.line == row_line:
        pass_line(scan, row_start, row_line)
    elif has_stray_quote(scan, outcome, scan.line - row_line):
        outcome = UNCLOSED_QUOTE
        pass_line(scan, row_start, row_line)
    scan.n_row_like = 0
    scan.is_in_doubt = False
    return outcome


cdef void pass_line(DelimitedScan* scan, int32_t start, int32_t line) noexcept nogil:
    """Goes on after the first line of a faulty row, as if the lines after it had not been touched."""
    cdef int32_t at = start
    while scan.data[at] != NEWLINE:
        at += 1
    scan.at = at + 1
    scan.line = line + 1
    if scan.n_unquoted > at:
        memcpy(scan.unquoted + at, scan.data + at, scan.n_unquoted - at)
        scan.n_unquoted = 0


def count_lines(const uint8_t[::1] data):
    """The number of newlines. This is several times as quick as `bytes.count`."""
    cdef Py_ssize_t at
    cdef Py_ssize_t start = 0
    cdef int32_t n_lines = 0
    cdef uint8_t n_in_run  # counting in a byte, with no branch, lets the compiler use vectors
    with nogil:
        while start < data.shape[0]:
            n_in_run = 0
            for at in range(start, min(start + COUNTED_AT_ONCE, data.shape[0])):
                n_in_run += 1 if data[at] == NEWLINE else 0
            n_lines += n_in_run
            start += COUNTED_AT_ONCE
    return n_lines


def looks_like_time(str cell):
    """Whether a cell has digits as a time does and a word does not."""
    cdef bytes data = cell.encode()
    return has_time(data, 0, len(data))


def split_rows(
    bytes data,
    *,
    int32_t first_line,
    uint8_t delimiter,
    bint joins_tabs,
    int n_columns,
    list wanted,
    time_column,
    int longest_row,
    bint has_more,
    bint may_grow,
):
    """Splits whole lines into cells, and keeps those of the `wanted` columns. Returns a SplitRows.

    `time_column` is one of the wanted columns, or None, and then every row is odd. Splitting stops before a
    quote that is still open if the file `has_more` lines, or if it `may_grow` and the quote is not in doubt.
    """
    if not data.endswith(b"\n"):
        raise ValueError("the last line is not complete")
    cdef DelimitedScan scan
    memset(&scan, 0, sizeof(DelimitedScan))
    scan.data = data
    scan.size = len(data)
    scan.delimiter = delimiter
    scan.joins_tabs = joins_tabs
    scan.longest_row = longest_row
    scan.n_columns = n_columns
    scan.time_column = NO_COLUMN if time_column is None else time_column
    scan.n_needed = max(wanted, default=0) + 1
    scan.line = first_line

    cell_data = data
    cdef const uint8_t* cell_text = scan.data
    if b'"' in data and b'""' in data:  # one byte is far quicker to look for than two
        cell_data = bytearray(data)
        scan.unquoted = cell_data
        cell_text = scan.unquoted

    # A good row takes at least a line, and a byte for each column. The one more is for bad rows, whose cells
    # are written after the last good row's before they turn out to be bad.
    cdef int32_t capacity = min(count_lines(data), len(data) // scan.n_needed) + 1
    cdef vector[int32_t] places = vector[int32_t](scan.n_needed, NO_COLUMN)
    for index, column in enumerate(wanted):
        places[column] = index * capacity
    scan.places = places.data()
    # Room for at least one column, so that there is always a first element to point to.
    cell_starts, cell_ends = np.empty((2, max(len(wanted), 1), capacity), np.int32)
    row_lines, row_offsets = np.empty((2, capacity), np.int32)
    cdef int32_t[:, ::1] starts = cell_starts
    cdef int32_t[:, ::1] ends = cell_ends
    cdef int32_t[::1] lines = row_lines
    cdef int32_t[::1] offsets = row_offsets

    cdef Py_ssize_t time_index = NO_COLUMN if time_column is None else wanted.index(time_column)
    cdef bint has_nul = b"\0" in data
    cdef vector[OddRow] odd_rows
    cdef int32_t n_rows = 0
    cdef int32_t row_start, row_line
    cdef RowOutcome outcome
    with nogil:
        while scan.at < scan.size:
            row_start = scan.at
            row_line = scan.line
            outcome = read_row(&scan, &starts[0, n_rows], &ends[0, n_rows])
            if outcome >= UNCLOSED_QUOTE or scan.line > row_line + 1:
                if outcome == OPEN_AT_END and (has_more or (may_grow and not scan.is_in_doubt)):
                    scan.line = row_line
                    break
                outcome = settle_quotes(&scan, outcome, row_start, row_line)
            if has_nul and memchr(scan.data + row_start, 0, scan.at - row_start):
                outcome = HOLDS_NUL
            if outcome == GOOD:
                lines[n_rows] = row_line
                offsets[n_rows] = row_start
                if time_index == NO_COLUMN or not has_time(
                    cell_text, starts[time_index, n_rows], ends[time_index, n_rows]
                ):
                    odd_rows.push_back(OddRow(row_line, row_start, scan.at - 1, GOOD, n_rows))
                n_rows += 1
            elif outcome != BLANK:
                odd_rows.push_back(OddRow(row_line, row_start, scan.at - 1, outcome, NOT_IN_TABLE))
    return SplitRows(
        cell_data=cell_data,
        cell_starts=cell_starts[:len(wanted), :n_rows],
        cell_ends=cell_ends[:len(wanted), :n_rows],
        row_lines=row_lines[:n_rows],
        row_offsets=row_offsets[:n_rows],
        odd_rows=by_field(odd_rows),
        n_lines=scan.line - first_line,
    )


cdef by_field(vector[OddRow]& odd_rows):
    """An array with one row for each field of OddRow."""
    by_row = np.empty((odd_rows.size(), sizeof(OddRow) // sizeof(int32_t)), np.int32)
    cdef int32_t[:, ::1] view = by_row
    if odd_rows.size():
        memcpy(&view[0, 0], odd_rows.data(), odd_rows.size() * sizeof(OddRow))
    return by_row.T.copy()
