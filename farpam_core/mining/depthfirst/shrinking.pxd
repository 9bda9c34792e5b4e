# Sifting the places that a branch can still use into a smaller table.

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from farpam_core.runtime._control cimport Mark, take
from farpam_core.data._layout cimport JOINED
from farpam_core.mining.depthfirst._outline cimport N_BOUNDS, UNTIL
from farpam_core.mining.depthfirst.bits cimport Sieve, beyond_first, keep_marked, make_sieve, new_place, sift
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.runtime.intrinsics cimport HAS_PEXT, lowest_bit
from farpam_core.mining.depthfirst.lanes cimport Lanes, add_column, zero_bits
from farpam_core.mining.depthfirst.tables cimport Bench, Column, Table, fill_columns, find_shifted, new_bits, new_table


cdef enum:
    SIFTED_COLUMNS = 48  # up to this many, sifting each column beats building them from the codes


cdef inline int shrink_lanes(Bench* bench, Lanes* lanes, Extension* frequent, int32_t n) except -1 nogil:
    """Moves to a table of only what the frequent extensions and theirs can use, if that should save work."""
    cdef const Table* table = lanes.table
    cdef Py_ssize_t n_words = table.n_words, i, n_columns = 0
    # Costs are rough counts of instructions, and the work ahead is per word of the table.
    cdef double ahead = 1.5 * n * (20 + 5 * min(n, 40))
    if ahead * (n_words - 1) < (100 + 10 * n) * n_words + 500:
        return 0
    cdef Mark mark = bench.stack.at
    cdef Column** columns = <Column**>take(bench.stack, table.n_columns * sizeof(Column*))
    cdef uint64_t* kept = zero_bits(bench, n_words)
    if table.bound[UNTIL] != NULL:  # a label that is rare within the gap may be frequent further on
        n_columns = table.n_columns
        for i in range(n_columns):
            columns[i] = &table.columns[i]
        memcpy(kept, table.inside, n_words * 8)
    else:
        for i in range(n):
            if not bench.is_wanted[frequent[i].column.label]:
                bench.is_wanted[frequent[i].column.label] = True
                columns[n_columns] = frequent[i].column
                n_columns += 1
                add_column(kept, frequent[i].column, n_words)
        for i in range(n_columns):
            bench.is_wanted[columns[i].label] = False
    keep_useful(bench, lanes, kept)

    cdef Sieve sieve
    make_sieve(&sieve, kept, n_words, <int32_t*>take(bench.stack, (n_words + 1) * sizeof(int32_t)))
    cdef double cost = 12.0 * (n_columns + 4) * n_words
    if table.code != NULL and not (HAS_PEXT and n_columns <= SIFTED_COLUMNS):
        cost = 16.0 * sieve.n_kept + 30 * n_words
    if bench.outline.has_bounds:
        cost += 16.0 * sieve.n_kept + 30 * n_words
    if ahead * (n_words - sieve.n_kept / 64.0 - 1) < cost:
        bench.stack.at = mark
        return 0

    lanes.table = smaller_table(bench, table, &sieve, columns, n_columns)
    lanes.free = lanes.table.inside if bench.outline.is_greedy else sifted(bench, &sieve, lanes.free)
    if lanes.beside != NULL:
        lanes.beside = sifted(bench, &sieve, lanes.beside)
    for i in range(n):
        frequent[i].column = bench.column_of[frequent[i].symbol & ~JOINED]
    return 0


cdef inline int keep_useful(Bench* bench, const Lanes* lanes, uint64_t* kept) except -1 nogil:
    """Narrows `kept` to the events still ahead in lanes that have two or more, and adds their markers."""
    cdef const Table* table = lanes.table
    cdef const uint64_t* inside = table.inside
    cdef Py_ssize_t word, n_words = table.n_words
    cdef uint64_t* markers = new_bits(bench, 2 * n_words)
    cdef uint64_t ahead, carry = 0, first = 0, second = 0, any = 0
    for word in range(n_words):
        ahead = lanes.free[word]
        if not bench.outline.is_greedy:
            ahead |= lanes.beside[word] if lanes.beside != NULL else 0
            ahead |= beyond_first(ahead, inside[word], &carry)
        kept[word] &= ahead
        ahead = kept[word] & beyond_first(kept[word], inside[word], &first)
        markers[word] = beyond_first(ahead, inside[word], &second) & ~inside[word]
    keep_marked(kept, markers, inside, markers + n_words, n_words)
    if not bench.outline.has_lasts:  # a record keeps its end even if its last lane goes
        for word in range(n_words):
            ahead = beyond_first(kept[word] & inside[word], ~table.record_ends[word], &any)
            kept[word] |= ahead & table.record_ends[word]
    return 0


cdef inline uint64_t* sifted(Bench* bench, const Sieve* sieve, const uint64_t* bits) except NULL nogil:
    cdef uint64_t* result = new_bits(bench, (sieve.n_kept >> 6) + 1)
    sift(sieve, bits, result)
    return result


cdef inline Table* smaller_table(
    Bench* bench, const Table* old, const Sieve* sieve, Column** columns, int32_t n_columns
) except NULL nogil:
    """The kept places of `old`, whose events all belong to these columns."""
    cdef int32_t* labels = <int32_t*>take(bench.stack, n_columns * sizeof(int32_t))
    cdef bint can_sift = old.code == NULL or HAS_PEXT and n_columns <= SIFTED_COLUMNS
    cdef Py_ssize_t i, n_places = sieve.n_kept
    for i in range(n_columns):
        labels[i] = columns[i].label
        can_sift &= columns[i].bits != NULL
    cdef Table* table = new_table(bench, labels, n_columns)
    table.n_places, table.n_words = n_places, (n_places + 63) >> 6
    if can_sift:
        for i in range(n_columns):
            table.columns[i].bits = sifted(bench, sieve, columns[i].bits)
        table.inside = sifted(bench, sieve, old.inside)
        table.record_ends = sifted(bench, sieve, old.record_ends)
        if bench.outline.has_lasts:
            table.lasts = sifted(bench, sieve, old.lasts)
    else:
        table.code = kept_values(bench, sieve, old.code, False)
        fill_columns(bench, table)
    for i in range(N_BOUNDS):
        if old.bound[i] != NULL:
            table.bound[i] = kept_values(bench, sieve, old.bound[i], True)
    find_shifted(bench, table)
    return table


cdef inline int32_t* kept_values(
    Bench* bench, const Sieve* sieve, const int32_t* values, bint are_places
) except NULL nogil:
    cdef int32_t* result = <int32_t*>take(bench.stack, sieve.n_kept * sizeof(int32_t))
    cdef Py_ssize_t word, n = 0
    cdef uint64_t bits
    for word in range(sieve.n_words):
        bits = sieve.kept[word]
        while bits:
            result[n] = values[(word << 6) + lowest_bit(bits)]
            n += 1
            bits &= bits - 1
    if are_places:
        for n in range(sieve.n_kept):
            result[n] = new_place(sieve, result[n])
    return result
