"""Lines of text for millions of patterns or events.

Python decides how each label, entity and count is spelled, once. These loops only put the pieces in order.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from farpam_core.data.tree import JOINED

cdef enum:
    BLOCK = 32  # pieces are copied in whole blocks, so sources and targets have this much room to spare
    LONGEST_TIME = 32

cdef const int64_t TICKS = 1000000
cdef const int64_t DAY = 86400000000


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

    cdef inline Py_ssize_t size(self, Py_ssize_t piece) noexcept nogil:
        return self.starts[piece + 1] - self.starts[piece]

    cdef inline char* put(self, char* out, Py_ssize_t piece) noexcept nogil:
        cdef const char* source = self.chars + self.starts[piece]
        cdef Py_ssize_t size = self.size(piece), at = 0
        while at < size:
            memcpy(out + at, source + at, BLOCK)
            at += BLOCK
        return out + size


def pattern_lines(
    const int64_t[::1] offsets,
    const int32_t[::1] symbols,
    Pieces labels,
    Pieces numbers,
    const int32_t[::1] numbers_of,
    bint numbers_first,
):
    """A line for each spelled pattern: a piece for each of its symbols, and one for its numbers.

    `labels` has three pieces a label: to open a pattern, to open a later step, and to join the step before.
    Numbers that come last end in the newline.
    """
    cdef Py_ssize_t n_lines = numbers_of.shape[0], line, at, size = 0
    cdef int32_t joined = JOINED
    cdef int32_t[::1] pieces = np.empty(symbols.shape[0], np.int32)
    for line in range(n_lines):
        for at in range(offsets[line], offsets[line + 1]):
            pieces[at] = 3 * (symbols[at] & ~joined) + (at > offsets[line]) + (symbols[at] >= joined)
            size += labels.size(pieces[at])
        size += numbers.size(numbers_of[line]) + numbers_first
    text = np.empty(size + BLOCK, np.int8)
    cdef char[::1] chars = text
    cdef char* out = &chars[0]
    with nogil:
        for line in range(n_lines):
            if numbers_first:
                out = numbers.put(out, numbers_of[line])
            for at in range(offsets[line], offsets[line + 1]):
                out = labels.put(out, pieces[at])
            out[0] = c"\n"
            out = out + 1 if numbers_first else numbers.put(out, numbers_of[line])
    return text[:size].data


def event_lines(
    Pieces entities,
    const int32_t[::1] entity,
    Pieces labels,
    const int32_t[::1] label,
    const int64_t[::1] earliest,
    Pieces between,
    const int64_t[::1] latest,
    Pieces endings,
    const int32_t[::1] ending_of,
    bint dated,
):
    """A line for each event, of these parts in this order. Times are as `times.format_time` writes them."""
    cdef Py_ssize_t n_lines = entity.shape[0], i, size = BLOCK
    for i in range(n_lines):
        size += entities.size(entity[i]) + labels.size(label[i]) + endings.size(ending_of[i])
    text = np.empty(size + n_lines * (2 * LONGEST_TIME + between.size(0)), np.int8)
    cdef char[::1] chars = text
    cdef char* out = &chars[0]
    with nogil:
        for i in range(n_lines):
            out = labels.put(entities.put(out, entity[i]), label[i])
            out = put_date(out, earliest[i]) if dated else put_number(out, earliest[i])
            out = between.put(out, 0)
            out = put_date(out, latest[i]) if dated else put_number(out, latest[i])
            out = endings.put(out, ending_of[i])
    return text[: out - &chars[0]].data


cdef inline char* put_digits(char* out, uint64_t number, int width, char then) noexcept nogil:
    """Exactly `width` digits, and one more character."""
    cdef int at
    for at in range(width - 1, -1, -1):
        out[at] = c"0" + number % 10
        number //= 10
    out[width] = then
    return out + width + 1


cdef char* put_number(char* out, int64_t ticks) noexcept nogil:
    if ticks < 0:
        out[0] = c"-"
        return put_number(out + 1, -ticks)
    cdef int64_t whole = ticks // TICKS, fraction = ticks % TICKS, bound = 10
    cdef int width = 1
    while whole >= bound:
        width += 1
        bound *= 10
    out = put_digits(out, whole, width, c".")
    if fraction == 0:
        return out - 1
    out = put_digits(out, fraction, 6, c"0")
    while (out - 1)[0] == c"0":
        out -= 1
    return out


cdef char* put_date(char* out, int64_t ticks) noexcept nogil:
    # Days are counted from 1 March of the year -80000: every tick is later, and a leap day ends its year.
    cdef uint64_t since = ticks + (719468 + 200 * 146097) * DAY
    cdef uint64_t days = since // DAY, seconds = since % DAY // TICKS, fraction = since % TICKS
    cdef uint64_t centuries = (4 * days + 3) // 146097
    days -= 146097 * centuries // 4
    cdef uint64_t years = (4 * days + 3) // 1461
    days -= 1461 * years // 4
    cdef uint64_t months = (5 * days + 2) // 153
    days -= (153 * months + 2) // 5
    cdef int64_t year = <int64_t>(100 * centuries + years + (months >= 10)) - 80000
    if 0 <= year <= 9999:
        out = put_digits(out, year, 4, c"-")
    else:
        out[0] = c"-" if year < 0 else c"+"
        out = put_digits(out + 1, -year if year < 0 else year, 6, c"-")
    out = put_digits(out, (months + 2) % 12 + 1, 2, c"-")
    out = put_digits(out, days + 1, 2, c"T")
    out = put_digits(out, seconds // 3600, 2, c":")
    out = put_digits(out, seconds // 60 % 60, 2, c":")
    if fraction == 0:
        return put_digits(out, seconds % 60, 2, c"Z")
    return put_digits(put_digits(out, seconds % 60, 2, c"."), fraction, 6, c"Z")
