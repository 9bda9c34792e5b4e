# Counts a pattern's extensions, and gives each its lanes.
#
# Each lane has a list of *choices*: the events that it can still take. What is not frequent after a pattern
# is not frequent after a longer one either, so the lists get shorter as the pattern grows.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from farpam_core.data._layout cimport JOINED, is_joined
from farpam_core.mining.direct.sequences cimport Neighbours, Sequences
from farpam_core.runtime._control cimport Stack, poll, take_array, take_zeros
from farpam_core.runtime.intrinsics cimport WORD_BITS, all_bits_if, lowest_bit, one_if


cdef enum:
    INFREQUENT = -1  # in place of an extension's number
    SET_WORDS = 2  # a set of extensions has bits for the first 128, and never holds any other


cdef struct Choice:
    int32_t extension  # what the pattern becomes by taking the event
    int32_t event


cdef struct Lane:
    const Lane* parent  # the same occurrence without its last event, or NULL
    const Choice* start  # its choices, in order of their events; until it is counted, those of its parent
    const Choice* stop
    const Choice* taken  # among its parent's choices
    int32_t event  # the one taken
    int32_t record


cdef struct Hit:  # the first choice in a lane that gives some extension
    int32_t lane
    int32_t choice  # counted from the lane's `start`


cdef struct Extension:
    int32_t symbol
    int32_t count
    int32_t n_hits
    int32_t last_lane  # that had a hit, plus 1
    Hit* hits
    uint64_t passed[SET_WORDS]  # the extensions that are at an earlier time than every hit


cdef struct Branch:  # one pattern
    Lane* lanes  # by record, and then by the end of their windows
    int32_t n_lanes
    Extension* extensions  # the frequent ones, by symbol
    int32_t n_extensions


cdef struct Tally:  # of one candidate for an extension
    int64_t n_choices
    int32_t count
    int32_t last_lane  # that had it, plus 1
    int32_t extension  # its number once it is counted, or INFREQUENT


cdef inline int find_extensions(
    Branch* branch, const Branch* parent, const Sequences* sequences, int32_t min_count, Stack* stack
) except -1 nogil:
    """Fills in the extensions of a branch that has its lanes, and leaves those lanes their own choices.

    The candidates are the parent's extensions, and after them the same labels joined to the last step.
    """
    cdef int32_t n_candidates = parent.n_extensions * (2 if sequences.has_joins else 1)
    cdef Tally* tallies = take_zeros[Tally](stack, n_candidates)
    cdef int32_t first_of_record = 0
    cdef Lane* lane
    cdef int32_t i
    for i in range(branch.n_lanes):
        poll(stack.budget)
        lane = &branch.lanes[i]
        if sequences.has_joins:
            narrow_with_joins(lane, parent, sequences, stack)
        elif sequences.has_free_ties:
            narrow_with_ties(lane, sequences, stack)
        else:
            narrow(lane, sequences)
        if lane.record != branch.lanes[first_of_record].record:
            first_of_record = i
        tally_lane(tallies, lane, i, first_of_record, sequences.weight[lane.record])

    cdef Py_ssize_t n_choices = list_frequent(branch, parent, tallies, n_candidates, min_count, stack)
    if branch.n_extensions == 0:
        return 0
    cdef Choice* choices = take_array[Choice](stack, n_choices + 1)
    for i in range(branch.n_lanes):
        poll(stack.budget)
        choices = keep_frequent(&branch.lanes[i], tallies, choices)
        note_hits(branch, i, sequences)
    return 0


cdef inline void narrow(Lane* lane, const Sequences* sequences) noexcept nogil:
    """Leaves a lane those of its parent's choices that can follow the event that it has taken."""
    cdef int32_t next_start = sequences.neighbours[lane.event].next_start
    lane.start = lane.taken + 1
    while lane.start < lane.stop and lane.start.event < next_start:
        lane.start += 1


cdef inline int narrow_with_ties(Lane* lane, const Sequences* sequences, Stack* stack) except -1 nogil:
    """The same, if the other events at that time can follow it too."""
    cdef int32_t time_start = sequences.neighbours[lane.event].time_start
    cdef const Choice* first = lane.taken
    while first > lane.start and (first - 1).event >= time_start:
        first -= 1
    cdef Py_ssize_t n_before = lane.taken - first
    cdef Py_ssize_t n_after = lane.stop - lane.taken - 1
    if n_before == 0:
        lane.start = lane.taken + 1
        return 0
    cdef Choice* choices = take_array[Choice](stack, n_before + n_after)
    memcpy(choices, first, n_before * sizeof(Choice))
    memcpy(choices + n_before, lane.taken + 1, n_after * sizeof(Choice))
    lane.start = choices
    lane.stop = choices + n_before + n_after
    return 0


cdef inline int narrow_with_joins(
    Lane* lane, const Branch* parent, const Sequences* sequences, Stack* stack
) except -1 nogil:
    """The same, if a later label can join the last step, at any time that has all of that step."""
    cdef int32_t next_start = sequences.neighbours[lane.event].next_start
    cdef bint has_joined = is_joined(parent.extensions[lane.taken.extension].symbol)
    cdef Choice* choices = take_array[Choice](stack, 2 * (lane.stop - lane.taken))
    cdef const Choice* choice = lane.taken
    cdef int32_t step_stop = 0  # of the latest time so far that has the step
    cdef Py_ssize_t n = 0
    cdef bint joins
    while choice < lane.stop:
        joins = is_joined(parent.extensions[choice.extension].symbol)
        if choice.extension == lane.taken.extension:
            step_stop = sequences.neighbours[choice.event].time_stop
        elif choice.event < step_stop and joins == has_joined:
            choices[n] = Choice(parent.n_extensions + choice.extension, choice.event)
            n += 1
        if choice.event >= next_start and not joins:
            choices[n] = choice[0]
            n += 1
        choice += 1
    lane.start = choices
    lane.stop = choices + n
    return 0


cdef inline void tally_lane(
    Tally* tallies, const Lane* lane, int32_t number, int32_t first_of_record, int32_t weight
) noexcept nogil:
    cdef const Choice* choices = lane.start
    cdef Tally* tally
    cdef Py_ssize_t i
    for i in range(lane.stop - choices):
        tally = &tallies[choices[i].extension]
        tally.count += weight * one_if(tally.last_lane <= first_of_record)
        tally.n_choices += 1
        tally.last_lane = number + 1


cdef inline Py_ssize_t list_frequent(
    Branch* branch,
    const Branch* parent,
    Tally* tallies,
    int32_t n_candidates,
    int32_t min_count,
    Stack* stack,
) except -1 nogil:
    """Makes an extension of each frequent candidate, and says how many choices those have in all."""
    cdef int32_t* frequent = take_array[int32_t](stack, n_candidates + 1)
    cdef int32_t n = 0
    cdef int32_t candidate, i, word
    for candidate in range(n_candidates):
        tallies[candidate].extension = INFREQUENT
        frequent[n] = candidate
        n += one_if(tallies[candidate].count >= min_count)
    branch.n_extensions = n
    branch.extensions = take_array[Extension](stack, n)

    cdef Py_ssize_t n_choices = 0
    cdef Extension* extension
    cdef Tally* tally
    for i in range(n):
        candidate = frequent[i]
        tally = &tallies[candidate]
        tally.extension = i
        n_choices += tally.n_choices
        extension = &branch.extensions[i]
        if candidate < parent.n_extensions:
            extension.symbol = parent.extensions[candidate].symbol
        else:
            extension.symbol = parent.extensions[candidate - parent.n_extensions].symbol | JOINED
        extension.count = tally.count
        extension.n_hits = 0
        extension.last_lane = 0
        extension.hits = take_array[Hit](stack, min(tally.n_choices, branch.n_lanes))
        for word in range(SET_WORDS):
            extension.passed[word] = all_bits_if(not is_joined(extension.symbol))
    return n_choices


cdef inline Choice* keep_frequent(Lane* lane, const Tally* tallies, Choice* kept) noexcept nogil:
    """Copies a lane's frequent choices to `kept`, and gives their end."""
    cdef const Choice* choices = lane.start
    cdef Py_ssize_t n = 0
    cdef int32_t extension
    cdef Py_ssize_t i
    for i in range(lane.stop - choices):
        extension = tallies[choices[i].extension].extension
        kept[n] = Choice(extension, choices[i].event)
        n += one_if(extension != INFREQUENT)
    lane.start = kept
    lane.stop = kept + n
    return kept + n


cdef inline void note_hits(Branch* branch, int32_t lane, const Sequences* sequences) noexcept nogil:
    """Gives each extension its hit in this lane, and notes which others the lane passes on the way there."""
    cdef const Choice* choices = branch.lanes[lane].start
    cdef const Choice* behind = choices
    cdef uint64_t passed[SET_WORDS]
    cdef uint64_t bit
    cdef const Neighbours* near
    cdef Extension* extension
    cdef int32_t i, word, earlier_stop
    for word in range(SET_WORDS):
        passed[word] = 0
    for i in range(branch.lanes[lane].stop - choices):
        extension = &branch.extensions[choices[i].extension]
        if extension.last_lane > lane:
            continue
        extension.last_lane = lane + 1
        extension.hits[extension.n_hits] = Hit(lane, i)
        extension.n_hits += 1

        near = &sequences.neighbours[choices[i].event]
        earlier_stop = min(near.previous_stop, near.time_start)
        while behind.event < earlier_stop:
            bit = <uint64_t>1 << (<size_t>behind.extension % WORD_BITS)
            for word in range(SET_WORDS):  # no word is picked by an index, so all stay in registers
                passed[word] |= bit & all_bits_if(<size_t>behind.extension // WORD_BITS == <size_t>word)
            behind += 1
        for word in range(SET_WORDS):
            extension.passed[word] &= passed[word]


cdef inline bint skips_a_step(const Branch* branch, const Extension* extension) noexcept nogil:
    """Whether some label could come just before the extension's in all its lanes. Most are pruned by this."""
    cdef uint64_t passed
    cdef int word
    for word in range(SET_WORDS):
        passed = extension.passed[word]
        if passed:  # extensions that join a step come last, so only the first need be looked at
            return not is_joined(branch.extensions[word * WORD_BITS + lowest_bit(passed)].symbol)
    return False


cdef inline int find_lanes(
    Branch* branch, const Branch* parent, const Extension* extension, const Sequences* sequences, Stack* stack
) except -1 nogil:
    """Gives a branch its lanes. Of two that end alike, only the one whose window ends later is of use."""
    cdef Lane* lanes = take_array[Lane](stack, extension.n_hits)
    cdef const Lane* shorter
    cdef const Choice* taken
    cdef int32_t n = 0
    cdef int32_t i
    for i in range(extension.n_hits):
        shorter = &parent.lanes[extension.hits[i].lane]
        taken = shorter.start + extension.hits[i].choice
        if n and lanes[n - 1].event == taken.event:
            if leave_the_same_ties(lanes[n - 1].parent, shorter, taken.event, sequences):
                n -= 1
        lanes[n] = Lane(shorter, shorter.start, shorter.stop, taken, taken.event, shorter.record)
        n += 1
    branch.lanes = lanes
    branch.n_lanes = n
    return 0


cdef inline bint leave_the_same_ties(
    const Lane* lane, const Lane* other, int32_t event, const Sequences* sequences
) noexcept nogil:
    """Whether two lanes of one pattern could take the same events at the time of this one."""
    cdef int32_t time_start = sequences.neighbours[event].time_start
    while sequences.has_free_ties and lane != NULL and max(lane.event, other.event) >= time_start:
        if lane.event != other.event:
            return False
        lane = lane.parent
        other = other.parent
    return True
