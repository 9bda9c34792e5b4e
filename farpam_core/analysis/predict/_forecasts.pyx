"""Which rule forecasts each label at each moment, and whether the label then came.

The package's `__init__.py` says what a moment, an open rule and a cell are. A cell whose score is negative is
not in use.

The moments are judged a block at a time, so that what the rules look up about them stays in the cache.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.algorithm cimport lower_bound

import numpy as np

from farpam_core.runtime._control cimport (
    Budget, Buffer, Control, Stack,
    charge, close_buffer, close_stack, open_stack, poll, reserve_array, take_array, take_zeros,
)
from farpam_core.runtime.intrinsics cimport CACHE_LINE, expect, one_if

include "completions.pxi"

cpdef enum:
    N_AGES = 4  # see `age_class`
    LONGEST_OPEN = 32  # a rule is closed after this many moments, which bounds the work for each completion
    DID_NOT_COME = -1

cdef enum:
    LONG_STRIDE = 32  # of `first_after`


cdef struct Forecast:
    int32_t moment
    int32_t cell
    int32_t came  # the moment at which the label came within the window, or DID_NOT_COME


cdef struct CellTally:
    int64_t n_chosen
    int64_t n_true


cdef struct JudgeInput:  # the arrays of `Moments` and of a `JudgeRequest`, where the fields are explained
    const int64_t* time
    const int32_t* record_stop
    const int64_t* label_start
    const int32_t* label_moments
    int64_t window
    const int64_t* condition_start
    const int32_t* condition_moments
    const int64_t* rule_start
    const int32_t* rule_condition
    const uint8_t* is_asked
    const double* scores
    bint counts_all
    const uint8_t* is_listed


cdef struct Judge:  # one thread's working memory
    int32_t start, stop  # the moments of its block
    CellTally* tallies  # per cell
    Forecast* best  # for the label in hand, the best forecast so far at each moment that has one
    Py_ssize_t n_best
    int32_t* place  # per moment of the block: one more than its place in `best`, or 0
    Buffer listed  # of `Forecast`
    Py_ssize_t n_listed
    char padding[CACHE_LINE]  # keeps threads off each other's cache lines


def judge_moments(Control control, moments, request):
    """Takes `Moments` and a `JudgeRequest`, and returns two matrices.

    The first has a `CellTally` for each cell. The second has a `Forecast` for each listed one, in any order.
    """
    cdef int n_threads = control.n_threads
    cdef Py_ssize_t n_cells = len(request.rule_condition) * N_AGES
    charge(&control.budget, n_threads * n_cells * sizeof(CellTally))
    tallies = np.zeros((n_threads, n_cells, 2), np.int64)
    listed = [np.empty((0, 3), np.int32)]
    if not len(request.completions.moments) or not n_cells:
        return tallies[0], listed[0]

    cdef int64_t[:, :, ::1] tallies_view = tallies
    cdef JudgeInput given = input_of(moments, request)
    cdef Py_ssize_t n_moments = len(moments)
    cdef Py_ssize_t block_size = request.block_size
    cdef Py_ssize_t n_blocks = (n_moments - 1) // block_size + 1
    cdef Py_ssize_t n_labels = len(request.rule_start) - 1
    cdef Py_ssize_t task, thread
    cdef Judge* judges = NULL
    cdef Stack stack
    open_stack(&stack, &control.budget)
    try:
        judges = take_zeros[Judge](&stack, n_threads)
        for thread in range(n_threads):
            judges[thread].tallies = <CellTally*>&tallies_view[thread, 0, 0]
            judges[thread].place = take_zeros[int32_t](&stack, block_size)
            judges[thread].best = take_array[Forecast](&stack, block_size)
        # A task is one label in one block.
        for task in prange(n_blocks * n_labels, nogil=True, num_threads=n_threads, schedule="dynamic"):
            thread = threadid()
            judges[thread].start = task // n_labels * block_size
            judges[thread].stop = min(judges[thread].start + block_size, n_moments)
            judge_label(&judges[thread], &given, task % n_labels, stack.budget)
        for thread in range(n_threads):
            if judges[thread].n_listed:
                listed.append(<int32_t[:judges[thread].n_listed, :3]><int32_t*>judges[thread].listed.data)
        return tallies.sum(axis=0), np.concatenate(listed)
    finally:
        if judges != NULL:
            for thread in range(n_threads):
                close_buffer(&judges[thread].listed, stack.budget)
        close_stack(&stack)


cdef JudgeInput input_of(moments, request) except *:
    """The pointers are valid as long as the arguments, which own the arrays. None may be empty."""
    cdef const int64_t[::1] time = moments.time
    cdef const int32_t[::1] record_stop = moments.record_stop
    cdef const int64_t[::1] label_start = moments.label_start
    cdef const int32_t[::1] label_moments = moments.label_moments
    cdef const int64_t[::1] condition_start = request.completions.starts
    cdef const int32_t[::1] condition_moments = request.completions.moments
    cdef const int64_t[::1] rule_start = request.rule_start
    cdef const int32_t[::1] rule_condition = request.rule_condition
    cdef const uint8_t[::1] is_asked = request.is_asked.view(np.uint8)
    cdef const double[::1] scores = request.scores
    cdef const uint8_t[::1] is_listed = request.is_listed.view(np.uint8)
    if is_asked.shape[0] != time.shape[0]:
        raise ValueError("is_asked must have a value for each moment")
    if not scores.shape[0] == is_listed.shape[0] == N_AGES * rule_condition.shape[0]:
        raise ValueError("scores and is_listed must have a value for each cell")
    return JudgeInput(
        time=&time[0],
        record_stop=&record_stop[0],
        label_start=&label_start[0],
        label_moments=&label_moments[0],
        window=request.window,
        condition_start=&condition_start[0],
        condition_moments=&condition_moments[0],
        rule_start=&rule_start[0],
        rule_condition=&rule_condition[0],
        is_asked=&is_asked[0],
        scores=&scores[0],
        counts_all=request.counts_all,
        is_listed=&is_listed[0],
    )


cdef int judge_label(Judge* judge, const JudgeInput* given, Py_ssize_t label, Budget* budget) except -1 nogil:
    """Finds the best forecast of one label at each moment of the block, and tallies and lists those."""
    cdef Py_ssize_t rule, i
    cdef Forecast forecast
    cdef Forecast* listed
    judge.n_best = 0
    for rule in range(given.rule_start[label], given.rule_start[label + 1]):
        poll(budget)
        follow_rule(judge, given, label, rule)
    for i in range(judge.n_best):
        forecast = judge.best[i]
        judge.place[forecast.moment - judge.start] = 0
        tally(judge, forecast)
        if given.is_listed[forecast.cell]:
            listed = reserve_array[Forecast](&judge.listed, judge.n_listed + 1, budget)
            listed[judge.n_listed] = forecast
            judge.n_listed += 1
    return 0


cdef void follow_rule(
    Judge* judge, const JudgeInput* given, Py_ssize_t label, Py_ssize_t rule
) noexcept nogil:
    """Offers the rule's forecast at each moment of the block at which it is open."""
    cdef int32_t longest = longest_open(given, rule)
    if longest == 0:
        return
    cdef int64_t window = given.window
    cdef int32_t condition = given.rule_condition[rule]
    # Two cursors: over the moments that complete the condition, and over those that have the label.
    cdef const int32_t* completion = given.condition_moments + given.condition_start[condition]
    cdef const int32_t* completions_end = given.condition_moments + given.condition_start[condition + 1]
    cdef const int32_t* arrival = given.label_moments + given.label_start[label]
    cdef const int32_t* arrivals_end = given.label_moments + given.label_start[label + 1]
    cdef int32_t first_that_matters = judge.start - longest + 1
    completion = lower_bound(completion, completions_end, first_that_matters)
    arrival = lower_bound(arrival, arrivals_end, first_that_matters)

    cdef int32_t opened, closed  # the rule is open from the one moment until just before the other
    cdef int32_t came, moment, cell
    cdef int64_t age
    while completion < completions_end and completion[0] < judge.stop:
        opened = completion[0]
        completion += 1
        arrival = first_after(arrival, arrivals_end, opened)
        came = DID_NOT_COME
        closed = given.record_stop[opened]
        if arrival < arrivals_end and arrival[0] < closed:
            came = arrival[0]
            closed = came
        closed = min(closed, opened + longest, judge.stop)
        if completion < completions_end:
            closed = min(closed, completion[0])
        for moment in range(max(opened, judge.start), closed):
            age = given.time[moment] - given.time[opened]
            if age > window:
                break
            if not given.is_asked[moment]:
                continue
            cell = rule * N_AGES + age_class(age, window)
            if came != DID_NOT_COME and given.time[came] - given.time[moment] <= window:
                offer(judge, given, Forecast(moment, cell, came))
            else:
                offer(judge, given, Forecast(moment, cell, DID_NOT_COME))


cdef inline int32_t longest_open(const JudgeInput* given, Py_ssize_t rule) noexcept nogil:
    """For how many moments from a completion the rule may have a cell that is in use."""
    cdef const double* scores = given.scores + rule * N_AGES
    cdef int age
    for age in range(1, N_AGES):
        if scores[age] >= 0:
            return LONGEST_OPEN
    return 1 if scores[0] >= 0 else 0


cdef inline int age_class(int64_t age, int64_t window) noexcept nogil:
    """0 at the moment of completion, 1 up to a sixteenth of the window, 2 up to a quarter, and 3 beyond.

    It counts the bounds that are passed, since branches on the age would be mispredicted in the inner loop.
    """
    return one_if(age > 0) + one_if(age > window >> 4) + one_if(age > window >> 2)


cdef inline const int32_t* first_after(const int32_t* at, const int32_t* end, int32_t moment) noexcept nogil:
    """Takes long strides and then short ones, so that a rare condition skips a common label."""
    while end - at > LONG_STRIDE and at[LONG_STRIDE] <= moment:
        at += LONG_STRIDE
    while at < end and at[0] <= moment:
        at += 1
    return at


cdef inline void offer(Judge* judge, const JudgeInput* given, Forecast forecast) noexcept nogil:
    """Keeps the forecast if it is the best so far at its moment. Of equal scores, the first stays."""
    if given.scores[forecast.cell] < 0:
        return
    expect(judge.start <= forecast.moment < judge.stop, "a forecast is within the thread's block")
    cdef int32_t* place = &judge.place[forecast.moment - judge.start]
    if given.counts_all:
        tally(judge, forecast)
    elif place[0] == 0:
        judge.best[judge.n_best] = forecast
        judge.n_best += 1
        place[0] = judge.n_best
    elif given.scores[forecast.cell] > given.scores[judge.best[place[0] - 1].cell]:
        judge.best[place[0] - 1] = forecast


cdef inline void tally(Judge* judge, Forecast forecast) noexcept nogil:
    judge.tallies[forecast.cell].n_chosen += 1
    judge.tallies[forecast.cell].n_true += one_if(forecast.came != DID_NOT_COME)
