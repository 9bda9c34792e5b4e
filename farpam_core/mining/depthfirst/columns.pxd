# Giving a table its strings of bits, from its codes and bounds.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from farpam_core.mining.depthfirst._outline cimport (
    BESIDE, FOLLOW, OVERLAP, UNTIL, is_last_of_label, label_of
)
from farpam_core.mining.depthfirst.bits cimport below, first_place, set_places
from farpam_core.mining.depthfirst.scratch cimport (
    N_MARKERS, Scratch, count_places, lane_end_label, new_bits, record_end_label, zero_bits
)
from farpam_core.mining.depthfirst.tables cimport NEAR, Column, ColumnPointer, Shifted, Table
from farpam_core.runtime._control cimport take_array
from farpam_core.runtime.intrinsics cimport WORD_BITS, all_bits_if, expect, one_if
from farpam_core.runtime.vectors cimport N_INTS, as_ints, where_equal


cdef enum:
    # Among more than DENSE_COLUMNS labels, one that has under one in RARITY places gets a list, not bits.
    DENSE_COLUMNS = 128
    RARITY = 256
    COMPARED_PER_INT = 2  # up to so many columns for each number in a vector, each is found by comparing
    SPARE_SLOT = 0  # in the lists of places, where those of all other labels are written


cdef inline int fill_columns(Scratch* scratch, Table* table) except -1 nogil:
    """Makes the columns, `inside`, `record_ends` and `lasts`."""
    cdef Py_ssize_t n_words = table.n_words
    cdef Column** dense = take_array[ColumnPointer](scratch.stack, table.n_columns)
    cdef Py_ssize_t n_dense = 0
    cdef Py_ssize_t i
    expect(table.code != NULL, "columns are filled from a table's codes")
    if table.n_columns > DENSE_COLUMNS:
        list_rare_places(scratch, table)
    for i in range(table.n_columns):
        if table.columns[i].places == NULL:
            table.columns[i].bits = new_bits(scratch, n_words)
            dense[n_dense] = &table.columns[i]
            n_dense += 1
    table.inside = new_bits(scratch, n_words)
    table.record_ends = new_bits(scratch, n_words)
    table.lasts = new_bits(scratch, n_words)
    if n_dense + N_MARKERS <= COMPARED_PER_INT * N_INTS:
        fill_by_comparing(scratch, table, dense, n_dense)
    else:
        fill_by_place(scratch, table, dense, n_dense)
    return 0


cdef inline void fill_by_comparing(
    const Scratch* scratch, Table* table, Column** columns, Py_ssize_t n_columns
) noexcept nogil:
    cdef int32_t labels[WORD_BITS]
    cdef int32_t are_last[WORD_BITS]
    cdef uint64_t in_table
    cdef Py_ssize_t word, i
    for word in range(table.n_words):
        for i in range(WORD_BITS):
            labels[i] = label_of(table.code[first_place(word) + i])
            are_last[i] = is_last_of_label(table.code[first_place(word) + i])
        in_table = ~0ULL if first_place(word + 1) <= table.n_places else below(table.n_places)
        table.record_ends[word] = places_of(labels, record_end_label(scratch)) & in_table
        table.inside[word] = in_table & ~places_of(labels, lane_end_label(scratch)) & ~table.record_ends[word]
        table.lasts[word] = places_of(are_last, 1) & in_table
        for i in range(n_columns):
            columns[i].bits[word] = places_of(labels, columns[i].label) & in_table


cdef inline void fill_by_place(
    Scratch* scratch, Table* table, Column** dense, Py_ssize_t n_dense
) noexcept nogil:
    cdef Py_ssize_t n_places = table.n_places
    cdef uint64_t* word_bits = scratch.word_bits
    cdef Py_ssize_t word, i
    for i in range(n_dense):
        word_bits[dense[i].label] = 0
    cdef const int32_t* code = table.code
    cdef uint64_t* lane_ends = &word_bits[lane_end_label(scratch)]
    cdef uint64_t* record_ends = &word_bits[record_end_label(scratch)]
    cdef uint64_t lasts, bit
    for word in range(table.n_words):
        lane_ends[0] = 0
        record_ends[0] = 0
        lasts = 0
        bit = 1
        for i in range(first_place(word), min(first_place(word + 1), n_places)):
            word_bits[label_of(code[i])] |= bit
            lasts |= bit & all_bits_if(is_last_of_label(code[i]))
            bit <<= 1
        table.inside[word] = (bit - 1) & ~(lane_ends[0] | record_ends[0])
        table.record_ends[word] = record_ends[0]
        table.lasts[word] = lasts
        for i in range(n_dense):
            dense[i].bits[word] = word_bits[dense[i].label]
            word_bits[dense[i].label] = 0


cdef inline int find_unshared(Scratch* scratch, Table* table) except -1 nogil:
    """Makes `unshared`, if the table is to have it."""
    if table.covered_from == NULL:
        return 0
    table.unshared = zero_bits(scratch, table.n_words + 1)
    cdef Py_ssize_t lane
    for lane in range(table.n_lanes):
        set_places(
            table.unshared, table.lane_start[lane], min(table.covered_from[lane], table.lane_start[lane + 1])
        )
    return 0


cdef inline bint is_rare(const Column* column, const Table* table) noexcept nogil:
    return RARITY * <int64_t>column.n_places < table.n_places


cdef inline int list_rare_places(Scratch* scratch, Table* table) except -1 nogil:
    """Gives the columns of rare labels their `places`."""
    cdef Py_ssize_t n_slots = SPARE_SLOT + 1
    cdef Py_ssize_t i
    count_places(scratch, table)
    for i in range(table.n_columns):
        if is_rare(&table.columns[i], table):
            n_slots += table.columns[i].n_places
    cdef int32_t* places = take_array[int32_t](scratch.stack, n_slots)

    cdef uint32_t* next_slot = scratch.next_slot
    cdef uint32_t slot = SPARE_SLOT + 1
    cdef Column* column
    next_slot[lane_end_label(scratch)] = SPARE_SLOT
    next_slot[record_end_label(scratch)] = SPARE_SLOT
    for i in range(table.n_columns):
        column = &table.columns[i]
        if is_rare(column, table):
            column.places = places + slot
            next_slot[column.label] = slot
            slot += column.n_places
        else:
            next_slot[column.label] = SPARE_SLOT

    cdef const int32_t* code = table.code
    cdef int32_t label
    for i in range(table.n_places):
        label = label_of(code[i])
        slot = next_slot[label]
        places[slot] = i
        next_slot[label] = slot + one_if(slot != SPARE_SLOT)
    return 0


cdef inline int find_tied(Scratch* scratch, Table* table) except -1 nogil:
    """Makes `tied`, if the table is to have it."""
    if table.bound[BESIDE] == NULL or table.bound[OVERLAP] != NULL:
        return 0
    table.tied = new_bits(scratch, table.n_words)
    cdef int32_t distance[WORD_BITS]
    cdef Py_ssize_t word
    for word in range(table.n_words):
        measure_back(table.bound[BESIDE], word, distance)
        table.tied[word] = table.inside[word] & ~places_of(distance, -1)
    return 0


cdef inline void measure_back(const int32_t* bound, Py_ssize_t word, int32_t* distance) noexcept nogil:
    """How far each place of the word is beyond its bound. Past the table's end, that may be anything."""
    cdef Py_ssize_t i
    for i in range(WORD_BITS):
        distance[i] = <uint32_t>(first_place(word) + i) - <uint32_t>bound[first_place(word) + i]


cdef inline int find_shifted(Scratch* scratch, Table* table) except -1 nogil:
    """Makes `shifted`, if the table is to have it."""
    cdef const int32_t* follow = table.bound[FOLLOW]
    if follow == NULL or table.bound[UNTIL] != NULL:
        return 0
    cdef Shifted* shifted = take_array[Shifted](scratch.stack, 1)
    cdef Py_ssize_t word, i
    shifted.others = new_bits(scratch, table.n_words)
    for i in range(NEAR):
        shifted.back[i] = new_bits(scratch, table.n_words)
    table.shifted = shifted

    cdef int32_t distance[WORD_BITS]
    cdef uint64_t events, others
    for word in range(table.n_words):
        measure_back(follow, word, distance)
        others = ~(places_of(distance, -1) | places_of(distance, 0))  # neither the next place nor its own
        for i in range(NEAR):
            events = places_of(distance, i + 1) & ~below(i + 1)  # but not back into the word before
            shifted.back[i][word] = events
            others &= ~events
        shifted.others[word] = others
    return 0


cdef inline uint64_t places_of(const int32_t* values, int32_t value) noexcept nogil:
    """Which of 64 values are equal to this one."""
    cdef uint64_t bits = 0
    cdef int i
    for i in range(WORD_BITS // N_INTS):
        bits |= <uint64_t>where_equal(as_ints(values)[i], value) << (i * N_INTS)
    return bits
