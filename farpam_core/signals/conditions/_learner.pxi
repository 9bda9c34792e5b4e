# Decides which of a series' values are learned as normal, and which are judged. A part of _kernels.pyx.

from libc.stdint cimport int64_t

# A series is first learned from so many values, or from at least the second number under `learn_span`.
cdef int64_t WARM_UP = 100
cdef int64_t LEAST_LEARNED = 20
# It has recovered once its mean is back in range, to within this share of the margin.
cdef double RECOVERED_SHARE = 0.01
# The time that it is away from normal adds to a tally, and this share of any other time is taken off.
cdef double RECOVERY = 0.25
# What it does becomes normal once the tally passes this share of its history, within these bounds.
cdef double PATIENCE_SHARE = 0.25
cdef double LEAST_PATIENCE_DAYS = 1.0 / 24
cdef double MOST_PATIENCE_DAYS = 3
# A series that has only ever stood still may be a machine that is seldom on. Each spell in which it varied
# adds so many times its length once it is over, but no more than this share of the patience.
cdef double RUN_WEIGHT = 9
cdef double MOST_RUN_SHARE = 0.5


# All that starts afresh when a series turns out to be a counter, or not to be one.
cdef struct Learner:
    Recent recent
    Normal normal
    Judge judge
    Extremes extremes
    int64_t is_warm
    int64_t time_learned  # ticks of `learn_span` that have passed
    double history  # in days, like the tally
    int64_t is_away  # it has been in a condition, and its averages are not yet back within their ranges
    double days_away  # in this spell
    double tally
    Range refused  # what was not learned, since the tally was last 0


cdef inline void start_learner(Learner* learner, double value) noexcept nogil:
    start_recent(&learner.recent, value)
    start_normal(&learner.normal)
    clear_range(&learner.refused)


cdef inline void pass_time(Learner* learner, double days, double per_day) noexcept nogil:
    """For the time up to a value, which the series has spent as it was at the one before."""
    learner.history += days
    if learner.judge.condition == STUCK:  # however long a sensor is stuck, that does not become normal
        return
    if not learner.is_away:
        learner.tally = max(learner.tally - RECOVERY * days, 0.0)
        return
    learner.tally += days
    learner.days_away += days
    if learner.tally > patience(learner, per_day):
        learn(&learner.normal, &learner.refused, False)
        acquit(&learner.judge, &learner.recent)
        learner.is_away = False
        learner.days_away = 0
        learner.tally = 0


cdef inline double patience(const Learner* learner, double per_day) noexcept nogil:
    cdef double most = max(MOST_PATIENCE_DAYS, WARM_UP / per_day)
    return clip(PATIENCE_SHARE * learner.history, LEAST_PATIENCE_DAYS, most)


cdef inline void end_spell(Learner* learner, double per_day) noexcept nogil:
    cdef Span normal = learner.normal.in_force.reading
    if normal.low == normal.high and learner.refused.noise > 0:
        learner.tally += min(RUN_WEIGHT * learner.days_away, MOST_RUN_SHARE * patience(learner, per_day))
    learner.is_away = False
    learner.days_away = 0


cdef inline void learn_or_judge(Learner* learner, const Settings* settings, double per_day) noexcept nogil:
    """For the value that `recent` has just taken."""
    cdef Recent* recent = &learner.recent
    cdef Normal* normal = &learner.normal
    cdef Range seen = range_of(recent, recent.mean, recent.noise)
    learner.is_warm = learner.is_warm or has_warmed_up(learner, settings)
    if not learner.is_warm:
        learn(normal, &seen, True)
        count_learned(normal, recent.mean, per_day)
        acquit(&learner.judge, recent)
        return

    cdef Judge* judge = &learner.judge
    cdef Margins margins = margins_of(normal, recent, settings.sensitivity)
    judge_value(judge, recent, &normal.in_force, &margins)
    if settings.learn_span or judge.condition == STUCK:
        return
    if not learner.tally and not learner.is_away:
        clear_range(&learner.refused)
    if judge.condition != NORMAL:
        learner.is_away = True
        merge(&learner.refused, &normal.last_stage)
        merge(&learner.refused, &normal.stage)
        drop_stages(normal)
    elif learner.is_away and has_recovered(judge, &normal.in_force, &margins):
        end_spell(learner, per_day)

    if learner.is_away:
        merge(&learner.refused, &seen)
    elif judge.n_since_out > JUMP_VALUES:  # a spike teaches nothing either
        seen = range_of(recent, judge.mean, judge.noise)
        learn_in_stages(normal, &seen, per_day)
        count_learned(normal, judge.mean, per_day)


cdef inline bint has_warmed_up(const Learner* learner, const Settings* settings) noexcept nogil:
    if settings.learn_span:
        return learner.time_learned > settings.learn_span and learner.recent.n_values > LEAST_LEARNED
    return learner.recent.n_values > WARM_UP


cdef inline bint has_recovered(const Judge* judge, const Range* range, const Margins* margins) noexcept nogil:
    """Learning the last of a fault would widen the band a little each time that it came."""
    if judge.n_since_out <= JUMP_VALUES or judge.noise > margins.noise / ERRATIC_NOISES:
        return False
    return is_within(around(range.mean, RECOVERED_SHARE * margins.mean, NORMAL), judge.mean)
