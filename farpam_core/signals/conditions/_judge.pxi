# Says what condition a series' values are in, and decides which of them are learned. A part of _kernels.pyx.

from libc.stdint cimport int64_t

# A series is first learned from so many values, or from at least the second number under `learn_span`.
cdef int64_t WARM_UP = 100
cdef int64_t LEAST_LEARNED = 20
# `high` and `low` end within this share of the margin, and `erratic` at this share of its limit.
cdef double ENDING_MARGIN = 0.5
cdef double ENDING_NOISE = 0.6
# One zigzag adds at most so many times the limit to the noise, so that a few spikes are not erratic.
cdef double MOST_ZIGZAG = 4
# While the values are wild, they must be so many times the noise further out to be high or low.
cdef double WILD_DOUBT = 8
# A jump shows in so many values in a row.
cdef int64_t JUMP_VALUES = 3

# Each reading that is away from normal adds 1 to a tally, and each other takes this much off.
cdef double RECOVERY = 0.25
# What it does becomes normal once the tally passes this share of the history, within these bounds.
cdef double PATIENCE_SHARE = 0.25
cdef double LEAST_PATIENCE_DAYS = 1.0 / 24
cdef double MOST_PATIENCE_DAYS = 3
# It is then learned at once for so many values.
cdef int64_t RELEARNED = 2 * SMOOTHING


# All that starts afresh when a series turns out to be a counter, or not to be one.
cdef struct Judge:
    Recent recent
    Normal normal
    Extremes extremes
    int64_t condition  # what the values show, however briefly
    int64_t is_warm
    int64_t time_learned  # ticks of `learn_span` that have passed
    int64_t n_to_relearn
    int64_t is_away  # it has been in a condition, and its mean is not yet back within its range
    double tally
    double largest_jump_away  # since the tally was last 0
    int64_t is_wild  # it is erratic, unless it is in another condition
    double jump  # the one that is its condition, with its sign, or 0
    double jump_start
    int64_t n_since_out  # values since it was last high or low


cdef inline void judge_value(Judge* judge, const Settings* settings, double per_day) noexcept nogil:
    """Sets `condition` by the value that `recent` has just taken, and learns from it."""
    cdef Recent* recent = &judge.recent
    if not judge.is_warm and has_warmed_up(judge, settings):
        judge.is_warm = True
    if not judge.is_warm or judge.n_to_relearn:
        average_in(&recent.mean, recent.last, recent.n_values, SMOOTHING)
        average_in(&recent.noise, recent.zigzag, recent.n_values, SMOOTHING)
        learn_at_once(&judge.normal, recent, not judge.is_warm)
        count_learned(&judge.normal, recent.mean, per_day)
        judge.n_to_relearn = max(judge.n_to_relearn - 1, 0)
        return

    cdef Margins margins = margins_of(&judge.normal, recent, settings.sensitivity)
    judge.condition = condition_of(judge, &margins)
    judge.n_since_out += 1
    if judge.condition == HIGH or judge.condition == LOW:
        judge.n_since_out = 0
    # However long a sensor is stuck, that does not become normal.
    if not settings.learn_span and judge.condition != STUCK:
        adapt(judge, &margins, per_day)


cdef inline void adapt(Judge* judge, const Margins* margins, double per_day) noexcept nogil:
    """Learns a normal value, or counts one that is not towards taking it for normal after all."""
    cdef Recent* recent = &judge.recent
    cdef Normal* normal = &judge.normal
    if judge.condition != NORMAL:
        judge.is_away = True
        drop_stages(normal)
    elif judge.n_since_out > JUMP_VALUES and is_within(normal.in_force.mean, recent.mean):
        judge.is_away = judge.is_away and recent.noise > margins.noise / ERRATIC_NOISES

    if judge.is_away:
        judge.tally += 1
        judge.largest_jump_away = max(judge.largest_jump_away, recent.jump)
        if judge.tally > patience(recent.n_values, per_day):
            accept(judge)
        return
    judge.tally = max(judge.tally - RECOVERY, 0.0)
    if not judge.tally:
        judge.largest_jump_away = 0
    learn_in_stages(normal, recent, per_day)
    count_learned(normal, recent.mean, per_day)


cdef inline bint has_warmed_up(const Judge* judge, const Settings* settings) noexcept nogil:
    if settings.learn_span:
        return judge.time_learned > settings.learn_span and judge.recent.n_values > LEAST_LEARNED
    return judge.recent.n_values > WARM_UP


cdef inline double patience(int64_t n_values, double per_day) noexcept nogil:
    cdef double most = max(MOST_PATIENCE_DAYS * per_day, <double> WARM_UP)
    return clip(PATIENCE_SHARE * n_values, LEAST_PATIENCE_DAYS * per_day, most)


cdef inline void accept(Judge* judge) noexcept nogil:
    """Takes what the series does now for normal, beside what was normal before."""
    cdef Range jumps
    clear_range(&jumps)
    jumps.jump = judge.largest_jump_away
    learn(&judge.normal, &jumps, False)
    judge.jump = 0
    judge.condition = NORMAL
    judge.is_wild = False
    judge.is_away = False
    judge.tally = 0
    judge.n_to_relearn = RELEARNED
    judge.recent.mean = judge.recent.median


cdef inline int64_t condition_of(Judge* judge, const Margins* margins) noexcept nogil:
    """Also moves the averages on. What is far from normal is kept out of them, so they recover at once."""
    cdef Recent* recent = &judge.recent
    cdef const Range* range = &judge.normal.in_force
    cdef int64_t before = judge.condition
    follow_noise(judge, margins.noise)
    # Wild values may be out by chance.
    cdef double mean_doubt = 3 * max(recent.noise - range.noise, 0.0)
    cdef double doubt = max(2 * (recent.wildness - 2 * margins.noise), mean_doubt)
    if judge.is_wild:
        doubt = max(doubt, WILD_DOUBT * recent.noise)
    follow_jump(judge, margins.jump + 2 * doubt)

    cdef Span band = around(range.reading, margins.reading, NORMAL)
    cdef bint is_near = is_within(around(band, margins.reading, NORMAL), recent.median)
    if is_near and not judge.jump and not is_stuck(recent):
        recent.mean += (clip(recent.last, band.low, band.high) - recent.mean) / SMOOTHING
    if recent.least - doubt > band.high or (before == HIGH and recent.median > band.high):
        return HIGH
    if recent.most + doubt < band.low or (before == LOW and recent.median < band.low):
        return LOW
    if judge.jump:
        return HIGH if judge.jump > 0 else LOW
    if is_stuck(recent):
        return STUCK

    band = around(range.reading, margins.reading, before)
    cdef Span mean_band = around(range.mean, margins.mean, before)
    if before == HIGH and (recent.mean > mean_band.high or recent.median > band.high):
        return HIGH
    if before == LOW and (recent.mean < mean_band.low or recent.median < band.low):
        return LOW
    if recent.mean - mean_doubt > mean_band.high:
        return HIGH
    if recent.mean + mean_doubt < mean_band.low:
        return LOW
    return ERRATIC if judge.is_wild else NORMAL


cdef inline void follow_noise(Judge* judge, double largest_normal) noexcept nogil:
    """The values are wild from when the noise passes its limit, until it and the single zigzags are small."""
    cdef Recent* recent = &judge.recent
    recent.noise += (min(recent.zigzag, MOST_ZIGZAG * largest_normal) - recent.noise) / SMOOTHING
    if recent.noise > largest_normal:
        judge.is_wild = True
    elif recent.noise < ENDING_NOISE * largest_normal and recent.wildness < largest_normal:
        judge.is_wild = False


cdef inline void follow_jump(Judge* judge, double largest_normal) noexcept nogil:
    """A jump lasts until the values have come halfway back, at once or in time."""
    cdef const Recent* recent = &judge.recent
    cdef double share_undone, share_left
    cdef double start = recent.earlier_medians[1]
    if judge.jump:
        share_undone = (start - recent.median) / judge.jump
        share_left = (recent.median - judge.jump_start) / judge.jump
        if share_undone > 0.5 or share_left < 0.5:
            judge.jump = 0
    elif judge.n_since_out < JUMP_VALUES:  # coming back is no jump
        return
    elif recent.least - start > largest_normal or start - recent.most > largest_normal:
        judge.jump = recent.median - start
        judge.jump_start = start


cdef inline Span around(Span span, double margin, int64_t condition) noexcept nogil:
    """The band around a span. It is narrower on the side where the series is out, against chatter."""
    return Span(
        span.low - margin * (ENDING_MARGIN if condition == LOW else 1),
        span.high + margin * (ENDING_MARGIN if condition == HIGH else 1),
    )
