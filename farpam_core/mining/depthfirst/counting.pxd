# In how many records each label is among the free bits of some lanes.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from farpam_core.runtime._control cimport Mark, take
from farpam_core.data._layout cimport JOINED
from farpam_core.mining.depthfirst.bits cimport below, count_bits, count_common, has_bit
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.runtime.intrinsics cimport lowest_bit, popcount
from farpam_core.mining.depthfirst.lanes cimport Lanes
from farpam_core.mining.depthfirst.tables cimport Bench, Column, Table, Tally, new_bits


cdef enum:
    STRETCH = 16  # words between two looks at whether a label can still be frequent


cdef inline int count_lanes(
    Bench* bench, const Lanes* lanes, Extension* extensions, int32_t n, int32_t needed
) except -1 nogil:
    """A count that is below `needed` may come out too low."""
    cdef int32_t n_steps = n
    while n_steps and extensions[n_steps - 1].symbol & JOINED:
        n_steps -= 1
    if n_steps:
        count_records(bench, lanes.table, lanes.free, bench.outline.has_lasts, extensions, n_steps, needed)
    if n_steps < n:
        count_records(bench, lanes.table, lanes.beside, False, extensions + n_steps, n - n_steps, needed)
    return 0


cdef inline int count_records(
    Bench* bench,
    const Table* table,
    const uint64_t* free,
    bint by_lasts,
    Extension* extensions,
    int32_t n,
    int32_t needed,
) except -1 nogil:
    """Counts column by column or place by place, whichever is less work."""
    cdef Py_ssize_t n_words = table.n_words, word, i
    cdef Mark mark = bench.stack.at
    cdef uint64_t* lasts
    if by_lasts:
        lasts = new_bits(bench, n_words)
        for word in range(n_words):
            lasts[word] = free[word] & table.lasts[word]
        free = lasts
    cdef int32_t* due = NULL
    cdef const Column* column
    if table.code != NULL and places_are_cheaper(free, n_words, by_lasts, extensions, n):
        count_by_place(bench, table, free, by_lasts, extensions, n)
    else:
        if needed > 1 and n_words > 2 * STRETCH and n >= (5 if by_lasts else 3):
            due = list_due(bench, table, free, needed)
        for i in range(n):
            column = extensions[i].column
            if column.bits == NULL:
                extensions[i].count = count_listed(free, column)
            elif by_lasts:
                extensions[i].count = count_column(table, free, column.bits, due, True)
            else:
                extensions[i].count = count_column(table, free, column.bits, due, False)
    bench.stack.at = mark
    return 0


cdef inline bint places_are_cheaper(
    const uint64_t* free, Py_ssize_t n_words, bint by_lasts, const Extension* extensions, int32_t n
) noexcept nogil:
    cdef Py_ssize_t i, saving = -16 * n_words
    for i in range(n):
        if extensions[i].column.bits != NULL:
            saving += n_words if by_lasts else 2 * n_words
        elif by_lasts:
            saving += 3 * extensions[i].column.n_places
        else:
            return True
    return saving > 0 and saving > 4 * count_bits(free, n_words)


cdef inline int32_t* list_due(
    Bench* bench, const Table* table, const uint64_t* free, int32_t needed
) except NULL nogil:
    """What a label must have reached by the end of each stretch, even if all later records have it.

    Most patterns are barely frequent, so most of their extensions fall behind within the first few.
    """
    cdef Py_ssize_t n_stretches = table.n_words // STRETCH, i, at, size
    cdef int32_t* due = <int32_t*>take(bench.stack, (n_stretches + 1) * sizeof(int32_t))
    cdef uint64_t carry = 0
    cdef int32_t total = 0
    for i in range(n_stretches + 1):
        at = i * STRETCH
        size = min(<Py_ssize_t>STRETCH, table.n_words - at)
        total += count_touched(free + at, free + at, table.record_ends + at, size, &carry)
        due[i] = total
    for i in range(n_stretches):
        due[i] += needed - total
    return due


cdef inline int32_t count_column(
    const Table* table, const uint64_t* free, const uint64_t* column, const int32_t* due, bint by_lasts
) noexcept nogil:
    cdef Py_ssize_t at = 0, total = 0, stretch
    cdef uint64_t carry = 0
    for stretch in range(table.n_words // STRETCH if due != NULL else 0):
        if by_lasts:
            total += count_common(free + at, column + at, STRETCH)
        else:
            total += count_touched(free + at, column + at, table.record_ends + at, STRETCH, &carry)
        if total < due[stretch]:
            return total
        at += STRETCH
    if by_lasts:
        return total + count_common(free + at, column + at, table.n_words - at)
    return total + count_touched(free + at, column + at, table.record_ends + at, table.n_words - at, &carry)


cdef inline int32_t count_listed(const uint64_t* free, const Column* column) noexcept nogil:
    cdef int32_t i, total = 0
    for i in range(column.n_places):
        total += has_bit(free, column.places[i])
    return total


cdef inline Py_ssize_t count_touched(
    const uint64_t* a, const uint64_t* b, const uint64_t* record_ends, Py_ssize_t n_words, uint64_t* carry
) noexcept nogil:
    """In how many records the two have a bit in common: each such carries into the record's end."""
    cdef Py_ssize_t word, total = 0
    cdef uint64_t entering = carry[0], hits, sum
    for word in range(n_words):
        hits = a[word] & b[word] | entering
        sum = hits + ~record_ends[word]
        entering = sum < hits
        total += popcount(sum & record_ends[word])
    carry[0] = entering
    return total


cdef inline void count_by_place(
    Bench* bench, const Table* table, const uint64_t* free, bint by_lasts, Extension* extensions, int32_t n
) noexcept nogil:
    cdef Tally* tallies = bench.tallies
    cdef Tally* tally
    cdef const int32_t* code
    cdef Py_ssize_t word, i, place
    cdef uint64_t bits, ends
    cdef uint32_t record = 1, stamp
    for i in range(n):
        tallies[extensions[i].symbol & ~JOINED] = Tally(0, 0)
    for word in range(table.n_words):
        bits, code = free[word], table.code + (word << 6)
        if by_lasts:
            while bits:
                tallies[code[lowest_bit(bits)] >> 1].count += 1
                bits &= bits - 1
            continue
        ends = table.record_ends[word]
        while bits:
            place = lowest_bit(bits)
            tally, stamp = &tallies[code[place] >> 1], record + popcount(ends & below(place))
            tally.count += tally.stamp != stamp
            tally.stamp = stamp
            bits &= bits - 1
        record += popcount(ends)
    for i in range(n):
        extensions[i].count = tallies[extensions[i].symbol & ~JOINED].count
