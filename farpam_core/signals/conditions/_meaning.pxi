# What a series' numbers stand for: no value at all, or a count whose rate is what matters.
# A part of _kernels.pyx.

from libc.math cimport fabs, fmod
from libc.stdint cimport int64_t

# What loggers write for no value, with either sign: nines, and the ends of whole numbers of 8 to 32 bits.
cdef double[18] MARKERS = [
    99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999,
    127, 3276.7, 3276.8, 6553.5, 32767, 32768, 65535, 2147483647,
]
cdef double LEAST_NEGATIVE_MARKER = 99
cdef double LEAST_POSITIVE_MARKER = 999
cdef double HUGE_MARKER = 1e30  # and all beyond it, such as the largest float

# A series counts once its score reaches `COUNTER_SCORE`, and until that is negative. Each rise that follows
# another adds 1. Counters do fall to under half, when they are reset, but hardly ever by less.
cdef int64_t COUNTER_SCORE = 20
cdef int64_t MOST_COUNTER_SCORE = 200
cdef int64_t RESET_COST = 5
cdef int64_t FALL_COST = 50
# A counter may be read more often than it counts. It has stopped only after so many times its usual wait.
cdef double IDLE_WAITS = 3


cdef struct Meaning:
    double lowest  # of all the values but markers, or 0 if that is lower
    double highest  # likewise
    int64_t counter_score
    int64_t was_rising  # at its last change
    int64_t is_counter
    double wait  # ticks since its last change
    double usual_wait  # from one change to the next


cdef inline bint is_marker(const Meaning* meaning, double value) noexcept nogil:
    """Whether it looks like a marker, and is over twice as far from 0 as the series has been on that side."""
    cdef double marker
    if 2 * meaning.lowest <= value <= 2 * meaning.highest:
        return False
    if -LEAST_NEGATIVE_MARKER < value < LEAST_POSITIVE_MARKER:
        return False
    if fabs(value) >= HUGE_MARKER or (value < 0 and fmod(value, 100) == 0):
        return True
    for marker in MARKERS:
        if fabs(value) == marker:
            return True
    return False


cdef inline void note_value(Meaning* meaning, double value) noexcept nogil:
    meaning.lowest = min(meaning.lowest, value)
    meaning.highest = max(meaning.highest, value)


cdef inline void note_change(Meaning* meaning, double before, double value, double interval) noexcept nogil:
    """Keeps `is_counter` and the waits up to date."""
    meaning.wait += interval
    if value == before:
        return
    if not meaning.usual_wait:
        meaning.usual_wait = meaning.wait
    meaning.usual_wait += (min(meaning.wait, IDLE_WAITS * meaning.usual_wait) - meaning.usual_wait) / 8
    meaning.wait = 0
    if value > before:
        meaning.counter_score = min(meaning.counter_score + meaning.was_rising, MOST_COUNTER_SCORE)
        meaning.was_rising = True
    else:
        meaning.counter_score -= RESET_COST if 0 <= value < before / 2 else FALL_COST
        meaning.was_rising = False
    if meaning.counter_score >= COUNTER_SCORE:
        meaning.is_counter = True
    elif meaning.counter_score < 0:
        meaning.is_counter = False


cdef inline bint is_waiting(const Meaning* meaning) noexcept nogil:
    """Whether a counter has not moved at its last reading, but may only be yet to count."""
    return 0 < meaning.wait <= IDLE_WAITS * meaning.usual_wait
