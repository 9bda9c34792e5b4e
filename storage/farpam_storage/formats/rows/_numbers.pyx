"""Reads cells as numbers: exactly, as ticks, or as floats."""

from libc.math cimport NAN, isinf
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport strtod

import numpy as np


cdef extern from "<charconv>" namespace "std" nogil:
    ctypedef struct to_chars_result:
        char* ptr

    to_chars_result to_chars(char* first, char* last, int64_t value)
    to_chars_result unsigned_to_chars "std::to_chars"(char* first, char* last, uint64_t value)


cdef uint64_t[20] POWERS = [10**<object>power for power in range(20)]


cdef struct Marks:
    uint8_t point
    uint8_t other_point
    uint8_t group  # parts thousands
    bint group_needs_point  # 1.234 alone is not taken for a thousand


cdef struct Number:
    uint64_t digits  # the first 19 that count
    int64_t exponent
    bint is_negative
    bint is_marked


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10


cdef inline const uint8_t* read_digits(
    const uint8_t* at, const uint8_t* end, Number* number, int in_fraction
) noexcept nogil:
    cdef uint64_t digits = number.digits
    while at < end and is_digit(at[0]):
        if digits < <uint64_t>1_000_000_000_000_000_000:
            digits = 10 * digits + (at[0] - 48)
            number.exponent -= in_fraction
        else:
            number.exponent += 1 - in_fraction
        at += 1
    number.digits = digits
    return at


cdef inline bint read_exponent(const uint8_t* at, const uint8_t* end, Number* number) noexcept nogil:
    cdef Number power = Number(0, 0, False, False)
    if end - at < 2 or at[0] | 32 != c"e":
        return False
    power.is_negative = at[1] == c"-"
    at += 1 + (at[1] == c"-" or at[1] == c"+")
    if not 0 < end - at < 6 or read_digits(at, end, &power, 0) != end:
        return False
    number.exponent += -<int64_t>power.digits if power.is_negative else <int64_t>power.digits
    return True


cdef inline bint read_number(
    const uint8_t* at, const uint8_t* end, Marks marks, Number* number
) noexcept nogil:
    if at == end:
        return False
    number[0] = Number(0, 0, at[0] == c"-", False)
    at += at[0] == c"-" or at[0] == c"+"
    cdef const uint8_t* first = at
    at = read_digits(at, end, number, 0)
    if at == end:
        return at > first
    cdef bint is_grouped = at[0] == marks.group and 0 < at - first < 4 and first[0] != c"0"
    cdef const uint8_t* mark
    while is_grouped and at < end and at[0] == marks.group:
        mark, at = at, read_digits(at + 1, end, number, 0)
        if at - mark != 4:
            return False
    number.is_marked = True
    if at < end and (at[0] == marks.point or at[0] == marks.other_point):
        at = read_digits(at + 1, end, number, 1)
        if at - first == 1:
            return False
    elif at == first or is_grouped and marks.group_needs_point:
        return False
    return at == end or read_exponent(at, end, number)


cdef inline int64_t to_ticks(Number number, int shift, uint64_t limit) noexcept nogil:
    cdef int64_t power = number.exponent + shift
    cdef uint64_t ticks = 0
    if power >= 0 and number.digits:
        if power > 18 or <double>number.digits * POWERS[power] > 2.0 * limit:
            return INT64_MAX
        ticks = number.digits * POWERS[power]
    elif -20 < power < 0:
        ticks = (number.digits + POWERS[-power] // 2) // POWERS[-power]
    if ticks >= limit:
        return INT64_MAX
    return -<int64_t>ticks if number.is_negative else <int64_t>ticks


cdef inline double to_float(Number number) noexcept nogil:
    cdef double value
    cdef char[48] text
    cdef char* at
    if number.digits < <uint64_t>1 << 53 and -20 < number.exponent <= 0:
        value = <double>number.digits / <double>POWERS[-number.exponent]  # both exact, so rounded once
    else:
        at = unsigned_to_chars(text, &text[24], number.digits).ptr
        at[0] = c"e"
        to_chars(at + 1, &text[47], number.exponent).ptr[0] = 0
        value = strtod(text, NULL)  # without a point, the locale does not matter
    return NAN if isinf(value) else -value if number.is_negative else value


def read_ticks(
    const uint8_t[::1] data,
    const int32_t[::1] starts,
    const int32_t[::1] ends,
    Marks marks,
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


def read_floats(const uint8_t[::1] data, const int32_t[::1] starts, const int32_t[::1] ends, Marks marks):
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
    if at[0] | 32 == c"e":
        return not (is_digit(following) or following == c"-" or following == c"+")
    if at[0] == 0xC2:
        return following != 0xA0
    if at[0] == 0xE2:
        return following == 0x84
    return c"a" <= at[0] | 32 <= c"z" or at[0] == c"%" or at[0] == 0xCE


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
