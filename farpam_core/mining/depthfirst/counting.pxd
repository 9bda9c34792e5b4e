# In how many records each label is among the free bits of some lanes.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from farpam_core.data._layout cimport label_in
from farpam_core.mining.depthfirst._outline cimport Tally, count_once, label_of
from farpam_core.mining.depthfirst.bits cimport below, beyond_first, count_bits, first_place, has_bit
from farpam_core.mining.depthfirst.extensions cimport Extension, count_steps
from farpam_core.mining.depthfirst.lanes cimport Lanes
from farpam_core.mining.depthfirst.scratch cimport Scratch, new_bits
from farpam_core.mining.depthfirst.segments cimport NO_CUT, Segments, add_occurrence
from farpam_core.mining.depthfirst.tables cimport Column, Table
from farpam_core.runtime._control cimport Mark, release, take_array
from farpam_core.runtime.intrinsics cimport expect, lowest_bit, one_if, popcount
from farpam_core.runtime.vectors cimport (
    Words, add_words, as_words, count_ones, speed_on_words, sum_of, vectors_for, zero_words
)


cdef enum:
    # At a *checkpoint*, counting a column stops if its label can no longer be frequent.
    WORDS_PER_CHECKPOINT = 32  # a whole number of vectors
    # Making the checkpoints is only worth it for this many columns, which depends on how they are counted.
    FEWEST_BY_LAST_EVENTS = 5
    FEWEST_BY_RECORDS = 3


cdef enum:  # rough costs, in units of counting one word of a column by last events, without vectors
    COST_OF_WORD_BY_RECORDS = 2
    COST_OF_LISTED_PLACE = 3
    COST_OF_WORD_BY_PLACE = 16
    COST_OF_FREE_PLACE = 4


cdef inline int count_lanes(
    Scratch* scratch, const Lanes* lanes, Extension* extensions, int32_t n, int32_t needed
) except -1 nogil:
    """Sets the extensions' counts. One that is below `needed` may come out too low."""
    cdef bint by_lasts = scratch.outline.plan.counts_last_events
    cdef int32_t n_steps = count_steps(extensions, n)
    if n_steps:
        count_among(scratch, lanes, lanes.free, extensions, n_steps, needed, by_lasts)
    if n_steps < n:
        count_among(scratch, lanes, lanes.beside, extensions + n_steps, n - n_steps, needed, by_lasts=False)
    return 0


cdef inline int count_among(
    Scratch* scratch,
    const Lanes* lanes,
    const uint64_t* free,
    Extension* extensions,
    int32_t n,
    int32_t needed,
    bint by_lasts,
) except -1 nogil:
    """Counts the extensions among these free events, by column or by place, whichever is less work."""
    cdef Mark mark = scratch.stack.at
    cdef const Table* table = lanes.table
    cdef Py_ssize_t n_words = table.n_words
    cdef uint64_t* free_lasts
    cdef Py_ssize_t i
    if by_lasts:
        free_lasts = new_bits(scratch, n_words)
        for i in range(vectors_for(n_words)):
            as_words(free_lasts)[i] = as_words(free)[i] & as_words(table.lasts)[i]
        free = free_lasts
    if table.code == NULL or not places_are_cheaper(free, n_words, by_lasts, extensions, n):
        count_by_column(scratch, table, free, by_lasts, extensions, n, needed)
        if lanes.end != NULL:
            count_segments_by_column(scratch, lanes, free, extensions, n, needed)
    elif lanes.end != NULL:
        count_segments_by_place(scratch, lanes, free, extensions, n)
    else:
        count_by_place(scratch, table, free, by_lasts, extensions, n)
    release(scratch.stack, mark)
    return 0


cdef inline bint places_are_cheaper(
    const uint64_t* free, Py_ssize_t n_words, bint by_lasts, const Extension* extensions, int32_t n
) noexcept nogil:
    cdef double column_cost = n_words * (1 if by_lasts else COST_OF_WORD_BY_RECORDS) / speed_on_words()
    cdef double saving = -COST_OF_WORD_BY_PLACE * n_words
    cdef Py_ssize_t i
    for i in range(n):
        if extensions[i].column.bits != NULL:
            saving += column_cost
        elif by_lasts:
            saving += COST_OF_LISTED_PLACE * extensions[i].column.n_places
        else:
            return True  # a list of places does not say which of them are in one record
    return saving > 0 and saving > COST_OF_FREE_PLACE * count_bits(free, n_words)


cdef inline int count_by_column(
    Scratch* scratch,
    const Table* table,
    const uint64_t* free,
    bint by_lasts,
    Extension* extensions,
    int32_t n,
    int32_t needed,
) except -1 nogil:
    cdef int32_t fewest = FEWEST_BY_LAST_EVENTS if by_lasts else FEWEST_BY_RECORDS
    cdef int32_t* checkpoints = NULL
    if needed > 1 and table.n_words > 2 * WORDS_PER_CHECKPOINT and n >= fewest:
        scratch.paths.counted_with_checkpoints = True
        checkpoints = make_checkpoints(scratch, table, free, needed)
    if by_lasts:
        scratch.paths.counted_columns_by_last_events = True
    else:
        scratch.paths.counted_columns_by_records = True

    cdef const Column* column
    cdef Py_ssize_t i
    for i in range(n):
        column = extensions[i].column
        expect(column.label == label_in(extensions[i].symbol), "an extension's column is that of its label")
        if column.bits == NULL:
            expect(by_lasts, "a list of places is counted only by last events")
            scratch.paths.counted_listed_places = True
            extensions[i].count = count_listed(free, column)
        elif by_lasts:  # with a constant argument, the compiler makes a loop for each case
            extensions[i].count = count_column(table, free, column.bits, checkpoints, by_lasts=True)
        else:
            extensions[i].count = count_column(table, free, column.bits, checkpoints, by_lasts=False)
    return 0


cdef inline int32_t* make_checkpoints(
    Scratch* scratch, const Table* table, const uint64_t* free, int32_t needed
) except NULL nogil:
    """The count that a label must have reached at each checkpoint, even if all later records have it.

    Most patterns are barely frequent, so most of their extensions fall behind within the first few.
    """
    cdef Py_ssize_t n_checkpoints = table.n_words // WORDS_PER_CHECKPOINT
    cdef int32_t* checkpoints = take_array[int32_t](scratch.stack, n_checkpoints + 1)  # and the table's end
    cdef uint64_t carry = 0
    cdef int32_t n_records = 0
    cdef Py_ssize_t i, at, n_words
    for i in range(n_checkpoints + 1):
        at = i * WORDS_PER_CHECKPOINT
        n_words = min(<Py_ssize_t>WORDS_PER_CHECKPOINT, table.n_words - at)
        n_records += count_touched(free + at, free + at, table.record_ends + at, n_words, &carry)
        checkpoints[i] = n_records
    for i in range(n_checkpoints):
        checkpoints[i] = needed - (n_records - checkpoints[i])
    return checkpoints


cdef inline int32_t count_column(
    const Table* table,
    const uint64_t* free,
    const uint64_t* column,
    const int32_t* checkpoints,
    bint by_lasts,
) noexcept nogil:
    """In how many records the column has a free event. It stops at a checkpoint that it falls short of."""
    cdef const uint64_t* ends = table.record_ends
    cdef Py_ssize_t n_checkpoints = 0 if checkpoints == NULL else table.n_words // WORDS_PER_CHECKPOINT
    cdef Py_ssize_t at = 0
    cdef Py_ssize_t total = 0
    cdef uint64_t carry = 0
    cdef Py_ssize_t i
    for i in range(n_checkpoints):
        if by_lasts:
            total += count_common(free + at, column + at, WORDS_PER_CHECKPOINT)
        else:
            total += count_touched(free + at, column + at, ends + at, WORDS_PER_CHECKPOINT, &carry)
        if total < checkpoints[i]:
            return total
        at += WORDS_PER_CHECKPOINT
    if by_lasts:
        return total + count_common(free + at, column + at, table.n_words - at)
    return total + count_touched(free + at, column + at, ends + at, table.n_words - at, &carry)


cdef inline int32_t count_listed(const uint64_t* free, const Column* column) noexcept nogil:
    cdef int32_t total = 0
    cdef int32_t i
    for i in range(column.n_places):
        total += one_if(has_bit(free, column.places[i]))
    return total


cdef inline Py_ssize_t count_touched(
    const uint64_t* a, const uint64_t* b, const uint64_t* record_ends, Py_ssize_t n_words, uint64_t* carry
) noexcept nogil:
    """In how many records the two have a bit in common. Any such bit sends a carry into its record's end."""
    cdef Words totals = zero_words()
    cdef Words ends
    cdef Py_ssize_t i
    for i in range(vectors_for(n_words)):
        ends = as_words(record_ends)[i]
        totals += count_ones(add_words(as_words(a)[i] & as_words(b)[i], ~ends, carry) & ends)
    return sum_of(totals)


cdef inline Py_ssize_t count_common(const uint64_t* a, const uint64_t* b, Py_ssize_t n_words) noexcept nogil:
    cdef Words totals = zero_words()
    cdef Py_ssize_t i
    for i in range(vectors_for(n_words)):
        totals += count_ones(as_words(a)[i] & as_words(b)[i])
    return sum_of(totals)


cdef inline void count_by_place(
    Scratch* scratch,
    const Table* table,
    const uint64_t* free,
    bint by_lasts,
    Extension* extensions,
    int32_t n,
) noexcept nogil:
    cdef Tally* tallies = scratch.tallies
    cdef Py_ssize_t i
    scratch.paths.counted_by_place = True
    for i in range(n):
        tallies[label_in(extensions[i].symbol)] = Tally(count=0, stamp=0)
    if by_lasts:
        tally_last_events(table, free, tallies)
    else:
        tally_records(table, free, tallies)
    for i in range(n):
        extensions[i].count = tallies[label_in(extensions[i].symbol)].count


cdef inline void tally_last_events(const Table* table, const uint64_t* free, Tally* tallies) noexcept nogil:
    """`free` has only last events, so each stands for one record."""
    cdef const int32_t* code
    cdef Py_ssize_t word
    cdef uint64_t bits
    for word in range(table.n_words):
        bits = free[word]
        code = table.code + first_place(word)
        while bits:
            tallies[label_of(code[lowest_bit(bits)])].count += 1
            bits &= bits - 1


cdef inline void tally_records(const Table* table, const uint64_t* free, Tally* tallies) noexcept nogil:
    cdef uint32_t first_stamp = 1  # of the record that the word begins in
    cdef const int32_t* code
    cdef Py_ssize_t word, bit
    cdef uint64_t bits, ends
    for word in range(table.n_words):
        bits = free[word]
        code = table.code + first_place(word)
        ends = table.record_ends[word]
        while bits:
            bit = lowest_bit(bits)
            count_once(&tallies[label_of(code[bit])], first_stamp + popcount(ends & below(bit)))
            bits &= bits - 1
        first_stamp += popcount(ends)


cdef inline int count_segments_by_column(
    Scratch* scratch,
    const Lanes* lanes,
    const uint64_t* free,
    Extension* extensions,
    int32_t n,
    int32_t needed,
) except -1 nogil:
    """Turns counts of lanes into counts of occurrences, which are no higher, where they reach `needed`."""
    cdef const Table* table = lanes.table
    cdef Segments segments
    cdef uint64_t* firsts = new_bits(scratch, table.n_words)
    cdef uint64_t bits
    cdef Py_ssize_t i, word, place
    scratch.paths.counted_segments_by_column = True
    for i in range(n):
        if extensions[i].count < max(needed, 2):
            continue
        segments = Segments(count=0, cut=NO_CUT)
        find_firsts(table, free, extensions[i].column.bits, firsts)
        for word in range(table.n_words):
            bits = firsts[word]
            while bits:
                place = first_place(word) + lowest_bit(bits)
                add_occurrence(&segments, table.opening[place], lanes.end[place])
                bits &= bits - 1
        extensions[i].count = segments.count
    return 0


cdef inline void find_firsts(
    const Table* table, const uint64_t* free, const uint64_t* events, uint64_t* firsts
) noexcept nogil:
    """Each lane's first free event among these."""
    cdef uint64_t carry = 0
    cdef Words bits
    cdef Py_ssize_t i
    for i in range(vectors_for(table.n_words)):
        bits = as_words(free)[i] & as_words(events)[i]
        as_words(firsts)[i] = bits & ~beyond_first(bits, as_words(table.inside)[i], &carry)


cdef inline void count_segments_by_place(
    Scratch* scratch, const Lanes* lanes, const uint64_t* free, Extension* extensions, int32_t n
) noexcept nogil:
    cdef const Table* table = lanes.table
    cdef Segments* segments = scratch.segments
    cdef uint64_t bits
    cdef Py_ssize_t i, word, place
    scratch.paths.counted_segments_by_place = True
    for i in range(n):
        segments[label_in(extensions[i].symbol)] = Segments(count=0, cut=NO_CUT)
    for word in range(table.n_words):
        bits = free[word]
        while bits:
            place = first_place(word) + lowest_bit(bits)
            add_occurrence(&segments[label_of(table.code[place])], table.opening[place], lanes.end[place])
            bits &= bits - 1
    for i in range(n):
        extensions[i].count = segments[label_in(extensions[i].symbol)].count
