# The rule that the package states: whether one label can be inserted at one place in all lanes of a pattern.
#
# There is most room for it if the events before it are taken as early as they can be, and those after it as
# late as they can be while the lane ends where it does.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove

from farpam_core.data._layout cimport is_joined, label_in
from farpam_core.mining.direct.lanes cimport Branch, Choice, Lane
from farpam_core.mining.direct.sequences cimport Neighbours, Sequences
from farpam_core.runtime._control cimport Mark, Stack, poll, release, take_array, take_zeros
from farpam_core.runtime.intrinsics cimport one_if


cdef struct Leeway:  # of one event of a pattern in one lane
    int32_t early, late  # the first and last events that it can be; in a step of several, their times


cdef struct Pruner:  # one thread's
    const Sequences* sequences
    Stack* stack
    int32_t* symbols  # the pattern in hand
    int length
    const Lane* lanes
    int32_t n_lanes
    Leeway** leeways  # per lane, those of the pattern's events; NULL until they are needed
    int32_t* order  # in which the lanes are tried: one that rules an insertion out moves to the front

    # Sets of labels are intersected in rounds. A label is still in if it has the number of the last round.
    int64_t* round_of  # per label
    int64_t round
    bint is_first_round  # in which all labels are in


cdef inline int can_prune(Pruner* pruner, const Branch* branch, int length) except -1 nogil:
    """Whether the rule applies to the first `length` of the pruner's symbols, which have this branch."""
    cdef Mark mark = pruner.stack.at
    pruner.length = length
    pruner.lanes = branch.lanes
    pruner.n_lanes = branch.n_lanes
    pruner.leeways = <Leeway**>take_zeros[size_t](pruner.stack, branch.n_lanes)
    pruner.order = take_array[int32_t](pruner.stack, branch.n_lanes)
    cdef int32_t lane
    for lane in range(branch.n_lanes):
        pruner.order[lane] = lane
    cdef bint can_insert = False
    cdef int place = length
    while place > 0 and not can_insert:
        place -= 1
        if pruner.sequences.has_joins and ends_step(pruner, place):
            can_insert = fits_all_lanes(pruner, place, joins=True)
        if not can_insert and not is_joined(pruner.symbols[place]):
            can_insert = fits_all_lanes(pruner, place, joins=False)
    release(pruner.stack, mark)
    return can_insert


cdef inline int fits_all_lanes(Pruner* pruner, int place, bint joins) except -1 nogil:
    """Whether a label can be a step before the pattern's event `place`, or can join the step that it ends."""
    cdef int32_t turn, lane
    cdef bint is_any_left
    pruner.is_first_round = True
    for turn in range(pruner.n_lanes):
        lane = pruner.order[turn]
        if pruner.leeways[lane] == NULL:
            pruner.leeways[lane] = find_leeways(pruner, &pruner.lanes[lane])
        if not joins:
            is_any_left = keep_those_before(pruner, pruner.leeways[lane], place)
        elif place < pruner.length - 1:
            is_any_left = keep_those_joining(pruner, pruner.leeways[lane], place)
        else:
            is_any_left = keep_those_joining_last(pruner, &pruner.lanes[lane])
        if not is_any_left:
            memmove(pruner.order + 1, pruner.order, turn * sizeof(int32_t))
            pruner.order[0] = lane
            return False
    return True


cdef inline Leeway* find_leeways(Pruner* pruner, const Lane* lane) except NULL nogil:
    poll(pruner.stack.budget)
    cdef const Sequences* sequences = pruner.sequences
    cdef const Neighbours* neighbours = sequences.neighbours
    cdef Leeway* leeways = take_array[Leeway](pruner.stack, pruner.length)
    cdef int32_t end = neighbours[lane.event].time_start
    cdef int32_t stop = end  # of the events to which the one in hand may move
    cdef int32_t late, alike
    cdef int place
    for place in range(pruner.length - 1, -1, -1):
        if sequences.has_joins and not ends_step(pruner, place):
            leeways[place] = leeways[place + 1]
        else:
            late = lane.event
            alike = neighbours[late].next_alike
            while alike < stop:
                if sequences.has_free_ties and is_taken_from(pruner, leeways, place + 1, alike):
                    break
                if not sequences.has_joins or has_step(pruner, place, alike):
                    late = alike
                alike = neighbours[alike].next_alike
            leeways[place] = Leeway(early=lane.event, late=late)
            stop = min(neighbours[late].previous_stop, end)
        lane = lane.parent
    return leeways


cdef inline bint keep_those_before(Pruner* pruner, const Leeway* leeways, int place) noexcept nogil:
    """A round with the labels that can be a step before the pattern's event `place`. Says if any is left."""
    cdef const Neighbours* neighbours = pruner.sequences.neighbours
    cdef int32_t start
    if place == 0:
        start = neighbours[leeways[0].early].window_start
    else:
        start = neighbours[leeways[place - 1].early].next_start
    cdef int32_t end = neighbours[leeways[pruner.length - 1].early].time_start
    cdef int32_t stop = min(neighbours[leeways[place].late].previous_stop, end)
    cdef int32_t n_kept = 0
    cdef int32_t event
    if pruner.sequences.has_free_ties:
        for event in range(start, stop):
            if not is_taken_before(pruner, leeways, place, event):
                if not is_taken_from(pruner, leeways, place, event):
                    n_kept += keep(pruner, event, event + 1)
    else:
        n_kept = keep(pruner, start, stop)
    return end_round(pruner, n_kept)


cdef inline bint keep_those_joining(Pruner* pruner, const Leeway* leeways, int place) noexcept nogil:
    """A round with the labels that can join the step that ends with event `place`, at any of its times."""
    cdef const Neighbours* neighbours = pruner.sequences.neighbours
    cdef int32_t event = leeways[place].early
    cdef int32_t n_kept = 0
    while event <= leeways[place].late:
        if has_step(pruner, place, event):
            n_kept += keep_beside_step(pruner, place, event, neighbours[event].time_stop)
        event = neighbours[event].next_alike
    return end_round(pruner, n_kept)


cdef inline bint keep_those_joining_last(Pruner* pruner, const Lane* lane) noexcept nogil:
    """A round for each time at which the last step can be, with the labels that sort before its last."""
    cdef int place = pruner.length - 1
    cdef const Choice* choice = lane.taken
    while choice < lane.stop:
        if choice.extension == lane.taken.extension:
            if not end_round(pruner, keep_beside_step(pruner, place, choice.event, choice.event)):
                return False
        choice += 1
    return True


cdef inline int32_t keep_beside_step(Pruner* pruner, int place, int32_t event, int32_t stop) noexcept nogil:
    """Keeps the labels at this event's time, up to `stop`, that are not in the step that ends at `place`."""
    cdef int32_t n_kept = 0
    cdef int32_t other
    for other in range(pruner.sequences.neighbours[event].time_start, stop):
        if not is_in_step(pruner, place, pruner.sequences.label[other]):
            n_kept += keep(pruner, other, other + 1)
    return n_kept


cdef inline int32_t keep(Pruner* pruner, int32_t start, int32_t stop) noexcept nogil:
    """Takes the labels of these events through this round if they are still in, and counts those."""
    cdef const int32_t* label = pruner.sequences.label
    cdef int64_t* round_of = pruner.round_of
    cdef int64_t last_round = pruner.round
    cdef int32_t n_kept = 0
    cdef int32_t event
    cdef int is_in
    if pruner.is_first_round:
        for event in range(start, stop):
            round_of[label[event]] = last_round + 1
        return max(stop - start, 0)
    for event in range(start, stop):
        is_in = one_if(round_of[label[event]] == last_round)
        round_of[label[event]] += is_in
        n_kept += is_in
    return n_kept


cdef inline bint end_round(Pruner* pruner, int32_t n_kept) noexcept nogil:
    """Says whether any label is still in."""
    pruner.round += 1
    pruner.is_first_round = False
    return n_kept > 0


cdef inline bint is_taken_before(
    const Pruner* pruner, const Leeway* leeways, int place, int32_t event
) noexcept nogil:
    """Whether one of the pattern's events before `place` is this event, if they are early."""
    cdef int32_t time_start = pruner.sequences.neighbours[event].time_start
    while place > 0 and leeways[place - 1].early >= time_start:
        place -= 1
        if leeways[place].early == event:
            return True
    return False


cdef inline bint is_taken_from(
    const Pruner* pruner, const Leeway* leeways, int place, int32_t event
) noexcept nogil:
    """Whether one of the pattern's events from `place` on is this event, if they are late."""
    cdef int32_t time_stop = pruner.sequences.neighbours[event].time_stop
    while place < pruner.length and leeways[place].late < time_stop:
        if leeways[place].late == event:
            return True
        place += 1
    return False


cdef inline bint ends_step(const Pruner* pruner, int place) noexcept nogil:
    return place == pruner.length - 1 or not is_joined(pruner.symbols[place + 1])


cdef inline bint is_in_step(const Pruner* pruner, int place, int32_t label) noexcept nogil:
    """Whether the step that ends with the pattern's event `place` has this label."""
    while label_in(pruner.symbols[place]) > label and is_joined(pruner.symbols[place]):
        place -= 1
    return label_in(pruner.symbols[place]) == label


cdef inline bint has_step(const Pruner* pruner, int place, int32_t event) noexcept nogil:
    """Whether the time of an event with the label at `place` has the earlier labels of that step too."""
    cdef int32_t other
    for other in range(event - 1, pruner.sequences.neighbours[event].time_start - 1, -1):
        if is_joined(pruner.symbols[place]):
            place -= one_if(pruner.sequences.label[other] == label_in(pruner.symbols[place - 1]))
    return not is_joined(pruner.symbols[place])
