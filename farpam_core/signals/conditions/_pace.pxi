# When a series' readings come, and for how long it may go without one or without a change.
# A part of _kernels.pyx.

from libc.math cimport fabs
from libc.stdint cimport int64_t

cdef double DAY = 86400e6  # in ticks
# Plain numbers have no unit, so there a day is taken to be so many readings.
cdef double READINGS_IN_PLAIN_DAY = 1440
# What is learned is remembered for two generations. A generation is as long as all before it, up to this.
cdef double GENERATION_DAYS = 14
cdef double LEAST_FULL_GENERATION = 400  # readings

# A series is regular once its intervals that were on the beat lead the others by so many.
cdef int64_t REGULAR_LEAD = 16
cdef int64_t MOST_LEAD = 48
# A lull is overlong once it has lasted so many times the longest usual one, and a little more.
cdef double OVERLONG = 3
# Overlong lulls become usual when so many in a row have each come within `FREQUENT` lengths of the last,
# and been as long to within the factor `ALIKE`.
cdef int64_t N_FREQUENT = 2
cdef double FREQUENT = 4
cdef double ALIKE = 1.5


cdef struct Cadence:
    double beat  # the interval that most of the recent ones were near
    int64_t lead  # by how many those outnumber the rest
    int64_t n_off_beat
    int64_t n_intervals
    double mean_interval  # without the silences


cdef inline void note_interval(Cadence* cadence, double interval, bint was_silence) noexcept nogil:
    if fabs(interval - cadence.beat) <= 0.5 * cadence.beat:
        cadence.lead = min(cadence.lead + 1, MOST_LEAD)
        cadence.beat += (interval - cadence.beat) / 16
    elif cadence.lead > 0:
        cadence.lead -= 1
        cadence.n_off_beat += 1
    else:
        cadence.beat = interval
    if not was_silence or not cadence.n_intervals:
        cadence.n_intervals += 1
        cadence.mean_interval += (interval - cadence.mean_interval) / min(cadence.n_intervals, 64)


cdef inline double readings_a_day(const Cadence* cadence, bint dated) noexcept nogil:
    if dated and cadence.mean_interval > 0:
        return DAY / cadence.mean_interval
    return READINGS_IN_PLAIN_DAY


cdef inline int64_t end_of_generation(int64_t n_readings, double per_day) noexcept nogil:
    """The number of readings at which the generation that starts now will be over."""
    cdef double longest = max(GENERATION_DAYS * per_day, LEAST_FULL_GENERATION)
    return n_readings + <int64_t> min(<double> n_readings, longest)


# A lull is a wait: for the next reading, in ticks, or for another value, in readings.
cdef struct Lulls:
    double longest_recent  # the longest usual one of this generation
    double longest_older  # and of the one before
    double last_length  # of the latest overlong one
    double last_end
    int64_t n_frequent


cdef inline double lull_limit(const Lulls* lulls, double allowance) noexcept nogil:
    """A lull that is longer than this is overlong."""
    return OVERLONG * max(lulls.longest_recent, lulls.longest_older) + allowance


cdef inline void note_lull(
    Lulls* lulls, double length, double end, bint was_overlong, double most_growth
) noexcept nogil:
    """An outage teaches nothing. Like lulls that take much of the time, as nights do, become usual."""
    cdef double usual = min(length, max(lulls.longest_recent, lulls.longest_older) + most_growth)
    cdef bint is_alike
    if was_overlong:
        usual = min(length, lulls.last_length)
        is_alike = max(length, lulls.last_length) < ALIKE * usual
        if is_alike and end - length - lulls.last_end < FREQUENT * usual:
            lulls.n_frequent += 1
        else:
            lulls.n_frequent = 0
        lulls.last_length = length
        lulls.last_end = end
        if lulls.n_frequent < N_FREQUENT:
            return
    lulls.longest_recent = max(lulls.longest_recent, usual)


cdef inline void age_lulls(Lulls* lulls) noexcept nogil:
    lulls.longest_older = lulls.longest_recent
    lulls.longest_recent = 0
