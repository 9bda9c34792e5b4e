"""Reads cells as dates: `strptime` for a whole column, with fractions of a second and without a locale.

Three more directives serve the usual formats: `%-` is any separator, `%*` any time of day or none, and `%#`
a date in digits alone, such as 20260131 or 20260131060000.
"""

from libc.stdint cimport INT64_MIN, int32_t, int64_t, uint8_t
from libc.string cimport strlen

import numpy as np

ISO = "%Y%-%m%-%d%*"
DIGITS = "%#"

cdef const char* MONTHS = (
    b"january february march april may june july august september october november december "
)
cdef const char* WEEKDAYS = b"monday tuesday wednesday thursday friday saturday sunday "
cdef int[13] DAYS_BEFORE = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365]


cdef struct Scan:
    const uint8_t* at
    const uint8_t* end
    int year
    int month
    int day
    int day_of_year  # 0 unless given
    int hour
    int minute
    int second
    int micro
    int half_day  # 0 unless given, 1 for AM, 2 for PM
    int offset  # seconds east of UTC
    bint has_offset
    const char* abbreviation  # of a zone, in lower case, which may stand where an offset may; or empty


cdef inline uint8_t peek(const Scan* scan) noexcept nogil:
    return scan.at[0] if scan.at < scan.end else 0


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10


cdef inline bint take(Scan* scan, uint8_t byte) noexcept nogil:
    if peek(scan) != byte:
        return False
    scan.at += 1
    return True


cdef inline bint take_any(Scan* scan, const char* choices) noexcept nogil:
    cdef uint8_t byte = peek(scan)
    while choices[0]:
        if choices[0] == byte:
            scan.at += 1
            return True
        choices += 1
    return False


cdef inline bint take_word(Scan* scan, const char* word, int size) noexcept nogil:
    cdef int i
    if scan.end - scan.at < size:
        return False
    for i in range(size):
        if scan.at[i] | 32 != word[i]:
            return False
    scan.at += size
    return True


cdef inline bint take_space(Scan* scan) noexcept nogil:
    """A space, or in UTF-8 a no-break, thin or narrow no-break one."""
    cdef const uint8_t* text = scan.at
    if peek(scan) < 0xC2:
        return take(scan, 32)
    if scan.end - text >= 2 and text[0] == 0xC2 and text[1] == 0xA0:
        scan.at += 2
    elif scan.end - text >= 3 and text[0] == 0xE2 and text[1] == 0x80 and text[2] in (0x89, 0xAF):
        scan.at += 3
    return scan.at > text


cdef inline void skip_spaces(Scan* scan) noexcept nogil:
    while take_space(scan):
        pass


cdef inline int count_digits(const Scan* scan) noexcept nogil:
    cdef int size = 0
    while scan.at + size < scan.end and is_digit(scan.at[size]):
        size += 1
    return size


cdef inline bint read_digits(Scan* scan, int least, int most, int* value) noexcept nogil:
    cdef int size = 0, number = 0
    while size < most and scan.at + size < scan.end and is_digit(scan.at[size]):
        number = 10 * number + scan.at[size] - 48
        size += 1
    scan.at += size
    value[0] = number
    return size >= least


cdef int read_name(Scan* scan, const char* names) noexcept nogil:
    """Which of the names, from 1, is here in at least three letters; or 0."""
    cdef int number = 1
    while names[0]:
        if take_word(scan, names, 3):
            names += 3
            while names[0] != 32 and take_word(scan, names, 1):
                names += 1
            return number
        while names[0] != 32:
            names += 1
        names += 1
        number += 1
    return 0


cdef inline bint read_fraction(Scan* scan) noexcept nogil:
    cdef const uint8_t* first = scan.at
    cdef int _
    if not read_digits(scan, 1, 7, &scan.micro):
        return False
    for _ in range(scan.at - first, 7):
        scan.micro *= 10
    scan.micro = (scan.micro + 5) // 10
    while is_digit(peek(scan)):
        scan.at += 1
    return True


cdef inline bint read_half_day(Scan* scan) noexcept nogil:
    """AM or PM, also as a.m. or p. m."""
    cdef const uint8_t* first = scan.at
    if not take_any(scan, b"AaPp"):
        return False
    if take(scan, c"."):
        take_space(scan)
    if not take_any(scan, b"Mm"):
        scan.at = first
        return False
    take(scan, c".")
    scan.half_day = 1 if first[0] | 32 == c"a" else 2
    return True


cdef inline void skip_zone_name(Scan* scan) noexcept nogil:
    """After an offset, a name adds nothing: CET, [Europe/Paris] or (Central European Time)."""
    skip_spaces(scan)
    if take_any(scan, b"[(") and (scan.end - 1)[0] in (c"]", c")"):
        scan.at = scan.end
    elif scan.end - scan.at >= 3:
        while c"A" <= peek(scan) <= c"Z":
            scan.at += 1


cdef bint read_offset(Scan* scan) noexcept nogil:
    cdef int hours = 0, minutes = 0, seconds = 0, sign
    if scan.abbreviation[0] and take_word(scan, scan.abbreviation, strlen(scan.abbreviation)):
        return True
    cdef bint is_utc = take_word(scan, b"z", 1) or take_word(scan, b"utc", 3) or take_word(scan, b"gmt", 3)
    scan.has_offset = True
    sign = -1 if peek(scan) == c"-" else 1
    if not take_any(scan, b"+-"):
        return is_utc
    if not read_digits(scan, 2 - is_utc, 2, &hours):
        return False
    if (take(scan, c":") or is_digit(peek(scan))) and not read_digits(scan, 2, 2, &minutes):
        return False
    if take(scan, c":") and not read_digits(scan, 2, 2, &seconds):
        return False
    scan.offset = sign * (3600 * hours + 60 * minutes + seconds)
    return hours < 24 and minutes < 60 and seconds < 60


cdef inline bint read_clock_end(Scan* scan) noexcept nogil:
    if scan.at == scan.end:
        return True
    skip_spaces(scan)
    read_half_day(scan)
    skip_spaces(scan)
    if scan.at == scan.end:
        return True
    if not read_offset(scan):
        return False
    if scan.at < scan.end and scan.has_offset:
        skip_zone_name(scan)
    return True


cdef inline bint read_clock(Scan* scan) noexcept nogil:
    if scan.at == scan.end:
        return True
    cdef bint is_iso = peek(scan) == c"T"
    if not (take_any(scan, b"Tt,_:") or take_space(scan)):
        return False
    skip_spaces(scan)
    if not read_digits(scan, 1, 2, &scan.hour):
        return False
    if take_any(scan, b":.") or is_iso and is_digit(peek(scan)):
        if not read_digits(scan, 2, 2, &scan.minute):
            return False
        if take_any(scan, b":.") or is_iso and is_digit(peek(scan)):
            if not read_digits(scan, 2, 2, &scan.second) or take_any(scan, b".,") and not read_fraction(scan):
                return False
    elif not is_iso:
        skip_spaces(scan)
        return read_half_day(scan)
    return read_clock_end(scan)


cdef bint read_digit_date(Scan* scan) noexcept nogil:
    """Only in the years 1900 to 2099, so that few plain numbers pass for one."""
    if count_digits(scan) not in (8, 10, 12, 14, 17, 20):
        return False
    read_digits(scan, 4, 4, &scan.year)
    read_digits(scan, 2, 2, &scan.month)
    read_digits(scan, 2, 2, &scan.day)
    if not 1900 <= scan.year <= 2099:
        return False
    if take(scan, c"."):  # as a column of floats is written
        return take(scan, c"0")
    if take_any(scan, b" _-") and count_digits(scan) not in (4, 6, 9):
        scan.at -= 1
    if not is_digit(peek(scan)):
        return read_clock(scan)
    read_digits(scan, 2, 2, &scan.hour)
    read_digits(scan, 2, 2, &scan.minute)
    if not read_digits(scan, 2, 2, &scan.second):
        if take(scan, c"."):
            return take(scan, c"0")
    elif (take_any(scan, b".,") or is_digit(peek(scan))) and not read_fraction(scan):
        return False
    return read_clock_end(scan)


cdef inline bint read_directive(Scan* scan, char letter, int least) noexcept nogil:
    """`least` is how many digits a month, day, hour, minute or second must have."""
    if letter == c"-":
        if not (take_any(scan, b"-/.,_") or take_space(scan)):
            return False
        skip_spaces(scan)
        return True
    elif letter == c"*":
        return read_clock(scan)
    elif letter == c"#":
        return read_digit_date(scan)
    elif letter == c"Y":
        return read_digits(scan, 4, 4, &scan.year)
    elif letter == c"m":
        return read_digits(scan, least, 2, &scan.month)
    elif letter == c"d":
        return read_digits(scan, least, 2, &scan.day)
    elif letter == c"H" or letter == c"I":
        return read_digits(scan, least, 2, &scan.hour)
    elif letter == c"M":
        return read_digits(scan, least, 2, &scan.minute)
    elif letter == c"S":
        return read_digits(scan, least, 2, &scan.second)
    elif letter == c"f":
        return read_fraction(scan)
    elif letter == c"p":
        return read_half_day(scan)
    elif letter == c"z" or letter == c"Z":
        return read_offset(scan)
    elif letter == c"j":
        return read_digits(scan, 1, 3, &scan.day_of_year) and scan.day_of_year > 0
    elif letter == c"a" or letter == c"A":
        return read_name(scan, WEEKDAYS)
    elif letter == c"b" or letter == c"B":
        scan.month = read_name(scan, MONTHS)
        return scan.month
    elif letter == c"y":
        if not read_digits(scan, 2, 2, &scan.year):
            return False
        scan.year += 2000 if scan.year < 69 else 1900
        return True
    return take(scan, letter)


cdef inline int two_digits(const uint8_t* text) noexcept nogil:
    """Out of range for any part of a date unless both are digits."""
    return 10 * text[0] + text[1] - 11 * 48 if is_digit(text[0]) & is_digit(text[1]) else 10_000


cdef inline bint read_iso(Scan* scan) noexcept nogil:
    """A short cut for `%Y%-%m%-%d%*` where the cell starts like 2026-01-31T06:00:00."""
    cdef const uint8_t* text = scan.at
    scan.year = 100 * two_digits(text) + two_digits(text + 2)
    scan.month, scan.day = two_digits(text + 5), two_digits(text + 8)
    scan.hour, scan.minute, scan.second = two_digits(text + 11), two_digits(text + 14), two_digits(text + 17)
    scan.at += 19
    if scan.year > 9999 or take_any(scan, b".,") and not read_fraction(scan):
        return False
    return read_clock_end(scan) and scan.at == scan.end


cdef inline bint starts_like_iso(const Scan* scan) noexcept nogil:
    cdef const uint8_t* text = scan.at
    if scan.end - text < 19 or not (text[10] == c"T" or text[10] == 32 and text[11] != 32):
        return False
    return text[4] == text[7] == c"-" and text[13] == text[16] == c":" and is_digit(text[6]) and text[8] != 32


cdef inline bint read_format(Scan* scan, const char* format) noexcept nogil:
    cdef const uint8_t* first = scan.at
    cdef bint follows_digit
    while format[0]:
        if format[0] == c"%" and format[1]:
            format += 1
            # Where nothing parts two numbers, a short one is a guess: 130 is 1:30 as much as 13:0.
            follows_digit = scan.at > first and is_digit((scan.at - 1)[0])
            if not read_directive(scan, format[0], 2 if follows_digit else 1):
                return False
        elif format[0] == 32:
            skip_spaces(scan)
        elif not take(scan, format[0]):
            return False
        format += 1
    return scan.at == scan.end


cdef inline int64_t ticks_of(Scan* scan) noexcept nogil:
    cdef int year = scan.year, month = scan.month, day = scan.day, hour = scan.hour
    cdef int leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if year < 1 or not 1 <= month <= 12 or scan.day_of_year > 365 + leap:
        return INT64_MIN
    if not 1 <= day <= DAYS_BEFORE[month] - DAYS_BEFORE[month - 1] + leap * (month == 2):
        return INT64_MIN
    if scan.half_day:
        if hour > 12:
            return INT64_MIN
        hour = hour % 12 + 12 * (scan.half_day - 1)
    cdef int second = 3600 * hour + 60 * scan.minute + scan.second
    if scan.minute > 59 or scan.second > 60 or hour > 23 and (second > 86400 or scan.micro > 0):
        return INT64_MIN
    day = scan.day_of_year if scan.day_of_year else DAYS_BEFORE[month - 1] + leap * (month > 2) + day
    year -= 1
    cdef int64_t days = 365 * year + year // 4 - year // 100 + year // 400 + day - 719163
    return (86400 * days + second - scan.offset) * 1_000_000 + scan.micro


def read_dates(
    const uint8_t[::1] data,
    const int32_t[::1] starts,
    const int32_t[::1] ends,
    bytes format,
    bytes abbreviation,
):
    """The ticks of each cell, or the least integer where it does not fit, and whether it had an offset.

    A time with the `abbreviation` of a zone, given in lower case, is read as one without an offset.
    """
    results = np.empty(starts.shape[0], np.int64), np.empty(starts.shape[0], np.bool_)
    cdef int64_t[::1] ticks = results[0]
    cdef uint8_t[::1] has_offset = results[1].view(np.uint8)
    cdef const char* directives = format
    cdef Py_ssize_t row
    cdef Scan scan, blank = Scan(NULL, NULL, 1970, 1, 1, 0, 0, 0, 0, 0, 0, 0, False, abbreviation)
    cdef bint fits, is_iso = format == ISO.encode()
    with nogil:
        for row in range(starts.shape[0]):
            scan = blank
            scan.at = &data[0] + starts[row]
            scan.end = &data[0] + ends[row]
            fits = read_iso(&scan) if is_iso and starts_like_iso(&scan) else read_format(&scan, directives)
            ticks[row] = ticks_of(&scan) if fits else INT64_MIN
            has_offset[row] = scan.has_offset
    return results
