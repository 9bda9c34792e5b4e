"""Finds the cells of delimited text, so that a fault costs one row and is reported at its line."""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy, memset
from libcpp.vector cimport vector

import numpy as np

cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t bits)

cdef enum:
    TAB = 9
    NEWLINE = 10
    SPACE = 32
    QUOTE = 34
    DATE_DIGITS = 5  # a cell with so many is taken for a time, whatever else it holds

cdef enum Outcome:
    GOOD
    BLANK
    TOO_FEW
    TOO_MANY
    NOT_TEXT
    UNCLOSED  # here and below, the end of the row was not reached
    AFTER_QUOTE
    PENDING  # a quote is open where the data ends

FAULTS = {
    TOO_FEW: "the row has fewer cells than the header",
    TOO_MANY: (
        "the row has more cells than the header: put quotes around a cell that holds the delimiter, "
        "or if a column has no name, give all the names in `header`"
    ),
    NOT_TEXT: "the row holds bytes that are not text, or follows NUL bytes: check `encoding`",
    UNCLOSED: "the row has a quote that is never closed",
    AFTER_QUOTE: "the row has text after a closing quote",
}


cdef struct OddRow:
    int32_t line
    int32_t start
    int32_t end
    int32_t outcome
    int32_t row  # among the good rows, if it is one


cdef struct Scan:
    const uint8_t* data  # ends in a newline
    uint8_t* unquoted  # a copy of data in which doubled quotes are undone; NULL if it has none
    int32_t n_unquoted  # how far that copy has been written to
    int32_t size
    int32_t at
    int32_t line
    int32_t longest_row
    int32_t n_columns
    int32_t time_column
    uint8_t delimiter
    bint joins_tabs  # a run of tabs is one delimiter
    int32_t start  # of the cell last read
    int32_t end
    int32_t column  # of the quoted cell that is being read
    const int32_t* places  # for each of the first n_needed columns, where its cells go; or -1
    int32_t n_needed
    int32_t n_row_like  # the lines of this row, after its first, that could be rows by themselves
    bint is_in_doubt  # there are so many of those that the quote may be a stray one
    bint ends_like_row  # the last of its lines has as many cells as the header


cdef inline bint is_padding(uint8_t byte, uint8_t delimiter) noexcept nogil:
    return byte == SPACE or byte == TAB and delimiter != TAB


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10


cdef inline uint64_t first_equal(uint64_t word, uint8_t byte) noexcept nogil:
    """The lowest bit that is set is in the first of the word's bytes that equals `byte`."""
    cdef uint64_t difference = word ^ (0x0101010101010101ULL * byte)
    return (difference - 0x0101010101010101ULL) & ~difference & 0x8080808080808080ULL


cdef inline Py_ssize_t next_of(
    const uint8_t* data, Py_ssize_t at, Py_ssize_t size, uint8_t byte
) noexcept nogil:
    """The place of the next `byte` or newline. It looks at eight bytes at a time while there are so many."""
    cdef uint64_t word, found
    while at + 8 <= size:
        memcpy(&word, data + at, 8)
        found = first_equal(word, byte) | first_equal(word, NEWLINE)
        if found:
            return at + (lowest_bit(found) >> 3)  # little-endian
        at += 8
    while data[at] != byte and data[at] != NEWLINE:
        at += 1
    return at


cdef inline int time_likeness(const uint8_t* data, int32_t start, int32_t end) noexcept nogil:
    """2 for a cell with the digits of a date, 1 for one with more digits than letters, and 0 for words."""
    cdef int32_t at, n_digits = 0, n_letters = 0
    for at in range(start, end):
        n_digits += is_digit(data[at])
        n_letters += <uint8_t>((data[at] | 32) - 97) < 26
        if n_digits == DATE_DIGITS:
            return 2
    return n_digits > n_letters


cdef inline bint has_time(const uint8_t* data, int32_t start, int32_t end) noexcept nogil:
    """Whether a cell is like a time. Nearly all times start with two digits, so that is tried first."""
    if end - start >= 2 and is_digit(data[start]) and is_digit(data[start + 1]):
        return True
    return time_likeness(data, start, end) > 0


cdef void note_inner_line(Scan* scan, int32_t at, const int32_t* starts, const int32_t* ends) noexcept nogil:
    """Notes whether a line within quotes could be a row: it has the header's number of cells, and a time.

    One such line casts doubt on a quote in a column in use. Other columns hold notes, so they need two.
    """
    cdef const uint8_t* data = scan.data
    cdef int32_t start, place, n_cells = 0
    cdef int likeness = 0, least_likeness = 1
    cdef bint is_used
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
    if 0 <= scan.time_column < scan.column:  # the row's own time has been read
        place = scan.places[scan.time_column]
        least_likeness = max(1, time_likeness(data, starts[place], ends[place]))
    scan.ends_like_row = n_cells == scan.n_columns
    if scan.ends_like_row and likeness >= least_likeness:
        scan.n_row_like += 1
        is_used = scan.column < scan.n_needed and scan.places[scan.column] >= 0
        scan.is_in_doubt = is_used or scan.n_row_like > 1


cdef bint cannot_close(const Scan* scan, Py_ssize_t at) noexcept nogil:
    """Whether the next quote has text after it. That spares a look at each line up to there."""
    cdef const uint8_t* quote = <const uint8_t*>memchr(scan.data + at, QUOTE, scan.size - at)
    return quote != NULL and quote[1] > SPACE and quote[1] != QUOTE and quote[1] != scan.delimiter


cdef inline Outcome read_quoted(
    Scan* scan, int32_t row_start, const int32_t* starts, const int32_t* ends
) noexcept nogil:
    cdef const uint8_t* data = scan.data
    cdef Py_ssize_t at = scan.at + 1, end
    cdef int32_t first_line = scan.line
    scan.start = at
    at = next_of(data, at, scan.size, QUOTE)  # up to here, nothing needs copying
    if data[at] == NEWLINE and cannot_close(scan, at):
        return UNCLOSED
    end = at
    while data[at] != QUOTE or data[at + 1] == QUOTE:
        if data[at] == NEWLINE:
            if at - row_start > scan.longest_row or scan.column >= scan.n_columns:
                return UNCLOSED
            if at + 1 == scan.size:
                if scan.line == first_line:  # any doubt is about an earlier cell, which did close
                    scan.is_in_doubt = False
                return PENDING
            note_inner_line(scan, at + 1, starts, ends)
            scan.line += 1
        if scan.unquoted:
            scan.unquoted[end] = data[at]
            scan.n_unquoted = end + 1
        at += 1 + (data[at] == QUOTE)
        end += 1
    at += 1
    while data[at] != scan.delimiter and is_padding(data[at], scan.delimiter):
        at += 1
    scan.at = at
    if scan.unquoted:
        data = scan.unquoted
    while scan.start < end and data[scan.start] <= SPACE:
        scan.start += 1
    while scan.start < end and data[end - 1] <= SPACE:
        end -= 1
    scan.end = end
    return GOOD if scan.data[at] == scan.delimiter or scan.data[at] == NEWLINE else AFTER_QUOTE


cdef inline Outcome read_row(Scan* scan, int32_t* starts, int32_t* ends) noexcept nogil:
    """Reads one row and passes its newline. Column c goes to `starts[places[c]]` and `ends[places[c]]`."""
    cdef const uint8_t* data = scan.data
    cdef uint8_t delimiter = scan.delimiter
    cdef uint8_t other_padding = TAB if delimiter != TAB or scan.joins_tabs else SPACE
    cdef Py_ssize_t at = scan.at, row_start = at, start, end, column = 0, last_filled = -1
    cdef int32_t n_columns = scan.n_columns, n_needed = scan.n_needed
    cdef const int32_t* places = scan.places
    cdef Outcome outcome
    while True:
        while data[at] == SPACE or data[at] == other_padding:
            at += 1
        if data[at] == QUOTE:
            scan.at = at
            scan.column = column
            outcome = read_quoted(scan, row_start, starts, ends)
            if outcome != GOOD:
                return outcome
            at, start, end = scan.at, scan.start, scan.end
        else:
            start = at
            at = next_of(data, at, scan.size, delimiter)
            end = at
            while end > start and is_padding(data[end - 1], delimiter):
                end -= 1
        if end > start:
            last_filled = column
        if column < n_needed and places[column] >= 0:
            starts[places[column]] = start
            ends[places[column]] = end
        column += 1
        at += 1
        if data[at - 1] == NEWLINE:
            break
    scan.at = at
    scan.line += 1
    if last_filled < 0:
        return BLANK
    if column < n_needed or (scan.joins_tabs and last_filled + 1 < n_columns):
        return TOO_FEW
    return TOO_MANY if last_filled >= n_columns else GOOD


cdef bint has_stray_quote(const Scan* scan, Outcome outcome, int32_t n_lines) noexcept nogil:
    """Whether the lines that a quote has joined are not one row after all.

    A quote that closes properly is believed, unless it is closed by a row that has an inch mark, say.
    """
    if outcome == GOOD or outcome == BLANK:
        return n_lines > 2 and scan.is_in_doubt and scan.ends_like_row
    if outcome == TOO_FEW or outcome == TOO_MANY:
        return scan.n_row_like > 0
    return True


cdef void pass_line(Scan* scan, int32_t start, int32_t line) noexcept nogil:
    """Goes on after the first line of a faulty row, as if the lines after it had not been touched."""
    cdef int32_t at = start
    while scan.data[at] != NEWLINE:
        at += 1
    scan.at, scan.line = at + 1, line + 1
    if scan.n_unquoted > at:
        memcpy(scan.unquoted + at, scan.data + at, scan.n_unquoted - at)
        scan.n_unquoted = 0


def count_lines(const uint8_t[::1] data):
    cdef Py_ssize_t at
    cdef Py_ssize_t start = 0
    cdef int32_t n_lines = 0
    cdef uint8_t n_in_run  # counting in bytes lets the compiler take many at once
    with nogil:
        while start < data.shape[0]:
            n_in_run = 0
            for at in range(start, min(start + 192, data.shape[0])):
                n_in_run += data[at] == NEWLINE
            n_lines += n_in_run
            start += 192
    return n_lines


def looks_like_time(str cell):
    """Whether a cell has digits as a time does and a word does not."""
    cdef bytes data = cell.encode()
    return has_time(data, 0, len(data))


def split_rows(
    bytes data,
    uint8_t delimiter,
    bint joins_tabs,
    int n_columns,
    list wanted,
    int time_column,
    int longest_row,
    bint has_more,
    bint may_grow,
):
    """Splits whole lines into cells, and keeps those of the `wanted` columns.

    Gives the data that the cells refer to; their starts and ends by wanted column and row; each row's line
    and offset; the odd rows; and how many lines were read. Odd rows are those with a fault, and those with
    nothing like a time in `time_column`, which is a wanted column or -1. They come as the fields of OddRow.

    Reading stops before a quote that is still open if the file `has_more` lines, or if it `may_grow` and
    the quote is not in doubt.
    """
    if not data.endswith(b"\n"):
        raise ValueError("the last line is not complete")
    cdef Scan scan
    memset(&scan, 0, sizeof(Scan))
    scan.data = data
    scan.size = len(data)
    scan.longest_row = longest_row
    scan.n_columns = n_columns
    scan.time_column = time_column
    scan.delimiter = delimiter
    scan.joins_tabs = joins_tabs
    cdef const uint8_t* text = scan.data
    unquoted = bytearray(data) if b'"' in data and b'""' in data else None
    if unquoted is not None:
        scan.unquoted = unquoted
        text = scan.unquoted
    cdef bint has_nul = b"\0" in data
    cdef int32_t n_needed = max(wanted, default=0) + 1, n_rows = 0, row_start, row_line
    cdef int32_t capacity = min(count_lines(data), len(data) // n_needed) + 1
    cdef vector[int32_t] places = vector[int32_t](n_needed, -1)
    for place, column in enumerate(wanted):
        places[column] = place * capacity
    scan.places = places.data()
    scan.n_needed = n_needed
    spans = np.empty((2, len(wanted) + 1, capacity), np.int32)  # one more for the rows' lines and offsets
    cdef int32_t[:, ::1] starts = spans[0], ends = spans[1]
    cdef Py_ssize_t last = len(wanted)
    cdef Py_ssize_t time = wanted.index(time_column) if time_column >= 0 else -1
    cdef vector[OddRow] odd_rows
    cdef Outcome outcome
    with nogil:
        while scan.at < scan.size:
            row_start, row_line = scan.at, scan.line
            outcome = read_row(&scan, &starts[0, n_rows], &ends[0, n_rows])
            if outcome >= UNCLOSED or scan.line > row_line + 1:
                if outcome == PENDING and (has_more or (may_grow and not scan.is_in_doubt)):
                    scan.line = row_line
                    break
                if outcome == AFTER_QUOTE and scan.line == row_line:
                    pass_line(&scan, row_start, row_line)
                elif has_stray_quote(&scan, outcome, scan.line - row_line):
                    outcome = UNCLOSED
                    pass_line(&scan, row_start, row_line)
                scan.n_row_like = 0
                scan.is_in_doubt = False
            if has_nul and memchr(scan.data + row_start, 0, scan.at - row_start):
                outcome = NOT_TEXT
            if outcome == GOOD:
                starts[last, n_rows], ends[last, n_rows] = row_line, row_start
                if time < 0 or not has_time(text, starts[time, n_rows], ends[time, n_rows]):
                    odd_rows.push_back(OddRow(row_line, row_start, scan.at - 1, GOOD, n_rows))
                n_rows += 1
            elif outcome != BLANK:
                odd_rows.push_back(OddRow(row_line, row_start, scan.at - 1, outcome, -1))
    odd = np.empty((odd_rows.size(), 5), np.int32)
    cdef int32_t[:, ::1] odd_view = odd
    if odd_rows.size():
        memcpy(&odd_view[0, 0], odd_rows.data(), odd_rows.size() * sizeof(OddRow))
    spans = spans[:, :, :n_rows]
    return unquoted or data, *spans[:, :last], *spans[:, last], odd.T.copy(), scan.line
