# Giving a table its strings of bits, from its codes and bounds.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from farpam_core.mining.depthfirst._outline cimport FOLLOW, UNTIL, is_last_of_label, label_of
from farpam_core.mining.depthfirst.bits cimport below, bit_number, first_place, set_places
from farpam_core.mining.depthfirst.scratch cimport (
    Scratch, count_places, lane_end_label, new_bits, record_end_label, zero_bits
)
from farpam_core.mining.depthfirst.tables cimport NEAR, Column, ColumnPointer, Shifted, Table
from farpam_core.runtime._control cimport take_array
from farpam_core.runtime.intrinsics cimport all_bits_if, expect, one_if


cdef enum:
    # Among more than DENSE_COLUMNS labels, one that has under one in RARITY places gets a list, not bits.
    DENSE_COLUMNS = 128
    RARITY = 256
    SPARE_SLOT = 0  # in the lists of places, where those of all other labels are written

    # How far back an event's FOLLOW is, counted from the place after the event.
    ONE_BACK = 2  # 0 is the next place, and 1 the event itself
    FAR = ONE_BACK + NEAR  # further back than NEAR, or ahead


cdef inline int fill_columns(Scratch* scratch, Table* table) except -1 nogil:
    """Makes the columns, `inside`, `record_ends` and `lasts`."""
    cdef Py_ssize_t n_places = table.n_places
    cdef Py_ssize_t n_words = table.n_words
    cdef uint64_t* word_bits = scratch.word_bits
    cdef Column** dense = take_array[ColumnPointer](scratch.stack, table.n_columns)
    cdef Py_ssize_t n_dense = 0
    cdef Py_ssize_t word, i
    expect(table.code != NULL, "columns are filled from a table's codes")
    if table.n_columns > DENSE_COLUMNS:
        list_rare_places(scratch, table)
    for i in range(table.n_columns):
        if table.columns[i].places == NULL:
            table.columns[i].bits = new_bits(scratch, n_words)
            word_bits[table.columns[i].label] = 0
            dense[n_dense] = &table.columns[i]
            n_dense += 1
    table.inside = new_bits(scratch, n_words)
    table.record_ends = new_bits(scratch, n_words)
    table.lasts = new_bits(scratch, n_words)

    cdef const int32_t* code = table.code
    cdef uint64_t* lane_ends = &word_bits[lane_end_label(scratch)]
    cdef uint64_t* record_ends = &word_bits[record_end_label(scratch)]
    cdef uint64_t lasts, bit
    for word in range(n_words):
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
    return 0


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


cdef inline int find_shifted(Scratch* scratch, Table* table) except -1 nogil:
    """Makes `shifted`, if the table is to have it."""
    cdef const int32_t* follow = table.bound[FOLLOW]
    if follow == NULL or table.bound[UNTIL] != NULL:
        return 0
    table.shifted = take_array[Shifted](scratch.stack, table.n_words)

    cdef uint64_t by_distance[FAR + 1]
    cdef uint64_t events, leaving_word
    cdef uint32_t distance  # unsigned, so that a FOLLOW that lies ahead counts as FAR
    cdef Shifted* shifted
    cdef Py_ssize_t word, i
    for word in range(table.n_words):
        for i in range(FAR + 1):
            by_distance[i] = 0
        for i in range(first_place(word), min(first_place(word + 1), table.n_places)):
            distance = i + 1 - follow[i]
            by_distance[min(distance, <uint32_t>FAR)] |= 1ULL << bit_number(i)
        shifted = &table.shifted[word]
        shifted.others = by_distance[FAR]
        for i in range(NEAR):
            events = by_distance[ONE_BACK + i]
            leaving_word = below(i + 1)  # from these places, i + 1 back is in the word before
            shifted.others |= events & leaving_word
            shifted.back[i] = events & ~leaving_word
    return 0
