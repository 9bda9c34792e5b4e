"""Finds witnesses with absent labels between their steps, or in proven order, in one sweep of each record.

Each rule says that if one step is so late, another is at least so late: the gaps, the window, and also an
absent label, since a step that comes after its event takes the step before along. So there is a soonest
occurrence, and moving each step on only as far as some rule demands arrives at it. The next occurrence is no
sooner, so no choice ever moves back, which keeps the time linear in the record.

Times are in half ticks, as in the matcher. A label's events are taken in their order, which loses nothing
unless its intervals are nested; `between.py` refuses the cases in which that matters.

*Proven* order is one more such rule: a step's events begin after those of the step before have ended. Among
nested intervals, the first event that fits may end too late where one inside it would not. Both are then
tried, so only there can the time be more than linear.
"""

from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort

import numpy as np

from farpam_core.data._layout cimport (
    NO_LIMIT, Layout, MatchConstraints, Triples, is_joined, label_in, window_of
)
from farpam_core.matching._matcher cimport Matcher, after_gap, can_step
from farpam_core.matching._occurrences cimport Output, Tasks, extend, row_of
from farpam_core.runtime._control cimport Mark, poll, release, take_array, take_zeros


cdef struct Event:
    int64_t low, high
    int64_t soonest_end  # the least `high` of this and the label's later events; only for proven order
    int32_t row


cdef struct Cursor:  # those of a label's events that are still to be considered, by when they begin
    Event* at
    Event* stop


cdef struct Choice:  # for one symbol of the pattern
    int32_t label, step
    Cursor events  # the first of them is the one chosen
    const Choice* same_label  # the last choice before it with this label, or NULL


cdef struct Absence:
    int32_t label
    int32_t step  # the label must not come between this step and the next
    Cursor events
    Choice* own_before  # the choice with this label in the first of those steps, or NULL
    Choice* own_after  # and in the second


cdef struct Sweep:
    Matcher* matcher
    Output* output
    const uint8_t* may_start  # per row of `Records`; NULL if all may
    bint is_disjoint
    bint is_proven
    int32_t n_choices, n_absences, n_steps
    Choice* choices
    Absence* absences
    # The rest is about one record.
    int64_t window
    int64_t* times  # per step, the soonest that it can be
    int64_t least_high  # events that end before this are left to the occurrences found already
    int64_t most_high  # events that end after this are of no use
    bint has_moved  # some step has, since this was cleared


cdef struct Checkpoint:  # copies of a sweep's arrays, to go back to
    Choice* choices
    Absence* absences
    int64_t* times


def sweep_records(
    Layout layout,
    const int32_t[::1] symbols,
    const int32_t[::1] absent_labels,
    const int32_t[::1] absent_after,
    const uint8_t[::1] may_start,
    bint is_disjoint,
    bint is_proven=False,
):
    """Rows of `Records`, end to end: a witness for each event that starts the pattern.

    `absent_labels[i]` must not come between step `absent_after[i]` and the next. `may_start` may be None.
    If `is_disjoint`, each witness has only events that end after all of the one before.
    If `is_proven`, the witnesses are in proven order, and a record has at most one unless `is_disjoint`.
    """
    cdef Tasks tasks = Tasks(layout, n_tasks=1)
    cdef Sweep sweep
    sweep.matcher = &tasks.matchers.slots[0].matcher
    sweep.output = &tasks.outputs[0]
    sweep.may_start = NULL
    if may_start is not None and may_start.shape[0]:
        sweep.may_start = &may_start[0]
    sweep.is_disjoint = is_disjoint
    sweep.is_proven = is_proven
    list_choices(&sweep, symbols)
    list_absences(&sweep, absent_labels, absent_after)
    cdef int32_t record
    with nogil:
        for record in range(layout.timeline.n_records):
            sweep_record(&sweep, record)
    return tasks.concatenated(np.int32)[1]


cdef int list_choices(Sweep* sweep, const int32_t[::1] symbols) except -1:
    sweep.n_choices = symbols.shape[0]
    sweep.choices = take_zeros[Choice](sweep.matcher.stack, sweep.n_choices)
    sweep.n_steps = 0
    cdef int32_t i, before
    for i in range(sweep.n_choices):
        if not is_joined(symbols[i]):
            sweep.n_steps += 1
        sweep.choices[i].label = label_in(symbols[i])
        sweep.choices[i].step = sweep.n_steps - 1
        for before in range(i):
            if sweep.choices[before].label == sweep.choices[i].label:
                sweep.choices[i].same_label = &sweep.choices[before]
    sweep.times = take_array[int64_t](sweep.matcher.stack, sweep.n_steps)
    return 0


cdef int list_absences(Sweep* sweep, const int32_t[::1] labels, const int32_t[::1] steps) except -1:
    sweep.n_absences = labels.shape[0]
    sweep.absences = take_array[Absence](sweep.matcher.stack, sweep.n_absences)
    cdef int32_t i
    for i in range(sweep.n_absences):
        sweep.absences[i].label = labels[i]
        sweep.absences[i].step = steps[i]
        sweep.absences[i].own_before = find_choice(sweep, steps[i], labels[i])
        sweep.absences[i].own_after = find_choice(sweep, steps[i] + 1, labels[i])
    return 0


cdef Choice* find_choice(Sweep* sweep, int32_t step, int32_t label) noexcept:
    cdef int32_t i
    for i in range(sweep.n_choices):
        if sweep.choices[i].step == step and sweep.choices[i].label == label:
            return &sweep.choices[i]
    return NULL


cdef int sweep_record(Sweep* sweep, int32_t record) except -1 nogil:
    sweep.window = window_in(sweep, record)
    if not has_room(sweep):
        return 0
    cdef Mark mark = sweep.matcher.stack.at
    open_record(sweep, record)
    if not sweep.is_proven:
        write_each_start(sweep)
    elif sweep.is_disjoint:
        write_disjoint_proven(sweep)
    elif settle_proven(sweep):
        write_witness(sweep)
    release(sweep.matcher.stack, mark)
    return 0


cdef int write_each_start(Sweep* sweep) except -1 nogil:
    while settle(sweep):
        write_witness(sweep)
        if sweep.is_disjoint:
            sweep.least_high = end_of_witness(sweep) + 1
        sweep.choices[0].events.at += 1
    return 0


cdef int write_disjoint_proven(Sweep* sweep) except -1 nogil:
    """Cuts off the occurrence that ends soonest, again and again. It need not be the first one found."""
    cdef Checkpoint checkpoint
    open_checkpoint(sweep, &checkpoint)
    cdef size_t size_before
    while settle(sweep):
        save(sweep, &checkpoint)
        size_before = sweep.output.size
        while settle_proven(sweep):
            sweep.output.size = size_before  # this witness takes the place of one that ends later
            write_witness(sweep)
            sweep.most_high = end_of_witness(sweep) - 1
            restore(sweep, &checkpoint)
        if sweep.output.size == size_before:
            break
        restore(sweep, &checkpoint)
        sweep.least_high = sweep.most_high + 2  # just after the witness's end
        sweep.most_high = INT64_MAX
    return 0


cdef inline int64_t end_of_witness(const Sweep* sweep) noexcept nogil:
    cdef int64_t end = INT64_MIN
    cdef int32_t i
    for i in range(sweep.n_choices):
        end = max(end, sweep.choices[i].events.at.high)
    return end


cdef int64_t window_in(const Sweep* sweep, int32_t record) noexcept nogil:
    """In ticks. Where each step has a position of its own, `max_inner_gap` amounts to a window."""
    cdef const MatchConstraints* constraints = sweep.matcher.constraints
    cdef int64_t window = window_of(constraints, record)
    if constraints.max_inner_gap == NO_LIMIT:
        return window
    cdef int64_t longest = (constraints.max_inner_gap + sweep.n_steps - 1) * constraints.position
    return longest if window == NO_LIMIT else min(window, longest)


cdef bint has_room(const Sweep* sweep) noexcept nogil:
    """Whether the constraints allow so many steps at all. If not, the steps would chase each other."""
    cdef int64_t elapsed = 0
    cdef int32_t _
    for _ in range(sweep.n_steps - 1):
        if not can_step(sweep.matcher.constraints, sweep.window, elapsed):
            return False
        if sweep.window != NO_LIMIT:
            elapsed = after_gap(sweep.matcher.constraints, elapsed)
    return True


cdef int open_record(Sweep* sweep, int32_t record) except -1 nogil:
    """Puts every cursor at the first event of its label."""
    cdef const Triples* triples = sweep.matcher.triples
    cdef Cursor* of_label = take_zeros[Cursor](sweep.matcher.stack, sweep.matcher.timeline.n_labels)
    cdef int32_t run, i
    for run in range(triples.first_run[record], triples.first_run[record + 1]):
        copy_run(sweep.matcher, record, run, &of_label[triples.run_label[run]])
        if sweep.is_proven:
            set_soonest_ends(&of_label[triples.run_label[run]])
    for i in range(sweep.n_choices):
        sweep.choices[i].events = of_label[sweep.choices[i].label]
    for i in range(sweep.n_absences):
        sweep.absences[i].events = of_label[sweep.absences[i].label]
    for i in range(sweep.n_steps):
        sweep.times[i] = INT64_MIN
    sweep.least_high = INT64_MIN
    sweep.most_high = INT64_MAX
    return 0


cdef int copy_run(Matcher* matcher, int32_t record, int32_t run, Cursor* events) except -1 nogil:
    cdef const Triples* triples = matcher.triples
    cdef int32_t start = triples.run_start[run]
    cdef int32_t n = triples.run_start[run + 1] - start
    cdef int32_t i
    events.at = take_array[Event](matcher.stack, n)
    events.stop = events.at + n
    for i in range(n):
        events.at[i].low = 2 * triples.earliest[start + i]
        events.at[i].high = 2 * triples.latest[start + i]
        events.at[i].row = row_of(matcher, start + i)
    if triples.is_nested[record]:
        sort(events.at, events.stop, begins_before)
    return 0


cdef void set_soonest_ends(Cursor* events) noexcept nogil:
    cdef int64_t soonest_end = INT64_MAX
    cdef Py_ssize_t i
    for i in range(events.stop - events.at - 1, -1, -1):
        soonest_end = min(soonest_end, events.at[i].high)
        events.at[i].soonest_end = soonest_end


cdef inline bint begins_before(const Event& a, const Event& b) noexcept nogil:
    if a.low != b.low:
        return a.low < b.low
    if a.high != b.high:
        return a.high < b.high
    return a.row < b.row


cdef int settle(Sweep* sweep) except -1 nogil:
    """Moves the steps on until they break no rule. Says whether they got there before the events ran out."""
    cdef int32_t i
    sweep.has_moved = True
    while sweep.has_moved:
        poll(sweep.matcher.stack.budget)
        sweep.has_moved = False
        for i in range(sweep.n_choices):
            if not choose_event(sweep, &sweep.choices[i]):
                return False
        for i in range(sweep.n_absences):
            avoid(sweep, &sweep.absences[i])
        keep_up(sweep)
    return True


cdef int settle_proven(Sweep* sweep) except -1 nogil:
    """`settle`, until no chosen event reaches into the next step either.

    An event that does has another inside it. The sweep first holds on to it, and then goes on without it.
    A choice that is held is not in doubt again, so the calls go no deeper than there are choices.
    """
    cdef Mark mark = sweep.matcher.stack.at
    cdef Checkpoint checkpoint
    open_checkpoint(sweep, &checkpoint)
    cdef bint is_found = False
    cdef Choice* choice
    while settle(sweep):
        choice = first_overlapping(sweep)
        if choice == NULL:
            is_found = True
            break
        save(sweep, &checkpoint)
        choice.events.stop = choice.events.at + 1
        is_found = settle_proven(sweep)
        if is_found:
            break
        restore(sweep, &checkpoint)
        choice.events.at += 1
    release(sweep.matcher.stack, mark)
    return is_found


cdef Choice* first_overlapping(Sweep* sweep) noexcept nogil:
    """The first choice whose event does not end before those of the next step begin, or NULL."""
    cdef Choice* choices = sweep.choices
    cdef int32_t i, later
    for i in range(sweep.n_choices):
        for later in range(i + 1, sweep.n_choices):
            if choices[later].step > choices[i].step + 1:
                break
            if choices[later].step == choices[i].step:
                continue
            if choices[later].events.at.low <= choices[i].events.at.high:
                return &choices[i]
    return NULL


cdef int open_checkpoint(Sweep* sweep, Checkpoint* checkpoint) except -1 nogil:
    checkpoint.choices = take_array[Choice](sweep.matcher.stack, sweep.n_choices)
    checkpoint.absences = take_array[Absence](sweep.matcher.stack, sweep.n_absences)
    checkpoint.times = take_array[int64_t](sweep.matcher.stack, sweep.n_steps)
    return 0


cdef inline void save(const Sweep* sweep, Checkpoint* checkpoint) noexcept nogil:
    memcpy(checkpoint.choices, sweep.choices, sweep.n_choices * sizeof(Choice))
    memcpy(checkpoint.absences, sweep.absences, sweep.n_absences * sizeof(Absence))
    memcpy(checkpoint.times, sweep.times, sweep.n_steps * sizeof(int64_t))


cdef inline void restore(Sweep* sweep, const Checkpoint* checkpoint) noexcept nogil:
    memcpy(sweep.choices, checkpoint.choices, sweep.n_choices * sizeof(Choice))
    memcpy(sweep.absences, checkpoint.absences, sweep.n_absences * sizeof(Absence))
    memcpy(sweep.times, checkpoint.times, sweep.n_steps * sizeof(int64_t))


cdef inline void delay(Sweep* sweep, int32_t step, int64_t time) noexcept nogil:
    """Makes the step no sooner than this."""
    if sweep.times[step] < time:
        sweep.times[step] = time
        sweep.has_moved = True


cdef inline bint choose_event(Sweep* sweep, Choice* choice) noexcept nogil:
    """Takes the first event that can follow the choices before it, and says whether there is one."""
    cdef Cursor* events = &choice.events
    cdef const uint8_t* may_take = sweep.may_start if choice == sweep.choices else NULL
    if choice.step > 0:
        delay(sweep, choice.step, after_gap(sweep.matcher.constraints, sweep.times[choice.step - 1]))
    if choice.same_label != NULL and events.at <= choice.same_label.events.at:
        events.at = choice.same_label.events.at + 1
    cdef int64_t least_high = max(sweep.times[choice.step], sweep.least_high)
    if sweep.is_proven:
        pass_step_before(sweep, choice)
    while events.at < events.stop and events.at.low <= sweep.most_high:
        if least_high <= events.at.high <= sweep.most_high and (may_take == NULL or may_take[events.at.row]):
            delay(sweep, choice.step, events.at.low)
            return True
        events.at += 1
    return False


cdef inline void pass_step_before(const Sweep* sweep, Choice* choice) noexcept nogil:
    """Leaves out the events that have begun by the soonest time at which the step before can end."""
    cdef int64_t end = INT64_MIN
    cdef const Choice* before = choice
    while before > sweep.choices:
        before -= 1
        if before.step < choice.step - 1:
            break
        if before.step < choice.step:
            end = max(end, soonest_end_of(&before.events))
    while choice.events.at < choice.events.stop and choice.events.at.low <= end:
        choice.events.at += 1


cdef inline int64_t soonest_end_of(const Cursor* events) noexcept nogil:
    """A choice that is held has one event left, though its label has more."""
    return events.at.high if events.at + 1 == events.stop else events.at.soonest_end


cdef inline void avoid(Sweep* sweep, Absence* absence) noexcept nogil:
    """If an event of the label can be between the two steps, makes the least move that may put that right."""
    cdef const Event* event = first_between(sweep, absence)
    if event == NULL:
        return
    cdef int64_t past = time_past(sweep, event)
    # A step with this label may yet take the event for its own, in place of one that would be left behind.
    if is_behind(absence.own_after, event):
        absence.own_after.events.at += 1
    elif is_behind(absence.own_before, event) and absence.own_before.events.at.high < past:
        absence.own_before.events.at += 1
    else:
        delay(sweep, absence.step, past)
    sweep.has_moved = True


cdef inline const Event* first_between(const Sweep* sweep, Absence* absence) noexcept nogil:
    """The first event that can be between the two steps and is not one of their own, or NULL."""
    cdef Cursor* events = &absence.events
    while events.at < events.stop and time_past(sweep, events.at) <= sweep.times[absence.step]:
        events.at += 1
    cdef const Event* event = events.at
    while is_chosen(absence.own_before, event) or is_chosen(absence.own_after, event):
        if event == events.stop:
            break
        event += 1
    if event == events.stop:
        return NULL
    cdef int64_t reached = event.low + 1 if sweep.matcher.constraints.strict else event.low
    return event if reached <= sweep.times[absence.step + 1] else NULL


cdef inline int64_t time_past(const Sweep* sweep, const Event* event) noexcept nogil:
    """The soonest time of a step that the event cannot follow."""
    return event.high if sweep.matcher.constraints.strict else event.high + 1


cdef inline bint is_chosen(const Choice* choice, const Event* event) noexcept nogil:
    return choice != NULL and choice.events.at == event


cdef inline bint is_behind(const Choice* choice, const Event* event) noexcept nogil:
    return choice != NULL and choice.events.at < event


cdef inline void keep_up(Sweep* sweep) noexcept nogil:
    """Moves on the steps that are too long before later ones."""
    cdef int64_t max_gap = sweep.matcher.constraints.max_gap
    cdef int32_t last = sweep.n_steps - 1
    cdef int32_t step
    if max_gap != NO_LIMIT:
        for step in range(last, 0, -1):
            delay(sweep, step - 1, sweep.times[step] - 2 * max_gap)
    if sweep.window != NO_LIMIT:
        delay(sweep, 0, sweep.times[last] - 2 * sweep.window)


cdef inline int write_witness(Sweep* sweep) except -1 nogil:
    cdef int32_t* rows = <int32_t*>extend(sweep.output, sweep.n_choices * sizeof(int32_t), sweep.matcher)
    cdef int32_t i
    for i in range(sweep.n_choices):
        rows[i] = sweep.choices[i].events.at.row
    return 0
