# Says what condition a series' values are in. A part of _kernels.pyx.

from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memset

# `high` and `low` end within this share of the margin.
cdef double ENDING_MARGIN = 0.5
# The values stop being wild at this share of the noise's limit, after so many zigzags that were within it.
cdef double ENDING_NOISE = 0.6
cdef int64_t ENDING_CALM = 10
# One zigzag adds at most so many times the limit to the noise, so that a few spikes are not erratic.
cdef double MOST_ZIGZAG = 4
# While the values are wild, they must be so many times the noise further out to be high or low.
cdef double WILD_DOUBT = 8
# A jump shows in so many values in a row.
cdef int64_t JUMP_VALUES = 3
# A series hunts, which is erratic, once it has gone from high to low or back so many times, each of them
# within so many values.
cdef int64_t HUNTING_FLIPS = 2
cdef int64_t HUNTING_VALUES = 48


cdef struct Judge:
    int64_t condition  # what the values show, however briefly
    int64_t side  # HIGH, LOW or NORMAL: the same, whatever else is wrong
    int64_t n_since_out  # values since it was last on a side, or its median was outside the band
    # These averages leave out what is far from normal, so that they recover at once.
    double mean
    double noise
    int64_t is_wild  # its noise is past the limit
    int64_t n_calm  # zigzags in a row that were not
    double jump  # the one that has put it on a side, with its sign, or 0
    double jump_start
    int64_t last_side  # the one that it was on last
    int64_t n_since_flip  # values since it came there from the other
    int64_t n_flips


cdef inline void acquit(Judge* judge, const Recent* recent) noexcept nogil:
    """Takes the values for normal as they are."""
    memset(judge, 0, sizeof(Judge))
    judge.n_since_out = JUMP_VALUES + 1
    judge.mean = recent.mean
    judge.noise = recent.noise


cdef inline void judge_value(
    Judge* judge, const Recent* recent, const Range* range, const Margins* margins
) noexcept nogil:
    """Sets `condition` by the value that `recent` has just taken."""
    if judge.side == NORMAL:
        follow_noise(judge, recent, margins.noise)
    # Wild values may be out by chance.
    cdef double mean_doubt = 3 * max(judge.noise - range.noise, 0.0)
    cdef double doubt = max(2 * (recent.wildness - 2 * margins.noise), mean_doubt)
    if judge.is_wild:
        doubt = max(doubt, WILD_DOUBT * judge.noise)
    follow_jump(judge, recent, margins.jump + 2 * doubt)

    cdef Span band = around(range.reading, margins.reading, NORMAL)
    cdef bint is_near = is_within(around(band, margins.reading, NORMAL), recent.median)
    cdef bint is_frozen = is_stuck(recent)
    if is_near and not judge.jump and not is_frozen:
        judge.mean += (clip(recent.last, band.low, band.high) - judge.mean) / SMOOTHING
    cdef int64_t side = side_of_readings(judge, recent, band, doubt)
    if side == NORMAL and not is_frozen:
        side = side_of_mean(judge, recent, range, margins, mean_doubt)
    judge.side = side
    if side != NORMAL and not judge.is_wild:  # the start of a fault is no noise
        judge.noise = min(judge.noise, range.noise)
    judge.n_since_out += 1
    if side != NORMAL or not is_within(band, recent.median):
        judge.n_since_out = 0

    if is_hunting(judge):
        judge.condition = ERRATIC
    elif side != NORMAL:
        judge.condition = side
    elif is_frozen:
        judge.condition = STUCK
    else:
        judge.condition = ERRATIC if judge.is_wild else NORMAL


cdef inline int64_t side_of_readings(
    const Judge* judge, const Recent* recent, Span band, double doubt
) noexcept nogil:
    """For a large fault: three readings take it out of the band, or a jump far within it."""
    if recent.least - doubt > band.high or (judge.side == HIGH and recent.median > band.high):
        return HIGH
    if recent.most + doubt < band.low or (judge.side == LOW and recent.median < band.low):
        return LOW
    if judge.jump:
        return HIGH if judge.jump > 0 else LOW
    return NORMAL


cdef inline int64_t side_of_mean(
    const Judge* judge, const Recent* recent, const Range* range, const Margins* margins, double doubt
) noexcept nogil:
    """For a small fault, and for the end of any."""
    cdef Span band = around(range.reading, margins.reading, judge.side)
    cdef Span mean_band = around(range.mean, margins.mean, judge.side)
    if judge.side == HIGH and (judge.mean > mean_band.high or recent.median > band.high):
        return HIGH
    if judge.side == LOW and (judge.mean < mean_band.low or recent.median < band.low):
        return LOW
    if judge.mean - doubt > mean_band.high:
        return HIGH
    if judge.mean + doubt < mean_band.low:
        return LOW
    return NORMAL


cdef inline Span around(Span span, double margin, int64_t side) noexcept nogil:
    """The band around a span. It is narrower on the side where the series is out, against chatter."""
    return Span(
        span.low - margin * (ENDING_MARGIN if side == LOW else 1),
        span.high + margin * (ENDING_MARGIN if side == HIGH else 1),
    )


cdef inline void follow_noise(Judge* judge, const Recent* recent, double limit) noexcept nogil:
    judge.noise += (min(recent.zigzag, MOST_ZIGZAG * limit) - judge.noise) / SMOOTHING
    judge.n_calm = judge.n_calm + 1 if recent.zigzag <= limit else 0
    if judge.noise > limit:
        judge.is_wild = True
    elif judge.noise <= ENDING_NOISE * limit and judge.n_calm >= ENDING_CALM:
        judge.is_wild = False


cdef inline void follow_jump(Judge* judge, const Recent* recent, double limit) noexcept nogil:
    """A jump lasts until the values have come halfway back, at once or in time."""
    cdef double share_undone, share_left
    cdef double start = recent.earlier_medians[1]
    if judge.jump:
        share_undone = (start - recent.median) / judge.jump
        share_left = (recent.median - judge.jump_start) / judge.jump
        if share_undone > 0.5 or share_left < 0.5:
            judge.jump = 0
        return
    # Coming back from a fault or a spike is no jump.
    if judge.n_since_out < JUMP_VALUES or fabs(recent.median - judge.mean) < limit / 2:
        return
    if recent.least - start > limit or start - recent.most > limit:
        judge.jump = recent.median - start
        judge.jump_start = start


cdef inline bint is_hunting(Judge* judge) noexcept nogil:
    """Takes account of the side that it is on now."""
    judge.n_since_flip += 1
    if judge.n_since_flip > HUNTING_VALUES:
        judge.n_flips = 0
        judge.last_side = NORMAL
    if judge.side != NORMAL and judge.side != judge.last_side:
        judge.n_flips += judge.last_side != NORMAL
        judge.last_side = judge.side
        judge.n_since_flip = 0
    return judge.n_flips >= HUNTING_FLIPS
