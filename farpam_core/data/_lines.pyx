"""Lines of text for millions of rows.

Python decides how each label and number is spelled, once. These loops only put the pieces in order.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from farpam_core import times

from farpam_core.data._layout cimport is_joined, label_in

cdef enum:
    BLOCK = 32  # pieces are copied in whole blocks, so sources and targets have this much room to spare
    LONGEST_TIME = 32  # bytes

cdef enum:  # the pieces that a pattern has for each label, in their order
    OPENS_PATTERN
    OPENS_STEP
    JOINS_STEP
    PIECES_PER_LABEL

cdef const int64_t TICKS = 1000000  # as in `times`; the compiler divides quickly only by a constant
cdef int64_t FIRST_TICK = times.FIRST_TICK
cdef int64_t LAST_TICK = times.LAST_TICK


@cython.final
cdef class Pieces:
    """Numbered pieces of text, as UTF-8."""

    cdef bytes text
    cdef const char* chars
    cdef const int64_t[::1] starts

    def __init__(self, texts):
        encoded = [text.encode(errors="backslashreplace") for text in texts]
        self.starts = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        self.text = b"".join(encoded) + bytes(BLOCK)
        self.chars = self.text

    cdef inline Py_ssize_t size(self, Py_ssize_t piece) noexcept:
        return self.starts[piece + 1] - self.starts[piece]

    cdef inline char* put(self, char* out, Py_ssize_t piece) noexcept:
        """Writes a piece at `out`, and gives the place after it."""
        cdef const char* source = self.chars + self.starts[piece]
        cdef Py_ssize_t size = self.size(piece)
        cdef Py_ssize_t at = 0
        while at < size:
            memcpy(out + at, source + at, BLOCK)
            at += BLOCK
        return out + size


cdef class ColumnCells:
    """One column of some lines: the base class of the kinds below."""

    cdef readonly Py_ssize_t most_bytes  # all its cells together take no more

    cdef char* put(self, char* out, Py_ssize_t line) noexcept:
        """Writes the line's cell at `out`, and gives the place after it."""
        return out


@cython.final
cdef class PieceCells(ColumnCells):
    """The cell of line i is the piece `codes[i]`."""

    cdef Pieces pieces
    cdef const int32_t[::1] codes

    def __init__(self, Pieces pieces, const int32_t[::1] codes):
        cdef Py_ssize_t line
        self.pieces = pieces
        self.codes = codes
        for line in range(codes.shape[0]):
            self.most_bytes += pieces.size(codes[line])

    cdef char* put(self, char* out, Py_ssize_t line) noexcept:
        return self.pieces.put(out, self.codes[line])


@cython.final
cdef class PatternCells(ColumnCells):
    """Patterns, as `PatternTree.spell` gives them.

    `labels` has three pieces for each label: to open a pattern, to open a later step, and to join the step
    before.
    """

    cdef Pieces labels
    cdef const int64_t[::1] offsets
    cdef int32_t[::1] piece_of_symbol

    def __init__(self, Pieces labels, const int64_t[::1] offsets, const int32_t[::1] symbols):
        cdef int32_t piece
        cdef Py_ssize_t line, at
        cdef Py_ssize_t n_bytes = 0
        cdef int32_t[::1] piece_of_symbol = np.empty(symbols.shape[0], np.int32)
        for line in range(offsets.shape[0] - 1):
            for at in range(offsets[line], offsets[line + 1]):
                piece = PIECES_PER_LABEL * label_in(symbols[at])
                if is_joined(symbols[at]):
                    piece += JOINS_STEP
                elif at > offsets[line]:
                    piece += OPENS_STEP
                else:
                    piece += OPENS_PATTERN
                piece_of_symbol[at] = piece
                n_bytes += labels.size(piece)
        self.labels = labels
        self.offsets = offsets
        self.piece_of_symbol = piece_of_symbol
        self.most_bytes = n_bytes

    cdef char* put(self, char* out, Py_ssize_t line) noexcept:
        cdef Py_ssize_t at
        for at in range(self.offsets[line], self.offsets[line + 1]):
            out = self.labels.put(out, self.piece_of_symbol[at])
        return out


@cython.final
cdef class TimeCells(ColumnCells):
    """Times as `times.format_time` writes them, each between the texts `before` and `after`."""

    cdef Pieces around
    cdef const int64_t[::1] ticks
    cdef bint dated

    def __init__(self, const int64_t[::1] ticks, bint dated, str before, str after):
        self.around = Pieces([before, after])
        self.ticks = ticks
        self.dated = dated
        self.most_bytes = ticks.shape[0] * (self.around.size(0) + LONGEST_TIME + self.around.size(1))

    cdef char* put(self, char* out, Py_ssize_t line) noexcept:
        out = self.around.put(out, 0)
        if self.dated:
            out = put_date(out, self.ticks[line])
        else:
            out = put_number(out, self.ticks[line])
        return self.around.put(out, 1)


def join_lines(list columns, Py_ssize_t n_lines):
    """The cells of the first line, then those of the second, and so on. They hold their own separators."""
    cdef Py_ssize_t line, column
    cdef Py_ssize_t n_columns = len(columns)
    text = np.empty(sum([(<ColumnCells?>cells).most_bytes for cells in columns]) + BLOCK, np.int8)
    cdef char[::1] chars = text
    cdef char* out = &chars[0]
    for line in range(n_lines):
        for column in range(n_columns):
            out = (<ColumnCells>columns[column]).put(out, line)
    return text[: out - &chars[0]].data


cdef inline char* put_digits(char* out, uint64_t number, int width, char then) noexcept:
    """Writes exactly `width` digits, and one more character."""
    cdef int at
    for at in range(width - 1, -1, -1):
        out[at] = c"0" + number % 10
        number //= 10
    out[width] = then
    return out + width + 1


cdef char* put_number(char* out, int64_t ticks) noexcept:
    """Writes a plain number, with no zeros at the end of its fraction."""
    if ticks < 0:
        out[0] = c"-"
        return put_number(out + 1, -ticks)
    cdef int64_t whole = ticks // TICKS
    cdef int64_t fraction = ticks % TICKS
    cdef int64_t bound = 10
    cdef int width = 1
    while whole >= bound:
        width += 1
        bound *= 10
    out = put_digits(out, whole, width, c".")
    if fraction == 0:
        return out - 1  # without the point
    out = put_digits(out, fraction, 6, c"0")
    while (out - 1)[0] == c"0":
        out -= 1
    return out


cdef enum:
    SECONDS_IN_DAY = 86400
    DAYS_IN_400_YEARS = 146097
    DAYS_IN_4_YEARS = 1461
    DAYS_IN_5_MONTHS = 153  # from March on, the months' lengths repeat: 31, 30, 31, 30, 31
    DAYS_FROM_MARCH_TO_JANUARY = 306


cdef char* put_date(char* out, int64_t ticks) noexcept:
    """Writes ISO 8601 in UTC. A time beyond the calendar is written as its end."""
    cdef uint64_t since_year_1 = min(max(ticks, FIRST_TICK), LAST_TICK) - FIRST_TICK
    cdef uint64_t fraction = since_year_1 % TICKS
    cdef uint64_t seconds = since_year_1 // TICKS
    # Years are taken to start in March, so that a leap day is the last of its year. `days` counts from March
    # of the year 0, and then loses whole centuries, years and months in turn.
    cdef uint64_t days = seconds // SECONDS_IN_DAY + DAYS_FROM_MARCH_TO_JANUARY
    cdef uint64_t centuries = (4 * days + 3) // DAYS_IN_400_YEARS
    days -= DAYS_IN_400_YEARS * centuries // 4
    cdef uint64_t years = (4 * days + 3) // DAYS_IN_4_YEARS
    days -= DAYS_IN_4_YEARS * years // 4
    cdef uint64_t months = (5 * days + 2) // DAYS_IN_5_MONTHS
    days -= (DAYS_IN_5_MONTHS * months + 2) // 5
    cdef uint64_t year = 100 * centuries + years
    cdef uint64_t month = months + 3
    if month > 12:
        month -= 12
        year += 1
    seconds %= SECONDS_IN_DAY
    out = put_digits(out, year, 4, c"-")
    out = put_digits(out, month, 2, c"-")
    out = put_digits(out, days + 1, 2, c"T")
    out = put_digits(out, seconds // 3600, 2, c":")
    out = put_digits(out, seconds // 60 % 60, 2, c":")
    if fraction == 0:
        return put_digits(out, seconds % 60, 2, c"Z")
    out = put_digits(out, seconds % 60, 2, c".")
    return put_digits(out, fraction, 6, c"Z")
