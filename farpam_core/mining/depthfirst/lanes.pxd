# A pattern's state in all records at once: a bit for each place of a table that is still free to come next.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from farpam_core.data._layout cimport is_joined, label_in
from farpam_core.mining.depthfirst._outline cimport FOLLOW, UNTIL
from farpam_core.mining.depthfirst.bits cimport (
    beyond_first, first_place, flip_places, next_in_both, set_bit, set_places
)
from farpam_core.mining.depthfirst.scratch cimport Scratch, new_bits, per_place, zero_bits
from farpam_core.mining.depthfirst.tables cimport NEAR, Column, Table
from farpam_core.runtime.intrinsics cimport expect, lowest_bit
from farpam_core.runtime.vectors cimport (
    N_WORDS, Words, as_ints, as_words, count_in, counting_from, packed, vectors_for, where_any, zero_words
)


cdef struct OpenStep:  # a last step whose events have not been chosen; see `joining`
    uint64_t* usable  # the events that were free before it
    uint64_t* times
    Column** columns  # of its labels
    int32_t n_columns


cdef struct Lanes:
    const Table* table
    uint64_t* free  # the events that may be the next step
    uint64_t* beside  # those that may join the last step; NULL unless ties=together
    # Per free place, the last event of the timeline in an occurrence that takes it; if occurrences are
    # counted.
    int32_t* end
    # NULL, or the events of each lane that the next lane lacks, and its marker once it has taken one of them.
    # A lane that has done without these can only find what the next one does.
    uint64_t* unshared
    OpenStep step  # if the table has an OVERLAP


cdef inline Lanes all_free(const Table* table) noexcept nogil:
    """The state before any event of the table is taken."""
    cdef OpenStep no_step = OpenStep(usable=NULL, times=NULL, columns=NULL, n_columns=0)
    cdef int32_t* end = NULL
    if table.opening != NULL:
        end = table.origin
    return Lanes(table=table, free=table.inside, beside=NULL, end=end, unshared=table.unshared, step=no_step)


cdef inline void add_column(uint64_t* bits, const Column* column, Py_ssize_t n_words) noexcept nogil:
    """Sets the bits at the column's places."""
    cdef const uint64_t* source = column.bits
    cdef Py_ssize_t i
    if source != NULL:
        for i in range(vectors_for(n_words)):
            as_words(bits)[i] |= as_words(source)[i]
    else:
        for i in range(column.n_places):
            set_bit(bits, column.places[i])


cdef inline uint64_t* bits_of(Scratch* scratch, const Table* table, const Column* column) except NULL nogil:
    if column.bits != NULL:
        return column.bits
    cdef uint64_t* bits = zero_bits(scratch, table.n_words)
    add_column(bits, column, table.n_words)
    return bits


cdef inline int extend_lanes(
    Scratch* scratch, const Lanes* old, int32_t symbol, const Column* column, Lanes* new
) except -1 nogil:
    """Sets `new` to the state after one more event, which has this symbol and is in this column."""
    cdef const Table* table = old.table
    cdef Py_ssize_t n_words = table.n_words
    expect(table.columns <= column < table.columns + table.n_columns, "a step's column is in its table")
    expect(column.label == label_in(symbol), "a step's column is that of its label")
    cdef const uint64_t* usable = old.beside if is_joined(symbol) else old.free
    cdef const uint64_t* events = bits_of(scratch, table, column)

    new[0] = old[0]
    if table.bound[UNTIL] != NULL:
        scratch.paths.stepped_within_gap = True
        new.free = spread(scratch, n_words, usable, events, table.bound[FOLLOW], table.bound[UNTIL])
    elif table.shifted != NULL:
        scratch.paths.stepped_with_shifts = True
        new.free = take_first_with_shifts(scratch, table, usable, events, old.free)
    else:
        scratch.paths.stepped_plainly = True
        new.free = take_first(scratch, table, usable, events, old.free)
    if table.tied != NULL:
        scratch.paths.stepped_beside = True
        new.beside = later_in_ties(scratch, table, usable, events)
    if old.end != NULL and not scratch.outline.timeline.is_exact:
        new.end = ends_after(scratch, old, events, new.free)
    if old.unshared != NULL:
        new.unshared = unshared_after(scratch, old, events)
    return 0


cdef inline uint64_t* later_in_ties(
    Scratch* scratch, const Table* table, const uint64_t* usable, const uint64_t* events
) except NULL nogil:
    """The places that come after one of the usable events, at its time."""
    cdef const Words* tied = as_words(table.tied)
    cdef uint64_t* result = new_bits(scratch, table.n_words)
    cdef uint64_t carry = 0
    cdef Words taken
    cdef Py_ssize_t i
    for i in range(vectors_for(table.n_words)):
        taken = as_words(usable)[i] & as_words(events)[i] & tied[i]
        as_words(result)[i] = beyond_first(taken, tied[i], &carry)
    return result


cdef inline int32_t* ends_after(
    Scratch* scratch, const Lanes* old, const uint64_t* events, const uint64_t* free
) except NULL nogil:
    """`Lanes.end` after a step that left these free. Going back from it ends an occurrence no sooner."""
    cdef const Table* table = old.table
    cdef int32_t* end = per_place(scratch, table.n_places)
    memcpy(end, old.end, table.n_places * sizeof(int32_t))
    cdef const uint64_t* ahead = take_first(scratch, table, old.free, events, free)
    cdef uint64_t behind
    cdef Py_ssize_t word, place
    for word in range(table.n_words):
        behind = free[word] & ~ahead[word]
        while behind:
            place = first_place(word) + lowest_bit(behind)
            end[place] = old.end[next_in_both(old.free, events, place)]
            behind &= behind - 1
    return end


cdef inline uint64_t* unshared_after(
    Scratch* scratch, const Lanes* old, const uint64_t* events
) except NULL nogil:
    cdef const Words* inside = as_words(old.table.inside)
    cdef const Words* unshared = as_words(old.unshared)
    cdef uint64_t* result = new_bits(scratch, old.table.n_words)
    cdef uint64_t carry = 0
    cdef Words taken
    cdef Py_ssize_t i
    for i in range(vectors_for(old.table.n_words)):
        taken = as_words(old.free)[i] & as_words(events)[i] & unshared[i]
        as_words(result)[i] = unshared[i] | (beyond_first(taken, inside[i], &carry) & ~inside[i])
    return result


cdef inline uint64_t* take_first(
    Scratch* scratch, const Table* table, const uint64_t* usable, const uint64_t* events, const uint64_t* free
) except NULL nogil:
    """In each lane, takes the first of the events that is usable, and gives what is free after it."""
    cdef const Words* inside = as_words(table.inside)
    cdef uint64_t* result = new_bits(scratch, table.n_words)
    cdef uint64_t carry = 0
    cdef Words taken
    cdef Py_ssize_t i
    for i in range(vectors_for(table.n_words)):
        taken = as_words(usable)[i] & as_words(events)[i]
        as_words(result)[i] = as_words(free)[i] & beyond_first(taken, inside[i], &carry)
    return result


cdef inline uint64_t* take_first_with_shifts(
    Scratch* scratch, const Table* table, const uint64_t* usable, const uint64_t* events, const uint64_t* free
) except NULL nogil:
    """Like `take_first`, where what may follow an event can begin before it, or some way after it."""
    cdef const Words* inside = as_words(table.inside)
    cdef uint64_t* result = new_bits(scratch, table.n_words)
    cdef uint64_t carry = 0
    cdef Words taken, following
    cdef Py_ssize_t i
    cdef int32_t* far_words = per_place(scratch, table.n_words)  # those that have a taken event that is far
    cdef uint64_t* far = new_bits(scratch, table.n_words)
    cdef Py_ssize_t n_far = 0
    cdef uint32_t mask
    for i in range(vectors_for(table.n_words)):
        taken = as_words(usable)[i] & as_words(events)[i]
        following = beyond_first(taken, inside[i], &carry)
        taken &= ~following  # only each lane's first is left
        as_words(result)[i] = as_words(free)[i] & (following | overlapped_nearby(table, taken, i))
        taken &= as_words(table.shifted.others)[i]
        as_words(far)[i] = taken
        mask = where_any(taken)
        as_ints(far_words + n_far)[0] = packed(counting_from(i * N_WORDS), mask)
        n_far += count_in(mask)
    for i in range(n_far):
        shift_one_by_one(table, far[far_words[i]], far_words[i], free, result)
    return result


cdef inline void shift_one_by_one(
    const Table* table, uint64_t taken, Py_ssize_t word, const uint64_t* free, uint64_t* result
) noexcept nogil:
    """Mends `result` for these taken events of one word, whose FOLLOW is far back or ahead."""
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef Py_ssize_t place
    while taken:
        place = first_place(word) + lowest_bit(taken)
        if follow[place] < place:
            flip_places(result, free, follow[place], place)  # they were clear, so this sets them
        else:
            flip_places(result, free, place + 1, follow[place])  # and these were set
        taken &= taken - 1


cdef inline Words overlapped_nearby(const Table* table, Words taken, Py_ssize_t vector) noexcept nogil:
    """The places from each taken event's FOLLOW up to the event, where that is a few places back."""
    cdef Words stops = zero_words()
    cdef Words starts = zero_words()
    cdef Words events
    cdef int i
    for i in range(NEAR):
        events = taken & as_words(table.shifted.back[i])[vector]
        stops |= events
        starts |= events >> (i + 1)
    return stops - starts  # the borrow sets the bits from each start up to its stop


cdef inline uint64_t* spread(
    Scratch* scratch,
    Py_ssize_t n_words,
    const uint64_t* usable,
    const uint64_t* events,
    const int32_t* starts,
    const int32_t* stops,
) except NULL nogil:
    """The places that may follow any of the events that are usable.

    For the event at place p, they run from `starts[p]` up to `stops[p]`. Either is p + 1 if it is NULL.
    """
    cdef uint64_t* result = zero_bits(scratch, n_words)
    cdef Py_ssize_t set_until = 0
    cdef Py_ssize_t word, place, start
    cdef uint64_t taken
    for word in range(n_words):
        taken = usable[word] & events[word]
        while taken:
            place = first_place(word) + lowest_bit(taken)
            start = max(set_until, place + 1 if starts == NULL else starts[place])
            set_until = max(start, place + 1 if stops == NULL else stops[place])
            set_places(result, start, set_until)
            taken &= taken - 1
    return result
