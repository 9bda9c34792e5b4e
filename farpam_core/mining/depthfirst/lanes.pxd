# A pattern's state in all records at once: a bit for each place of a table that is still free to come next.

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from farpam_core.data._layout cimport JOINED
from farpam_core.mining.depthfirst._outline cimport BESIDE, FOLLOW, UNTIL
from farpam_core.mining.depthfirst.bits cimport below, beyond_first, flip_range, set_bit, set_range
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.runtime.intrinsics cimport lowest_bit
from farpam_core.mining.depthfirst.tables cimport NEAR, Bench, Column, Shifted, Table, new_bits


cdef struct Lanes:
    const Table* table
    uint64_t* free  # the events that may be the next step
    uint64_t* beside  # those that may join the last step; NULL unless ties=together


cdef inline void add_column(uint64_t* bits, const Column* column, Py_ssize_t n_words) noexcept nogil:
    cdef const uint64_t* source = column.bits
    cdef Py_ssize_t i
    if source != NULL:
        for i in range(n_words):
            bits[i] |= source[i]
    else:
        for i in range(column.n_places):
            set_bit(bits, column.places[i])


cdef inline uint64_t* zero_bits(Bench* bench, Py_ssize_t n_words) except NULL nogil:
    return <uint64_t*>memset(new_bits(bench, n_words), 0, n_words * 8)


cdef inline int extend_lanes(
    Bench* bench, const Lanes* old, const Extension* step, Lanes* new
) except -1 nogil:
    cdef const Table* table = old.table
    cdef Py_ssize_t n_words = table.n_words
    cdef const uint64_t* usable = old.beside if step.symbol & JOINED else old.free
    cdef uint64_t* column = step.column.bits
    if column == NULL:
        column = zero_bits(bench, n_words)
        add_column(column, step.column, n_words)
    new[0] = Lanes(table, NULL, NULL)
    if table.bound[UNTIL] != NULL:
        new.free = spread(bench, n_words, usable, column, table.bound[FOLLOW], table.bound[UNTIL])
    else:
        new.free = new_bits(bench, n_words)
        take_first(table, usable, column, old.free, new.free)
    if table.bound[BESIDE] != NULL:
        new.beside = spread(bench, n_words, usable, column, NULL, table.bound[BESIDE])
    return 0


cdef inline void take_first(
    const Table* table, const uint64_t* usable, const uint64_t* column, const uint64_t* free, uint64_t* result
) noexcept nogil:
    """In each lane, takes the first usable event of the column, and keeps what is free to follow it."""
    cdef const uint64_t* inside = table.inside
    cdef const Shifted* shifted = table.shifted
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef Py_ssize_t word, place, back, n_words = table.n_words
    cdef uint64_t carry = 0, hits, beyond, starts, near, too_soon = 0
    if shifted == NULL:
        for word in range(n_words):
            result[word] = free[word] & beyond_first(usable[word] & column[word], inside[word], &carry)
        return
    cdef Py_ssize_t soon_until = 0
    for word in range(n_words):
        hits = usable[word] & column[word]
        beyond = beyond_first(hits, inside[word], &carry)
        hits &= ~beyond
        starts = near = 0
        for back in range(NEAR):  # an event that overlaps earlier ones leaves them free
            near |= hits & shifted[word].back[back]
            starts |= (hits & shifted[word].back[back]) >> (back + 1)
        beyond |= near - starts
        if soon_until > word << 6:
            beyond &= ~below(soon_until) if soon_until >> 6 == word else 0
        result[word] = free[word] & beyond
        hits &= shifted[word].others
        while hits:
            place = (word << 6) + lowest_bit(hits)
            if follow[place] < place:
                flip_range(result, free, follow[place], place)
            else:  # the next few come too soon
                soon_until = follow[place]
                too_soon = below(soon_until) if soon_until >> 6 == word else ~0ULL
                result[word] &= ~(too_soon & ~below(place))
            hits &= hits - 1


cdef inline uint64_t* spread(
    Bench* bench,
    Py_ssize_t n_words,
    const uint64_t* usable,
    const uint64_t* column,
    const int32_t* starts,
    const int32_t* stops,
) except NULL nogil:
    """The places from the start (NULL: the next place) to the stop of any usable event of the column."""
    cdef uint64_t* result = zero_bits(bench, n_words)
    cdef Py_ssize_t word, place, start, covered = 0
    cdef uint64_t hits
    for word in range(n_words):
        hits = usable[word] & column[word]
        while hits:
            place = (word << 6) + lowest_bit(hits)
            start = max(place + 1, covered) if starts == NULL else max(starts[place], place + 1, covered)
            covered = max(start, stops[place])
            set_range(result, start, covered)
            hits &= hits - 1
    return result
