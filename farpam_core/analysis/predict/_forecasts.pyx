"""Which rule speaks for a label at each moment, and whether the label then came.

A *moment* is a time at which a record has events. A rule is *open* from a moment at which its condition is
completed until its label comes, the window passes, or the condition is completed again. A *cell* is a rule at
one age: how long it has been open says much about whether it will still come true.

The moments are judged a block at a time, so that what the rules look up about them stays in the cache.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.algorithm cimport lower_bound

import numpy as np

from farpam_core.runtime._control cimport (
    Budget, Buffer, Control, Stack, close_buffer, close_stack, open_stack, poll, reserve, take, take_zeroed
)
from farpam_core.data._layout cimport first_at_least

cdef enum:
    AGES = 4  # this very moment; up to a sixteenth of the window; up to a quarter; the rest
    LONGEST_OPEN = 32  # moments

N_AGES, MOST_OPEN = AGES, LONGEST_OPEN


cdef struct Forecast:
    int32_t moment, cell
    int32_t came  # the moment at which the label came within the window, or -1


cdef struct Problem:
    const int64_t* time  # per moment
    const int32_t* record_stop  # per moment: the first moment of the next record
    const uint8_t* is_asked  # per moment
    int64_t window
    const int64_t* label_start  # per label, and one more: where its moments are
    const int32_t* label_moments
    const int64_t* condition_start  # per condition, and one more: where the moments that complete it are
    const int32_t* condition_moments
    const int64_t* rule_start  # per label, and one more: its rules
    const int32_t* rule_condition
    const double* scores  # per cell; a negative one never speaks
    bint hears_all  # every open cell speaks, and not just the best
    const uint8_t* is_listed  # per cell: whether its forecasts are wanted one by one


cdef struct Judge:  # one thread's
    int32_t start, stop  # the moments of its block
    int64_t* tallies  # per cell: forecasts made, and those that came true
    int32_t* place  # per moment of the block: one more than its place in `best`, or 0
    Forecast* best
    Py_ssize_t n_best
    Buffer listed
    Py_ssize_t n_listed
    char padding[64]


def judge(
    Control control,
    moments,
    const uint8_t[::1] is_asked,
    int64_t window,
    const int64_t[::1] condition_start,
    const int32_t[::1] condition_moments,
    const int64_t[::1] rule_start,
    const int32_t[::1] rule_condition,
    const double[::1] scores,
    bint hears_all,
    const uint8_t[::1] is_listed,
    Py_ssize_t block_size,
):
    """The tallies of each cell, and the listed forecasts as rows of moment, cell and came, in any order."""
    tallies = np.zeros((control.n_threads, rule_condition.shape[0] * AGES, 2), np.int64)
    if not condition_moments.shape[0] or not rule_condition.shape[0]:
        return tallies[0], np.empty((0, 3), np.int32)
    cdef int64_t[:, :, ::1] tally_view = tallies
    cdef const int64_t[::1] time = moments.time, label_start = moments.label_start
    cdef const int32_t[::1] record_stop = moments.record_stop, label_moments = moments.label_moments
    cdef Problem problem = Problem(
        &time[0], &record_stop[0], &is_asked[0], window, &label_start[0], &label_moments[0],
        &condition_start[0], &condition_moments[0], &rule_start[0], &rule_condition[0],
        &scores[0], hears_all, &is_listed[0],
    )
    cdef Stack stack
    cdef Judge* judges = NULL
    cdef Py_ssize_t n_labels = rule_start.shape[0] - 1, task, thread
    cdef Py_ssize_t n_tasks = n_labels * ((time.shape[0] - 1) // block_size + 1)
    open_stack(&stack, &control.budget)
    try:
        judges = <Judge*>take_zeroed(&stack, control.n_threads * sizeof(Judge))
        for thread in range(control.n_threads):
            judges[thread].tallies = &tally_view[thread, 0, 0]
            judges[thread].place = <int32_t*>take_zeroed(&stack, block_size * sizeof(int32_t))
            judges[thread].best = <Forecast*>take(&stack, block_size * sizeof(Forecast))
        for task in prange(n_tasks, nogil=True, num_threads=control.n_threads, schedule="dynamic"):
            thread = threadid()
            judges[thread].start = task // n_labels * block_size
            judges[thread].stop = min(judges[thread].start + block_size, time.shape[0])
            judge_label(&judges[thread], &problem, task % n_labels, stack.budget)
        listed = [np.empty((0, 3), np.int32)]
        for thread in range(control.n_threads):
            if judges[thread].n_listed:
                listed.append(<int32_t[:judges[thread].n_listed, :3]><int32_t*>judges[thread].listed.data)
        return tallies.sum(axis=0), np.concatenate(listed)
    finally:
        for thread in range(control.n_threads if judges != NULL else 0):
            close_buffer(&judges[thread].listed, stack.budget)
        close_stack(&stack)


cdef int judge_label(Judge* judge, const Problem* problem, Py_ssize_t label, Budget* budget) except -1 nogil:
    cdef Py_ssize_t rule, i
    cdef Forecast forecast
    judge.n_best = 0
    for rule in range(problem.rule_start[label], problem.rule_start[label + 1]):
        poll(budget)
        follow_rule(judge, problem, label, rule)
    for i in range(judge.n_best):
        forecast = judge.best[i]
        judge.place[forecast.moment - judge.start] = 0
        count(judge, forecast)
        if problem.is_listed[forecast.cell]:
            reserve(&judge.listed, (judge.n_listed + 1) * sizeof(Forecast), budget)
            (<Forecast*>judge.listed.data)[judge.n_listed] = forecast
            judge.n_listed += 1
    return 0


cdef void follow_rule(Judge* judge, const Problem* problem, Py_ssize_t label, Py_ssize_t rule) noexcept nogil:
    cdef int32_t condition = problem.rule_condition[rule], longest = 0, opened, came, moment, stop, cell
    cdef int64_t window = problem.window, age
    for age in range(AGES):
        if problem.scores[rule * AGES + age] >= 0:
            longest = LONGEST_OPEN if age else 1
    if not longest:
        return
    cdef int32_t first = judge.start - longest + 1
    cdef const int32_t* end = problem.condition_moments + problem.condition_start[condition + 1]
    cdef const int32_t* at = problem.condition_moments + problem.condition_start[condition]
    cdef const int32_t* never = problem.label_moments + problem.label_start[label + 1]
    cdef const int32_t* coming = problem.label_moments + problem.label_start[label]
    at, coming = lower_bound(at, end, first), lower_bound(coming, never, first)
    while at < end and at[0] < judge.stop:
        opened = at[0]
        at += 1
        coming = first_after(coming, never, opened)
        came = coming[0] if coming < never and coming[0] < problem.record_stop[opened] else -1
        stop = min(came if came >= 0 else problem.record_stop[opened], opened + longest, judge.stop)
        if at < end:
            stop = min(stop, at[0])
        for moment in range(max(opened, judge.start), stop):
            age = problem.time[moment] - problem.time[opened]
            if age > window:
                break
            if problem.is_asked[moment]:
                cell = rule * AGES + (age > 0) + (age > window >> 4) + (age > window >> 2)
                if came >= 0 and problem.time[came] - problem.time[moment] <= window:
                    offer(judge, problem, Forecast(moment, cell, came))
                else:
                    offer(judge, problem, Forecast(moment, cell, -1))


cdef inline const int32_t* first_after(const int32_t* at, const int32_t* end, int32_t moment) noexcept nogil:
    """Takes long strides and then short ones, so that a rare condition skips a common label."""
    while end - at > 32 and at[32] <= moment:
        at += 32
    while at < end and at[0] <= moment:
        at += 1
    return at


cdef inline void offer(Judge* judge, const Problem* problem, Forecast forecast) noexcept nogil:
    if problem.scores[forecast.cell] < 0:
        return
    cdef int32_t* place = &judge.place[forecast.moment - judge.start]
    if problem.hears_all:
        count(judge, forecast)
    elif place[0] == 0:
        judge.best[judge.n_best] = forecast
        judge.n_best += 1
        place[0] = judge.n_best
    elif problem.scores[forecast.cell] > problem.scores[judge.best[place[0] - 1].cell]:
        judge.best[place[0] - 1] = forecast


cdef inline void count(Judge* judge, Forecast forecast) noexcept nogil:
    judge.tallies[2 * forecast.cell] += 1
    judge.tallies[2 * forecast.cell + 1] += forecast.came >= 0


def count_followed(records, int64_t reach, int64_t gap):
    """For each label, the rows whose midpoints it can follow by at least `gap` and at most `reach`."""
    cdef const int64_t[::1] offsets = records.offsets, earliest = records.earliest, latest = records.latest
    cdef const int32_t[::1] label = records.label
    cdef const int64_t[::1] times = (records.earliest + records.latest) >> 1
    result = np.zeros(len(records.labels), np.int64)
    cdef int64_t[::1] counts = result, counted_to = result.copy()
    cdef int32_t record, row, start, stop, first, end
    cdef int64_t slack
    with nogil:
        for record in range(offsets.shape[0] - 1):
            start, stop = offsets[record], offsets[record + 1]
            first = start
            for row in range(start, stop):
                slack = latest[row] - earliest[row]
                first = first_near(&times[0], start, stop, first, times[row] - slack - reach)
                end = first_near(&times[0], start, stop, row, times[row] + slack - gap + 1)
                counts[label[row]] += max(0, end - max(first, counted_to[label[row]]))
                counted_to[label[row]] = max(end, counted_to[label[row]])
    return result


cdef inline int32_t first_near(
    const int64_t* times, int32_t start, int32_t stop, int32_t guess, int64_t time
) noexcept nogil:
    """`first_at_least`, but quicker if the answer is at the guess or a little after it."""
    if guess > start and times[guess - 1] >= time:
        return first_at_least(times, start, guess, time)
    if guess + 8 > stop or times[guess + 7] < time:
        return first_at_least(times, guess, stop, time)
    cdef int32_t i, n_earlier = 0
    for i in range(7):
        n_earlier += times[guess + i] < time
    return guess + n_earlier


def first_rows(
    const int64_t[::1] times, const int64_t[::1] starts, const int64_t[::1] stops, const int64_t[::1] wanted
):
    """For each wanted time, the first row from its start up to its stop that is no earlier."""
    result = np.array(starts)
    cdef int64_t[::1] rows = result
    cdef Py_ssize_t i
    for i in range(rows.shape[0] if times.shape[0] else 0):
        rows[i] = first_at_least(&times[0], starts[i], stops[i], wanted[i])
    return result
