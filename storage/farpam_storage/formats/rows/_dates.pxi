# Parses cells as dates: `strptime` for a whole column, with fractions of a second and without a locale.
# A part of _values.pyx.
#
# Three more directives serve the usual formats: `%-` is any separator, `%*` any time of day or none, and `%#`
# a date in digits alone, such as 20260131 or 20260131060000.
#
# A function named take_* or read_* moves the scan past what it finds, and returns whether it was there.

from libc.stdint cimport INT64_MIN, int32_t, int64_t, uint8_t
from libc.string cimport memset, strlen

import numpy as np

ISO = "%Y%-%m%-%d%*"
DIGITS = "%#"

cdef const char* MONTHS = (
    b"january february march april may june july august september october november december "
)
cdef const char* WEEKDAYS = b"monday tuesday wednesday thursday friday saturday sunday "
# By month from 0, the days before it in a year that is no leap year.
cdef int[13] DAYS_BEFORE = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365]


cdef enum:
    DAY_SECONDS = 86_400
    EPOCH_DAY = 719_163  # 1970-01-01, where 0001-01-01 is day 1
    FIRST_SHORT_YEAR = 69  # as in POSIX, years of two digits are 1969 to 2068
    FRACTION_DIGITS = 7  # microseconds, and one more to round them
    SHORT_NAME = 3  # the letters of Jan or Mon
    ISO_LENGTH = 19  # of 2026-01-31T06:00:00
    NOT_DIGITS = 10_000  # out of range for any part of a date


cdef enum HalfDay:
    NO_HALF_DAY = 0
    AM = 1
    PM = 2


cdef struct Scan:  # a place in a cell, and what has been read before it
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
    HalfDay half_day
    int offset  # seconds east of UTC
    bint has_offset
    const char* abbreviation  # of a zone, in lower case, which may stand where an offset may; or empty


cdef inline uint8_t peek(const Scan* scan) noexcept nogil:
    return scan.at[0] if scan.at < scan.end else 0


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
    """The first `size` letters of a word in lower case. The cell may have them in either case."""
    cdef int i
    if scan.end - scan.at < size:
        return False
    for i in range(size):
        if (scan.at[i] | LOWER_CASE) != word[i]:
            return False
    scan.at += size
    return True


cdef inline bint take_space(Scan* scan) noexcept nogil:
    """A space, or in UTF-8 a no-break, thin or narrow no-break one."""
    cdef const uint8_t* text = scan.at
    if peek(scan) < 0xC2:
        return take(scan, c" ")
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
    cdef int size = 0
    cdef int number = 0
    while size < most and scan.at + size < scan.end and is_digit(scan.at[size]):
        number = 10 * number + scan.at[size] - c"0"
        size += 1
    scan.at += size
    value[0] = number
    return size >= least


cdef int read_name(Scan* scan, const char* names) noexcept nogil:
    """Which of the names, from 1, is here in at least three letters; or 0."""
    cdef int number = 1
    while names[0]:
        if take_word(scan, names, SHORT_NAME):
            names += SHORT_NAME
            while names[0] != c" " and take_word(scan, names, 1):
                names += 1
            return number
        while names[0] != c" ":
            names += 1
        names += 1
        number += 1
    return 0


cdef inline bint read_fraction(Scan* scan) noexcept nogil:
    cdef const uint8_t* first = scan.at
    cdef int _
    if not read_digits(scan, 1, FRACTION_DIGITS, &scan.micro):
        return False
    for _ in range(scan.at - first, FRACTION_DIGITS):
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
    scan.half_day = AM if (first[0] | LOWER_CASE) == c"a" else PM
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
    """Z, UTC, +01:00, -0500, GMT+1 and their like, or the scan's abbreviation."""
    cdef int hours = 0
    cdef int minutes = 0
    cdef int seconds = 0
    if scan.abbreviation[0] and take_word(scan, scan.abbreviation, strlen(scan.abbreviation)):
        return True
    cdef bint is_utc = take_word(scan, b"z", 1) or take_word(scan, b"utc", 3) or take_word(scan, b"gmt", 3)
    scan.has_offset = True
    cdef int sign = -1 if peek(scan) == c"-" else 1
    if not take_any(scan, b"+-"):
        return is_utc
    cdef int least_digits = 1 if is_utc else 2
    if not read_digits(scan, least_digits, 2, &hours):
        return False
    if (take(scan, c":") or is_digit(peek(scan))) and not read_digits(scan, 2, 2, &minutes):
        return False
    if take(scan, c":") and not read_digits(scan, 2, 2, &seconds):
        return False
    scan.offset = sign * (3600 * hours + 60 * minutes + seconds)
    return hours < 24 and minutes < 60 and seconds < 60


cdef inline bint read_clock_end(Scan* scan) noexcept nogil:
    """What may follow the seconds: AM or PM, and an offset."""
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


cdef inline bint take_clock_separator(Scan* scan, bint is_iso) noexcept nogil:
    """ISO 8601 may leave it out, as in T0600."""
    return take_any(scan, b":.") or (is_iso and is_digit(peek(scan)))


cdef inline bint read_clock(Scan* scan) noexcept nogil:
    """A time of day with the separator before it, or the end of the cell."""
    if scan.at == scan.end:
        return True
    cdef bint is_iso = peek(scan) == c"T"
    if not (take_any(scan, b"Tt,_:") or take_space(scan)):
        return False
    skip_spaces(scan)
    if not read_digits(scan, 1, 2, &scan.hour):
        return False
    if take_clock_separator(scan, is_iso):
        if not read_digits(scan, 2, 2, &scan.minute):
            return False
        if take_clock_separator(scan, is_iso):
            if not read_digits(scan, 2, 2, &scan.second):
                return False
            if take_any(scan, b".,") and not read_fraction(scan):
                return False
    elif not is_iso:  # an hour alone, as in 6 PM
        skip_spaces(scan)
        return read_half_day(scan)
    return read_clock_end(scan)


cdef bint read_digit_date(Scan* scan) noexcept nogil:
    """Only in the years 1900 to 2099, so that few plain numbers pass for one."""
    if count_digits(scan) not in (8, 10, 12, 14, 17, 20):  # down to the day, the hour ... the microsecond
        return False
    read_digits(scan, 4, 4, &scan.year)
    read_digits(scan, 2, 2, &scan.month)
    read_digits(scan, 2, 2, &scan.day)
    if not 1900 <= scan.year <= 2099:
        return False
    if take(scan, c"."):  # as a column of floats is written
        return take(scan, c"0")
    if take_any(scan, b" _-") and count_digits(scan) not in (4, 6, 9):  # not HHMM, HHMMSS or HHMMSSfff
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
        return read_name(scan, WEEKDAYS) != 0
    elif letter == c"b" or letter == c"B":
        scan.month = read_name(scan, MONTHS)
        return scan.month != 0
    elif letter == c"y":
        if not read_digits(scan, 2, 2, &scan.year):
            return False
        scan.year += 2000 if scan.year < FIRST_SHORT_YEAR else 1900
        return True
    return take(scan, letter)


cdef inline int two_digits(const uint8_t* text) noexcept nogil:
    if is_digit(text[0]) and is_digit(text[1]):
        return 10 * (text[0] - c"0") + (text[1] - c"0")
    return NOT_DIGITS


cdef inline bint read_iso(Scan* scan) noexcept nogil:
    """A short cut for `%Y%-%m%-%d%*` where the cell starts like 2026-01-31T06:00:00."""
    cdef const uint8_t* text = scan.at
    scan.year = 100 * two_digits(text) + two_digits(text + 2)
    scan.month = two_digits(text + 5)
    scan.day = two_digits(text + 8)
    scan.hour = two_digits(text + 11)
    scan.minute = two_digits(text + 14)
    scan.second = two_digits(text + 17)
    scan.at += ISO_LENGTH
    if scan.year >= NOT_DIGITS:
        return False
    if take_any(scan, b".,") and not read_fraction(scan):
        return False
    return read_clock_end(scan) and scan.at == scan.end


cdef inline bint starts_like_iso(const Scan* scan) noexcept nogil:
    cdef const uint8_t* text = scan.at
    if scan.end - text < ISO_LENGTH:
        return False
    if not (text[10] == c"T" or (text[10] == c" " and text[11] != c" ")):
        return False
    if not (text[4] == text[7] == c"-" and text[13] == text[16] == c":"):
        return False
    return is_digit(text[6]) and text[8] != c" "  # the month and the day are not padded with spaces


cdef inline bint read_format(Scan* scan, const char* format) noexcept nogil:
    cdef const uint8_t* first = scan.at
    cdef bint follows_digit
    while format[0]:
        if format[0] == c"%" and format[1]:
            format += 1
            # Where nothing separates two numbers, a short one is a guess: 130 is 1:30 as much as 13:0.
            follows_digit = scan.at > first and is_digit((scan.at - 1)[0])
            if not read_directive(scan, format[0], 2 if follows_digit else 1):
                return False
        elif format[0] == c" ":
            skip_spaces(scan)
        elif not take(scan, format[0]):
            return False
        format += 1
    return scan.at == scan.end


cdef inline int day_of_year(const Scan* scan) noexcept nogil:
    """From 1, or 0 if the year has no such day."""
    if not 1 <= scan.month <= 12:
        return 0
    cdef int days_before = DAYS_BEFORE[scan.month - 1]
    cdef int days_after = DAYS_BEFORE[scan.month]
    cdef int n_days = 365
    if scan.year % 4 == 0 and (scan.year % 100 != 0 or scan.year % 400 == 0):
        n_days += 1
        if scan.month > 2:
            days_before += 1
        if scan.month >= 2:
            days_after += 1
    if not 1 <= scan.day <= days_after - days_before or scan.day_of_year > n_days:
        return 0
    return scan.day_of_year if scan.day_of_year else days_before + scan.day


cdef inline int second_of_day(const Scan* scan) noexcept nogil:
    """-1 if there is no such time. A leap second is allowed, and so is 24:00:00."""
    cdef int hour = scan.hour
    if scan.half_day != NO_HALF_DAY:
        if hour > 12:
            return -1
        hour %= 12
        if scan.half_day == PM:
            hour += 12
    if scan.minute > 59 or scan.second > 60:
        return -1
    cdef int second = 3600 * hour + 60 * scan.minute + scan.second
    if hour > 23 and (second > DAY_SECONDS or scan.micro > 0):
        return -1
    return second


cdef inline int64_t ticks_of(const Scan* scan) noexcept nogil:
    """Microseconds from 1970, or the least integer if there is no such date."""
    cdef int day = day_of_year(scan)
    cdef int second = second_of_day(scan)
    if scan.year < 1 or day == 0 or second < 0:
        return INT64_MIN
    cdef int past_years = scan.year - 1
    cdef int leap_days = past_years // 4 - past_years // 100 + past_years // 400
    cdef int64_t days = 365 * past_years + leap_days + day - EPOCH_DAY
    return (DAY_SECONDS * days + second - scan.offset) * 1_000_000 + scan.micro


cdef Scan blank_scan(const char* abbreviation) noexcept nogil:
    """What a format leaves out is as in 1970-01-01T00:00:00."""
    cdef Scan scan
    memset(&scan, 0, sizeof(scan))
    scan.year = 1970
    scan.month = 1
    scan.day = 1
    scan.abbreviation = abbreviation
    return scan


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
    ticks_array = np.empty(starts.shape[0], np.int64)
    has_offset_array = np.empty(starts.shape[0], np.bool_)
    cdef int64_t[::1] ticks = ticks_array
    cdef uint8_t[::1] has_offset = has_offset_array.view(np.uint8)
    cdef const char* directives = format
    cdef Py_ssize_t row
    cdef Scan blank = blank_scan(abbreviation)
    cdef Scan scan
    cdef bint is_iso = format == ISO.encode()
    cdef bint fits
    with nogil:
        for row in range(starts.shape[0]):
            scan = blank
            scan.at = &data[0] + starts[row]
            scan.end = &data[0] + ends[row]
            if is_iso and starts_like_iso(&scan):
                fits = read_iso(&scan)
            else:
                fits = read_format(&scan, directives)
            ticks[row] = ticks_of(&scan) if fits else INT64_MIN
            has_offset[row] = scan.has_offset
    return ticks_array, has_offset_array
