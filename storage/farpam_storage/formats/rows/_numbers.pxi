# Parses cells as numbers: exactly, as ticks, or as floats. A part of _values.pyx.

from libc.math cimport NAN, isinf
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport strtod

import numpy as np


cdef extern from "<charconv>" namespace "std" nogil:
    ctypedef struct to_chars_result:
        char* ptr

    to_chars_result to_chars(char* first, char* last, int64_t value)
    to_chars_result unsigned_to_chars "std::to_chars"(char* first, char* last, uint64_t value)


cdef enum:
    N_POWERS = 20  # the powers of ten that fit 64 bits
    GROUP_DIGITS = 3
    MOST_EXPONENT_DIGITS = 5
    EXACT_BITS = 53  # a double holds every whole number of so many bits
    INTEGER_CHARS = 24  # room for any integer of 64 bits, with its sign

cdef uint64_t[N_POWERS] POWERS = [10**<object>power for power in range(N_POWERS)]


cdef struct NumberMarks:
    uint8_t point
    uint8_t other_point  # means the same
    uint8_t group  # separates thousands
    bint group_needs_point  # 1.234 alone is not taken for a thousand


cdef struct Number:  # digits * 10**exponent
    uint64_t digits  # the first 19 that count
    int64_t exponent
    bint is_negative
    bint is_marked  # it is more than digits and a sign


cdef inline const uint8_t* add_digits(
    const uint8_t* at, const uint8_t* end, Number* number, bint in_fraction
) noexcept nogil:
    """Appends a run of digits to the number, and returns where the run ends."""
    cdef uint64_t digits = number.digits
    while at < end and is_digit(at[0]):
        if digits < <uint64_t>1_000_000_000_000_000_000:  # there is room for one more
            digits = 10 * digits + (at[0] - c"0")
            if in_fraction:
                number.exponent -= 1
        elif not in_fraction:
            number.exponent += 1
        at += 1
    number.digits = digits
    return at


cdef inline const uint8_t* start_number(const uint8_t* at, Number* number) noexcept nogil:
    """Clears the number and reads its sign, if it has one. Returns where its digits start."""
    number[0] = Number(digits=0, exponent=0, is_negative=at[0] == c"-", is_marked=False)
    if at[0] == c"-" or at[0] == c"+":
        return at + 1
    return at


cdef inline bint read_exponent(const uint8_t* at, const uint8_t* end, Number* number) noexcept nogil:
    """Whether the rest of the cell is an exponent, such as e-3."""
    cdef Number power
    if end - at < 2 or (at[0] | LOWER_CASE) != c"e":
        return False
    at = start_number(at + 1, &power)
    if not 0 < end - at <= MOST_EXPONENT_DIGITS or add_digits(at, end, &power, in_fraction=False) != end:
        return False
    if power.is_negative:
        number.exponent -= <int64_t>power.digits
    else:
        number.exponent += <int64_t>power.digits
    return True


cdef inline bint read_number(
    const uint8_t* at, const uint8_t* end, NumberMarks marks, Number* number
) noexcept nogil:
    """Whether the whole cell is a number."""
    if at == end:
        return False
    cdef const uint8_t* first = start_number(at, number)
    at = add_digits(first, end, number, in_fraction=False)
    if at == end:
        return at > first
    cdef bint is_grouped = at[0] == marks.group and 0 < at - first <= GROUP_DIGITS and first[0] != c"0"
    cdef const uint8_t* group
    while is_grouped and at < end and at[0] == marks.group:
        group = at + 1
        at = add_digits(group, end, number, in_fraction=False)
        if at - group != GROUP_DIGITS:
            return False
    number.is_marked = True
    if at < end and (at[0] == marks.point or at[0] == marks.other_point):
        at = add_digits(at + 1, end, number, in_fraction=True)
        if at - first == 1:  # a point without any digit
            return False
    elif at == first or (is_grouped and marks.group_needs_point):
        return False
    return at == end or read_exponent(at, end, number)


cdef inline int64_t to_ticks(Number number, int shift, uint64_t limit) noexcept nogil:
    cdef int64_t power = number.exponent + shift
    cdef uint64_t ticks = 0
    if power >= 0 and number.digits:
        # The product in floating point is only a guard against overflow. The exact test comes below.
        if power >= N_POWERS or <double>number.digits * POWERS[power] > 2.0 * limit:
            return INT64_MAX
        ticks = number.digits * POWERS[power]
    elif -N_POWERS < power < 0:
        ticks = (number.digits + POWERS[-power] // 2) // POWERS[-power]
    if ticks >= limit:
        return INT64_MAX
    return -<int64_t>ticks if number.is_negative else <int64_t>ticks


cdef inline double to_float(Number number) noexcept nogil:
    cdef double value
    cdef char[2 * INTEGER_CHARS] text
    cdef char* at
    if number.digits < <uint64_t>1 << EXACT_BITS and -N_POWERS < number.exponent <= 0:
        value = <double>number.digits / <double>POWERS[-number.exponent]  # both exact, so rounded once
    else:  # written as DIGITSeEXPONENT, which has no point, so the locale does not matter
        at = unsigned_to_chars(text, &text[INTEGER_CHARS], number.digits).ptr
        at[0] = c"e"
        at = to_chars(at + 1, &text[2 * INTEGER_CHARS - 1], number.exponent).ptr
        at[0] = 0
        value = strtod(text, NULL)
    if isinf(value):
        return NAN
    return -value if number.is_negative else value


def read_ticks(
    const uint8_t[::1] data,
    const int32_t[::1] starts,
    const int32_t[::1] ends,
    NumberMarks marks,
    int shift,
    uint64_t limit,
):
    """Each number times 10**shift, rounded, and whether any had a mark.

    The least integer stands for no number, and the greatest for one that reaches `limit`.
    """
    result = np.empty(starts.shape[0], np.int64)
    cdef int64_t[::1] ticks = result
    cdef Number number
    cdef Py_ssize_t row
    cdef bint any_marked = False
    with nogil:
        for row in range(starts.shape[0]):
            ticks[row] = INT64_MIN
            if read_number(&data[0] + starts[row], &data[0] + ends[row], marks, &number):
                ticks[row] = to_ticks(number, shift, limit)
                any_marked |= number.is_marked
    return result, any_marked


def read_floats(
    const uint8_t[::1] data, const int32_t[::1] starts, const int32_t[::1] ends, NumberMarks marks
):
    """Each number, or NaN for what is not a finite one, and whether any had a mark."""
    result = np.empty(starts.shape[0], np.float64)
    cdef double[::1] values = result
    cdef Number number
    cdef Py_ssize_t row
    cdef bint any_marked = False
    with nogil:
        for row in range(starts.shape[0]):
            values[row] = NAN
            if read_number(&data[0] + starts[row], &data[0] + ends[row], marks, &number):
                values[row] = to_float(number)
                any_marked |= number.is_marked
    return result, any_marked


cdef inline bint starts_unit(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """A letter that is no exponent, a per cent sign, or in UTF-8 a sign such as °, µ, Ω or ℃."""
    cdef uint8_t following = at[1] if end - at > 1 else 0
    if (at[0] | LOWER_CASE) == c"e":
        return not (is_digit(following) or following == c"-" or following == c"+")
    if at[0] == 0xC2:  # signs such as ° and µ, but not the no-break space
        return following != 0xA0
    if at[0] == 0xE2:  # letterlike symbols, such as ℃
        return following == 0x84
    if at[0] == 0xCE:  # Greek letters
        return True
    return c"a" <= (at[0] | LOWER_CASE) <= c"z" or at[0] == c"%"


def find_units(const uint8_t[::1] data, const int32_t[::1] starts, const int32_t[::1] ends):
    """Where the number ends in each cell such as `10.5 °C`: after the last digit before the first letter."""
    result = np.array(starts, np.int32)
    cdef int32_t[::1] number_ends = result
    cdef Py_ssize_t row
    cdef int32_t at
    with nogil:
        for row in range(starts.shape[0]):
            for at in range(starts[row], ends[row]):
                if is_digit(data[at]):
                    number_ends[row] = at + 1
                elif starts_unit(&data[at], &data[0] + ends[row]):
                    break
    return result
