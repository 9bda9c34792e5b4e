# What the latest values of a series say of its level, its noise and its resolution. A part of _kernels.pyx.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

# The moving mean and the noise are averages, with weights that fall off, over about so many readings.
cdef int64_t SMOOTHING = 16
cdef double WILDNESS_KEPT = 0.9  # from one reading to the next
# A smallest step is the resolution if the values span so many of them, or if it is this share of the value.
cdef double STEPS_IN_RANGE = 1.99
cdef double SMALL_STEP = 0.05
# A value is stuck once it has repeated so many times more than `lull_limit` takes for usual.
cdef double STUCK_ALLOWANCE = 8
# One that repeats as often as it changes gets so many more, and one that repeats less in proportion.
cdef double QUANTISED_ALLOWANCE = 160
# Only a series that has changed so many times, and more often than it has repeated, can be stuck. A run
# counts for at most so many repeats, so that a sensor that was stuck for long can be again.
cdef int64_t LEAST_CHANGES = 30
cdef int64_t LONGEST_COUNTED_RUN = 100


cdef struct Recent:
    int64_t n_values
    double last
    double before_last
    # Of the last three values:
    double least
    double median
    double most
    double zigzag  # how far the second lies outside the other two; a step or a ramp has none
    double wildness  # the largest recent zigzag, which fades
    double[2] earlier_medians  # one and two values ago
    double jump  # of the median, over those two

    double mean
    double noise  # the mean zigzag

    double lowest  # of all the values
    double highest
    double least_step
    int64_t n_least_steps  # changes by about that much
    int64_t n_changes
    int64_t n_repeats  # in the runs that have ended
    int64_t has_repeated
    int64_t run  # repeats of the last value
    Lulls runs


cdef inline void start_recent(Recent* recent, double value) noexcept nogil:
    recent.last = value
    recent.before_last = value
    recent.median = value
    recent.earlier_medians[0] = value
    recent.lowest = value
    recent.highest = value
    recent.least_step = INFINITY


cdef inline void take_value(Recent* recent, double value, bint stands_alone) noexcept nogil:
    """A value that `stands_alone` needs no others to confirm it.

    Repeats of the lowest or highest value are no run: the machine is idle, or flat out.
    """
    if value != recent.last:
        note_step(recent, fabs(value - recent.last))
    elif recent.n_values:
        recent.has_repeated = True
        if recent.lowest < value < recent.highest:
            recent.run += 1
    recent.n_values += 1
    recent.lowest = min(recent.lowest, value)
    recent.highest = max(recent.highest, value)

    recent.earlier_medians[1] = recent.earlier_medians[0]
    recent.earlier_medians[0] = recent.median
    cdef double lower = min(value, recent.before_last)
    cdef double upper = max(value, recent.before_last)
    recent.median = clip(recent.last, lower, upper)
    recent.zigzag = fabs(recent.last - recent.median)
    recent.wildness = max(recent.zigzag, WILDNESS_KEPT * recent.wildness)
    recent.least = min(lower, recent.last)
    recent.most = max(upper, recent.last)
    if stands_alone:
        recent.least = value
        recent.median = value
        recent.most = value
    recent.jump = fabs(recent.median - recent.earlier_medians[1])
    average_in(&recent.mean, value, recent.n_values, SMOOTHING)
    average_in(&recent.noise, recent.zigzag, recent.n_values, SMOOTHING)
    recent.before_last = recent.last
    recent.last = value


cdef inline void note_step(Recent* recent, double step) noexcept nogil:
    cdef bint was_stuck = is_stuck(recent)
    if recent.run:
        note_lull(&recent.runs, recent.run, recent.n_values, was_stuck, INFINITY)
    recent.n_repeats += min(recent.run, LONGEST_COUNTED_RUN)
    recent.run = 0
    recent.n_changes += 1
    if 1.5 * step < recent.least_step:
        recent.n_least_steps = 0
    recent.least_step = min(recent.least_step, step)
    if step <= 1.5 * recent.least_step:
        recent.n_least_steps += 1


cdef inline bint is_stuck(const Recent* recent) noexcept nogil:
    if recent.n_changes < max(recent.n_repeats, LEAST_CHANGES):  # it is expected to stand still
        return False
    cdef double allowance = STUCK_ALLOWANCE + QUANTISED_ALLOWANCE * recent.n_repeats / recent.n_changes
    return recent.run > lull_limit(&recent.runs, allowance)


cdef inline double resolution(const Recent* recent) noexcept nogil:
    """The step in which its values come, or 0. The one step of a signal that is on or off is not that."""
    cdef double step = recent.least_step
    if STEPS_IN_RANGE * step <= recent.highest - recent.lowest or step <= SMALL_STEP * fabs(recent.last):
        return step
    return 0


cdef inline void average_in(double* average, double value, int64_t n_values, int64_t span) noexcept nogil:
    """Until there are `span` values it is their plain mean, so that the first does not weigh too much."""
    average[0] += (value - average[0]) / min(n_values, span)


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return max(low, min(value, high))
