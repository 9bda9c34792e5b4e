# Counting two steps ahead with a bit for each label, for tables of few labels and several lanes to a record.

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from farpam_core.runtime._control cimport Mark, poll, take, take_zeroed
from farpam_core.mining.depthfirst._outline cimport FOLLOW
from farpam_core.mining.depthfirst.tables cimport Bench, Table, lane_end


cdef enum:
    MOST_IN_MASK = 64


cdef struct Row:  # what follows one label
    uint64_t counts[8]  # byte b of word k counts column 8b + k
    uint64_t seen  # the columns already counted in `record`
    int32_t record, last_place


cdef inline int32_t* count_pairs_by_masks(Bench* bench, const Table* table) except NULL nogil:
    """For each two columns, a row for the first, in how many records one can be taken after the other."""
    cdef Py_ssize_t n = table.n_columns, lane, i
    cdef int32_t* counts = <int32_t*>take_zeroed(bench.stack, n * n * sizeof(int32_t))
    cdef Mark mark = bench.stack.at
    cdef Row* rows = <Row*>take_zeroed(bench.stack, n * sizeof(Row))
    cdef uint64_t* ahead = <uint64_t*>take(bench.stack, (table.longest + 1) * 8)
    cdef int32_t record = 1
    for i in range(n):
        bench.word[table.columns[i].label] = i
        rows[i].last_place = -1
    for lane in range(table.n_lanes):
        if lane & 63 == 0:
            poll(bench.stack.budget)
        count_lane(table, lane, record, bench.word, ahead, rows)
        if table.code[table.lane_start[lane + 1] - 1] != lane_end(bench):
            record += 1
            if record & 127 == 0:
                empty_rows(rows, n, counts)
    empty_rows(rows, n, counts)
    bench.stack.at = mark
    return counts


cdef inline void count_lane(
    const Table* table, Py_ssize_t lane, int32_t record, const uint64_t* column_of, uint64_t* ahead, Row* rows
) noexcept nogil:
    """`ahead` is scratch: for each place, the columns that occur from there on."""
    cdef Py_ssize_t start = table.lane_start[lane], size = table.lane_start[lane + 1] - 1 - start, i, k, first
    cdef const int32_t* code = table.code + start
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef uint64_t mask = 0, own, seen
    cdef Row* row
    ahead[size] = 0
    for i in range(size - 1, -1, -1):
        mask |= 1ULL << column_of[code[i] >> 1]
        ahead[i] = mask
    for i in range(size):
        own, row = 1ULL << column_of[code[i] >> 1], &rows[column_of[code[i] >> 1]]
        first = i + 1 if follow == NULL else follow[start + i] - start
        # The event itself may lie among those that can follow it, so its label needs another.
        mask = own & (ahead[max(first, i + 1)] | -<uint64_t>(row.last_place >= start + first))
        mask |= ahead[first] & ~own
        seen = row.seen & -<uint64_t>(row.record == record)
        row.seen, row.record, row.last_place = seen | mask, record, start + i
        mask &= ~seen
        for k in range(8):
            row.counts[k] += (mask >> k) & 0x0101010101010101ULL


cdef inline void empty_rows(Row* rows, Py_ssize_t n, int32_t* counts) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(n):
        for j in range(n):
            counts[i * n + j] += (rows[i].counts[j & 7] >> (j & 56)) & 255
        memset(rows[i].counts, 0, sizeof(rows[i].counts))
