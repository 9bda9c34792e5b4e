# Finds what a series has never done before. A part of _kernels.pyx.

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t

# Records are kept of the value, of its means over about 16 and 128 readings, and of its mean step over 64.
cdef enum:
    VALUE
    SHORT_MEAN
    LONG_MEAN
    MEAN_STEP

cdef int64_t[4] MEASURE_SPANS = [1, 16, 128, 64]
# A record must be beaten by this share of the range between the records.
cdef double RECORD_SHARE = 0.08
# Any series sets records while it is young, so before so many readings that share is larger.
cdef double YOUTH = 600
# One that drifts sets them all the time. The share of about so many readings that set one is added too.
cdef int64_t DRIFT_SPAN = 500
# The records to beat follow the true ones over so many readings, so that a quick climb beats them.
cdef double RECORD_LAG = 64
# Records that are beaten within so many readings of each other are one event.
cdef int64_t EPISODE = 24


cdef struct Extremes:
    double[4] measures
    Span[4] records
    Span[4] to_beat
    double drift  # the share of recent values at which the short mean set a record
    int64_t last_beaten  # the number of the value that did it


cdef inline bint is_extreme(Extremes* extremes, const Recent* recent) noexcept nogil:
    """Takes account of the last value."""
    cdef int64_t n_values = recent.n_values
    cdef double youth = max(YOUTH / n_values, 1.0)
    cdef double share = RECORD_SHARE * youth * youth
    cdef double least = max(LEAST_STEPS * resolution(recent), ROUNDING * fabs(recent.last))
    cdef Span before = extremes.records[SHORT_MEAN]
    cdef bint is_beaten = False
    cdef int measure
    for measure in range(VALUE, MEAN_STEP):
        is_beaten |= beats_record(extremes, measure, recent.last, n_values, share + extremes.drift, least)
    cdef double step = fabs(recent.last - recent.before_last)
    is_beaten |= beats_record(extremes, MEAN_STEP, step, n_values, share, least)
    cdef bint has_drifted = not is_within(before, extremes.measures[SHORT_MEAN])
    average_in(&extremes.drift, has_drifted, n_values, DRIFT_SPAN)
    if not is_beaten:
        return False
    cdef bint is_new = n_values - extremes.last_beaten > EPISODE
    extremes.last_beaten = n_values
    return is_new


cdef inline bint beats_record(
    Extremes* extremes, int measure, double value, int64_t n_values, double share, double least
) noexcept nogil:
    """Takes a value into one measure. `least` is the least margin for a single value."""
    cdef Span* record = &extremes.records[measure]
    cdef Span* to_beat = &extremes.to_beat[measure]
    average_in(&extremes.measures[measure], value, n_values, MEASURE_SPANS[measure])
    cdef double now = extremes.measures[measure]
    if n_values == 1:
        record[0] = Span(now, now)
        to_beat[0] = record[0]
    widen(record, now, now)
    cdef double margin = max(share * (to_beat.high - to_beat.low), least / sqrt(MEASURE_SPANS[measure]))
    if now > to_beat.high + margin or now < to_beat.low - margin:
        to_beat[0] = record[0]
        return True
    to_beat.low += (record.low - to_beat.low) / RECORD_LAG
    to_beat.high += (record.high - to_beat.high) / RECORD_LAG
    return False
