# Sifting the places that a branch can still use into a smaller table.
#
# Costs here are rough counts of instructions.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from farpam_core.data._layout cimport label_in
from farpam_core.mining.depthfirst._outline cimport BESIDE, N_BOUNDS, UNTIL, has_bounds
from farpam_core.mining.depthfirst.bits cimport (
    Sieve, below, beyond_first, first_place, keep_marked, make_sieve, new_place, sift, word_of
)
from farpam_core.mining.depthfirst.columns cimport fill_columns, find_shifted, find_tied
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.lanes cimport Lanes, OpenStep, add_column
from farpam_core.mining.depthfirst.scratch cimport Scratch, new_bits, new_table, per_place, zero_bits
from farpam_core.mining.depthfirst.tables cimport Column, ColumnPointer, Table
from farpam_core.runtime._control cimport Mark, release, take_array
from farpam_core.runtime.intrinsics cimport HAS_PEXT, WORD_BITS, words_for
from farpam_core.runtime.vectors cimport (
    N_INTS, Words, as_ints, as_words, count_in, packed, speed_on_words, vectors_for
)


cdef enum:
    SIFTED_COLUMNS = 48  # up to this many, sifting each column beats building them from the codes
    COST_OF_PLACES = 60  # of one word
    OTHER_STRINGS = 4  # that are sifted beside the columns: `inside`, `record_ends`, `lasts` and `free`


cdef inline int shrink_lanes(Scratch* scratch, Lanes* lanes, Extension* frequent, int32_t n) except -1 nogil:
    """Moves to a table of only what the frequent extensions and theirs can use, if that should save work."""
    cdef const Table* table = lanes.table
    cdef Py_ssize_t n_words = table.n_words
    cdef double saving_per_word = cost_of_word_ahead(lanes, n)
    if saving_per_word * (n_words - 1) < cost_of_trying(n, n_words):  # even with one word left
        return 0

    cdef Mark mark = scratch.stack.at
    cdef Column** columns = take_array[ColumnPointer](scratch.stack, table.n_columns)
    cdef uint64_t* kept = zero_bits(scratch, n_words)
    cdef int32_t n_columns = choose_columns(scratch, lanes, frequent, n, columns, kept)
    keep_useful(scratch, lanes, kept)
    cdef Sieve sieve
    make_sieve(&sieve, kept, n_words, take_array[int32_t](scratch.stack, n_words + 1))
    cdef double n_words_saved = n_words - sieve.n_kept / <double>WORD_BITS - 1
    if saving_per_word * n_words_saved < cost_of_shrinking(scratch, table, &sieve, n_columns):
        release(scratch.stack, mark)
        return 0

    lanes.table = smaller_table(scratch, table, &sieve, columns, n_columns)
    if only_free_are_ahead(table):
        lanes.free = lanes.table.inside
    else:
        lanes.free = sifted(scratch, &sieve, lanes.free)
    if lanes.beside != NULL:
        lanes.beside = sifted(scratch, &sieve, lanes.beside)
    if lanes.unshared != NULL:
        lanes.unshared = sifted(scratch, &sieve, lanes.unshared)
    if lanes.end != NULL:
        lanes.end = kept_values(scratch, &sieve, lanes.end)
    if lanes.step.n_columns:
        shrink_step(scratch, &sieve, &lanes.step)
    cdef int32_t i
    for i in range(n):
        frequent[i].column = scratch.column_of[label_in(frequent[i].symbol)]
    return 0


cdef inline bint only_free_are_ahead(const Table* table) noexcept nogil:
    """Whether an event that cannot be the next step can never be taken."""
    return table.bound[UNTIL] == NULL and table.bound[BESIDE] == NULL


cdef inline int shrink_step(Scratch* scratch, const Sieve* sieve, OpenStep* step) except -1 nogil:
    """Moves it to the newest table."""
    step.usable = sifted(scratch, sieve, step.usable)
    step.times = sifted(scratch, sieve, step.times)
    cdef int32_t i
    for i in range(step.n_columns):
        step.columns[i] = scratch.column_of[step.columns[i].label]
    return 0


cdef inline double cost_of_word_ahead(const Lanes* lanes, int32_t n_frequent) noexcept nogil:
    """What each word of the table will cost the branches: a step and some counts for each, and more below."""
    cdef int32_t n_counted = min(n_frequent, 40)  # more would be counted by place
    cdef double per_branch = (20 + 5 * n_counted) / speed_on_words()
    if lanes.end != NULL or lanes.step.n_columns:  # some of the work is then place by place
        per_branch += COST_OF_PLACES
    return 1.5 * n_frequent * per_branch


cdef inline Py_ssize_t cost_of_trying(int32_t n_frequent, Py_ssize_t n_words) noexcept nogil:
    """The least that shrinking costs: finding the useful places, sifting the columns, and a new table."""
    return (100 + 10 * n_frequent) * n_words + 500


cdef inline double cost_of_shrinking(
    const Scratch* scratch, const Table* table, const Sieve* sieve, int32_t n_columns
) noexcept nogil:
    cdef double to_sift = 12.0 * (n_columns + OTHER_STRINGS) * sieve.n_words
    cdef double to_copy_values = 16.0 * sieve.n_kept + 30 * sieve.n_words
    cdef double cost = to_sift if prefers_sifting(table, n_columns) else to_copy_values
    if has_bounds(scratch.outline):
        cost += to_copy_values
    if table.opening != NULL:
        cost += to_copy_values
    return cost


cdef inline bint prefers_sifting(const Table* table, int32_t n_columns) noexcept nogil:
    """A table that was sifted has no codes, so it can only be sifted again."""
    return table.code == NULL or (HAS_PEXT and n_columns <= SIFTED_COLUMNS)


cdef inline int32_t choose_columns(
    Scratch* scratch,
    const Lanes* lanes,
    const Extension* frequent,
    int32_t n,
    Column** columns,
    uint64_t* kept,
) noexcept nogil:
    """Lists the columns that are still needed, sets their places in `kept`, and gives their number."""
    cdef const Table* table = lanes.table
    cdef int32_t i
    if table.bound[UNTIL] != NULL:  # a label that is rare within the gap may be frequent further on
        for i in range(table.n_columns):
            columns[i] = &table.columns[i]
        memcpy(kept, table.inside, table.n_words * sizeof(uint64_t))
        return table.n_columns

    cdef int32_t n_columns = 0
    cdef Column* column
    for i in range(n + lanes.step.n_columns):
        column = frequent[i].column if i < n else lanes.step.columns[i - n]
        if not scratch.is_listed[column.label]:  # under ties=together, two extensions may share a label
            scratch.is_listed[column.label] = True
            columns[n_columns] = column
            n_columns += 1
            add_column(kept, column, table.n_words)
    for i in range(n_columns):
        scratch.is_listed[columns[i].label] = False
    return n_columns


cdef inline int keep_useful(Scratch* scratch, const Lanes* lanes, uint64_t* kept) except -1 nogil:
    """Narrows `kept` to the events still ahead in lanes that have two or more, and adds their markers."""
    cdef const Table* table = lanes.table
    cdef uint64_t* markers = new_bits(scratch, table.n_words)
    cdef uint64_t ahead_carry = 0
    cdef uint64_t first_carry = 0
    cdef uint64_t second_carry = 0
    cdef uint64_t unshared_carry = 0
    cdef Words inside, ahead, after_first, marked, unshared
    cdef Py_ssize_t i
    for i in range(vectors_for(table.n_words)):
        inside = as_words(table.inside)[i]
        ahead = as_words(lanes.free)[i]
        if lanes.beside != NULL:  # that includes the events that an open step may yet choose
            ahead |= as_words(lanes.beside)[i]
        if table.bound[UNTIL] != NULL:
            ahead |= beyond_first(ahead, inside, &ahead_carry)
        ahead &= as_words(kept)[i]
        after_first = ahead & beyond_first(ahead, inside, &first_carry)
        marked = beyond_first(after_first, inside, &second_carry) & ~inside
        if lanes.unshared != NULL:
            unshared = as_words(lanes.unshared)[i]
            marked &= unshared | beyond_first(ahead & unshared, inside, &unshared_carry)
        as_words(kept)[i] = ahead
        as_words(markers)[i] = marked
    keep_marked(kept, markers, table.inside, new_bits(scratch, table.n_words), table.n_words)
    if not scratch.outline.plan.counts_last_events:
        keep_record_ends(table, kept)
    return 0


cdef inline void keep_record_ends(const Table* table, uint64_t* kept) noexcept nogil:
    """A record that keeps any event keeps its end, even if its last lane goes."""
    cdef uint64_t carry = 0
    cdef Words events, ends
    cdef Py_ssize_t i
    for i in range(vectors_for(table.n_words)):
        events = as_words(kept)[i] & as_words(table.inside)[i]
        ends = as_words(table.record_ends)[i]
        as_words(kept)[i] |= beyond_first(events, ~ends, &carry) & ends


cdef inline uint64_t* sifted(Scratch* scratch, const Sieve* sieve, const uint64_t* bits) except NULL nogil:
    cdef uint64_t* result = new_bits(scratch, word_of(sieve.n_kept) + 1)
    sift(sieve, bits, result)
    return result


cdef inline Table* smaller_table(
    Scratch* scratch, const Table* old, const Sieve* sieve, Column** columns, int32_t n_columns
) except NULL nogil:
    """The kept places of `old`, whose events all belong to these columns."""
    cdef int32_t* labels = take_array[int32_t](scratch.stack, n_columns)
    cdef bint all_have_bits = True
    cdef Py_ssize_t i
    for i in range(n_columns):
        labels[i] = columns[i].label
        if columns[i].bits == NULL:
            all_have_bits = False
    cdef Table* table = new_table(scratch, labels, n_columns)
    table.n_places = sieve.n_kept
    table.n_words = words_for(sieve.n_kept)

    if all_have_bits and prefers_sifting(old, n_columns):
        scratch.paths.shrank_by_sifting = True
        for i in range(n_columns):
            table.columns[i].bits = sifted(scratch, sieve, columns[i].bits)
        table.inside = sifted(scratch, sieve, old.inside)
        table.record_ends = sifted(scratch, sieve, old.record_ends)
        if scratch.outline.plan.counts_last_events:
            table.lasts = sifted(scratch, sieve, old.lasts)
    else:
        scratch.paths.shrank_by_rebuilding = True
        table.code = kept_values(scratch, sieve, old.code)
        fill_columns(scratch, table)
    for i in range(N_BOUNDS):
        if old.bound[i] != NULL:
            table.bound[i] = kept_bounds(scratch, sieve, old.bound[i])
    if old.opening != NULL:
        table.opening = kept_values(scratch, sieve, old.opening)
    find_shifted(scratch, table)
    find_tied(scratch, table)
    return table


cdef inline int32_t* kept_values(
    Scratch* scratch, const Sieve* sieve, const int32_t* values
) except NULL nogil:
    """The values at the kept places."""
    cdef int32_t* result = per_place(scratch, sieve.n_kept)
    cdef Py_ssize_t n = 0
    cdef Py_ssize_t word, i, at
    cdef uint32_t mask
    for word in range(sieve.n_words):
        if sieve.kept[word] == 0:
            continue
        for i in range(WORD_BITS // N_INTS):
            at = i * N_INTS
            mask = (sieve.kept[word] >> at) & below(N_INTS)
            as_ints(result + n)[0] = packed(as_ints(values + first_place(word) + at)[0], mask)
            n += count_in(mask)
    return result


cdef inline int32_t* kept_bounds(
    Scratch* scratch, const Sieve* sieve, const int32_t* bounds
) except NULL nogil:
    """Like `kept_values`, for values that are places themselves, and so must move too."""
    cdef int32_t* result = kept_values(scratch, sieve, bounds)
    cdef Py_ssize_t i
    for i in range(sieve.n_kept):
        result[i] = new_place(sieve, result[i])
    return result
