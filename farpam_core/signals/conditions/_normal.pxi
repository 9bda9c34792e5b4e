# What is normal for a series: the range that it has kept to, and the limits that follow from that.
# A part of _kernels.pyx.

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int64_t

# The margin around a range is a share of the range of the mean, and some times the noise. The share is larger
# while the mean has swung across its range only a few times: a signal that drifts has not yet shown it all.
cdef double LEAST_SHARE = 0.1
cdef double EARLY_SHARE = 0.6  # divided by the square root of the number of swings
cdef double DRIFT_SHARE = 20  # of what noise does not explain; divided by the square of that number
# The last also fades as the days go by. A day of age takes at least so many readings.
cdef double LEAST_READINGS_IN_AGE = 300
cdef double NOISE_IN_RANGE = 2.5  # how many times the noise the mean of a steady signal ranges over
cdef double READING_NOISES = 2
cdef double MEAN_NOISES = 0.6
# A margin is at least so many steps of the resolution, and this share of the values, which covers rounding.
cdef double LEAST_STEPS = 1.5
cdef double ROUNDING = 1e-9
# A series switches between states if it jumps by so many times its noise, and by this share of its range.
cdef double SWITCH_NOISES = 10
cdef double SWITCH_SHARE = 0.75
# A jump is a condition, even within the band, if it passes the largest normal one by so many times that.
cdef double JUMP_MARGIN = 2
# The noise is erratic at so many times its normal peak.
cdef double ERRATIC_NOISES = 2

# Normal readings are learned a stage late, so that the start of a fault is not. A stage is this share of
# the history, and at most a day.
cdef double STAGE_SHARE = 1.0 / 8


cdef struct Span:
    double low
    double high


cdef struct Range:
    Span reading  # of the median of three readings
    Span mean
    double noise  # its peak
    double jump  # the largest


cdef struct Normal:
    Range in_force  # what the last generation and this one have learned
    Range generation  # what this one has
    Range last_stage  # waits to be learned
    Range stage
    int64_t n_in_stage
    int64_t n_learned
    int64_t generation_end
    double n_swings  # how often the mean has gone from one outer third of its range to the other
    double age  # the days that it has been learned from
    int64_t side  # the third that it was in last: -1 or 1


cdef struct Margins:
    double reading
    double mean
    double noise  # the most that is not erratic
    double jump  # the largest that is no condition


cdef inline void clear_range(Range* range) noexcept nogil:
    range.reading = Span(INFINITY, -INFINITY)
    range.mean = Span(INFINITY, -INFINITY)
    range.noise = 0
    range.jump = 0


cdef inline void widen(Span* span, double low, double high) noexcept nogil:
    span.low = min(span.low, low)
    span.high = max(span.high, high)


cdef inline bint is_within(Span span, double value) noexcept nogil:
    return span.low <= value <= span.high


cdef inline void merge(Range* range, const Range* other) noexcept nogil:
    widen(&range.reading, other.reading.low, other.reading.high)
    widen(&range.mean, other.mean.low, other.mean.high)
    range.noise = max(range.noise, other.noise)
    range.jump = max(range.jump, other.jump)


cdef inline void start_normal(Normal* normal) noexcept nogil:
    clear_range(&normal.in_force)
    clear_range(&normal.generation)
    drop_stages(normal)


cdef inline void drop_stages(Normal* normal) noexcept nogil:
    clear_range(&normal.last_stage)
    clear_range(&normal.stage)
    normal.n_in_stage = 0


cdef inline Range range_of(const Recent* recent, double mean, double noise) noexcept nogil:
    """That of the last value alone."""
    cdef Range range
    clear_range(&range)
    widen(&range.reading, recent.median, recent.median)
    range.jump = recent.jump
    if recent.n_values > SMOOTHING:  # or else the averages are of too few values
        widen(&range.mean, mean, mean)
        range.noise = noise
    return range


cdef inline void learn_in_stages(Normal* normal, const Range* range, double per_day) noexcept nogil:
    merge(&normal.stage, range)
    normal.n_in_stage += 1
    if normal.n_in_stage < max(<double> SMOOTHING, min(STAGE_SHARE * normal.n_learned, per_day)):
        return
    learn(normal, &normal.last_stage, True)
    normal.last_stage = normal.stage
    clear_range(&normal.stage)
    normal.n_in_stage = 0
    if normal.n_learned >= normal.generation_end:
        normal.in_force = normal.generation
        normal.generation = normal.last_stage
        normal.generation_end = end_of_generation(normal.n_learned, per_day)


cdef inline void learn(Normal* normal, const Range* range, bint is_drift) noexcept nogil:
    """Where the range grows by drift, the swings across the narrower one count for less."""
    cdef double width_before = normal.in_force.mean.high - normal.in_force.mean.low
    merge(&normal.in_force, range)
    merge(&normal.generation, range)
    cdef double width = normal.in_force.mean.high - normal.in_force.mean.low
    if is_drift and 0 < width_before < width:
        normal.n_swings *= (width_before / width) * (width_before / width)


cdef inline void count_learned(Normal* normal, double mean, double per_day) noexcept nogil:
    """For each value that is learned."""
    normal.n_learned += 1
    normal.age += 1 / max(per_day, LEAST_READINGS_IN_AGE)
    cdef Span span = normal.in_force.mean
    cdef double third = (span.high - span.low) / 3
    cdef int64_t side = normal.side
    if third > 0 and mean > span.high - third:
        side = 1
    elif third > 0 and mean < span.low + third:
        side = -1
    if side != normal.side:
        normal.n_swings += 1
        normal.side = side


cdef inline Margins margins_of(
    const Normal* normal, const Recent* recent, double sensitivity
) noexcept nogil:
    cdef const Range* range = &normal.in_force
    cdef double width = range.mean.high - range.mean.low
    cdef double steady = NOISE_IN_RANGE * range.noise
    cdef double full_width = range.reading.high - range.reading.low
    # What lies between on and off says nothing of either, and nor does a mean of the two.
    cdef bint switches = range.jump > max(SWITCH_NOISES * range.noise, SWITCH_SHARE * full_width)
    if switches:
        width = max(width - range.jump, min(width, steady))
    cdef double drift = max(width - steady, 0.0)
    cdef double n_swings = max(normal.n_swings, 1.0)
    cdef double shared = width * (LEAST_SHARE + EARLY_SHARE / sqrt(n_swings))
    shared += drift * DRIFT_SHARE / (n_swings * n_swings) / (1 + normal.age * normal.age)
    cdef double rounding = ROUNDING * max(fabs(range.reading.low), fabs(range.reading.high))
    cdef double least = max(LEAST_STEPS * resolution(recent), rounding)
    cdef Margins margins
    margins.reading = max(shared + READING_NOISES * range.noise, least) / sensitivity
    margins.mean = max(shared + MEAN_NOISES * range.noise, least) / sensitivity
    if switches:
        margins.mean += full_width
    margins.noise = max(range.noise * (1 + (ERRATIC_NOISES - 1) / sensitivity), least / 3)
    margins.jump = max(range.jump, least) * (1 + JUMP_MARGIN / sensitivity)
    return margins
