# Counting two steps ahead with bytes, for tables in which each record is one lane and has many of the labels.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from farpam_core.runtime._control cimport Mark, poll, take, take_zeroed
from farpam_core.mining.depthfirst._outline cimport FOLLOW, Outline, may_follow
from farpam_core.runtime.intrinsics cimport VECTOR_SIZE, Vector, add_greater, zeros
from farpam_core.mining.depthfirst.tables cimport Bench, Table, Tally


cdef enum:
    BLOCK = 2048  # lanes compared at a time, so that their bytes stay in the cache
    LONGEST_LANE = 254
    MOST_COLUMNS = 1024


cdef inline bint pairs_are_cheaper(const Outline* outline, const Table* table) noexcept nogil:
    """Than counting each column's hits. The costs are rough counts of instructions."""
    cdef double n = table.n_columns, n_places = table.n_places
    cdef double n_pairs = min(n * n, <double>outline.n_edges) + n
    if not outline.has_lasts or table.longest > LONGEST_LANE or n > MOST_COLUMNS:
        return False
    cdef double by_hits = n_places * (40 + 2 * n_places / (table.n_lanes + 1))
    return 14 * n_places + 8 * n * n + n_pairs * (table.n_lanes / 10.0 + 15) < by_hits


cdef inline int32_t* count_pairs(Bench* bench, const Table* table) except NULL nogil:
    """For each two columns, a row for the first, in how many lanes they can be taken one after the other.

    Two bytes for each label and lane say where one may go on after its first event, and where its last event
    is. Comparing them does 32 lanes in an instruction. A pair that the graph rules out stays 0.
    """
    cdef Py_ssize_t n = table.n_columns, first_lane, n_lanes, i, j
    cdef int32_t* counts = <int32_t*>take_zeroed(bench.stack, n * n * sizeof(int32_t))
    cdef Mark mark = bench.stack.at
    cdef Py_ssize_t block = min((table.n_lanes + 31) & ~31, BLOCK if n <= 64 else BLOCK // 4)
    cdef Py_ssize_t stride = block + 32
    cdef Bytes marks
    marks.after = <uint8_t*>take(bench.stack, n * stride)
    marks.last = <uint8_t*>take(bench.stack, n * stride)
    marks.past = <uint8_t*>take(bench.stack, n * stride) if bench.outline.can_go_back else marks.after
    for i in range(n):
        bench.tallies[table.columns[i].label].count = i * stride
    cdef int32_t* partners = <int32_t*>take(bench.stack, (n * n + n) * sizeof(int32_t))
    cdef int32_t* partner = partners
    for i in range(n):
        for j in range(n):
            partner[0] = j
            partner += may_follow(bench.outline, table.columns[i].label, table.columns[j].label)
        partner[0] = -1
        partner += 1

    first_lane = 0
    while first_lane < table.n_lanes:
        poll(bench.stack.budget)
        n_lanes = min(block, table.n_lanes - first_lane)
        memset(marks.after, 255, n * stride)
        memset(marks.last, 0, n * stride)
        if marks.past != marks.after:
            memset(marks.past, 255, n * stride)
        mark_lanes(bench, table, first_lane, n_lanes, marks)
        partner = partners
        for i in range(n):
            while partner[0] >= 0:
                j = partner[0]
                counts[i * n + j] += count_later(
                    marks.last + j * stride, (marks.past if i == j else marks.after) + i * stride, n_lanes
                )
                partner += 1
            partner += 1
        first_lane += n_lanes
    bench.stack.at = mark
    return counts


cdef struct Bytes:  # per label and lane, as places from the lane's start
    uint8_t* after  # the first that may follow the label's first event; 255 if it has none
    uint8_t* past  # the one after that event, which is what a second event of the label needs
    uint8_t* last  # the one after its last event; 0 if it has none


cdef inline void mark_lanes(
    const Bench* bench, const Table* table, Py_ssize_t first_lane, Py_ssize_t n_lanes, Bytes marks
) noexcept nogil:
    cdef const Tally* row_of = bench.tallies
    cdef const int32_t* code
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef const int32_t* lane_start = table.lane_start + first_lane
    cdef Py_ssize_t lane, start, size, i, back, at
    for lane in range(n_lanes):
        start = lane_start[lane]
        code, size = table.code + start, lane_start[lane + 1] - 1 - start
        for i in range(size):
            marks.last[row_of[code[i] >> 1].count + lane] = i + 1
            back = size - 1 - i
            at = row_of[code[back] >> 1].count + lane
            if follow == NULL:
                marks.after[at] = back + 1
            else:
                marks.past[at] = max(back + 1, follow[start + back] - start)
                marks.after[at] = follow[start + back] - start


cdef inline int32_t count_later(const uint8_t* a, const uint8_t* b, Py_ssize_t n) noexcept nogil:
    """How often a is the greater, among up to 255 whole vectors."""
    cdef Vector totals = zeros()
    cdef Py_ssize_t i
    cdef int32_t total = 0
    for i in range((n + VECTOR_SIZE - 1) // VECTOR_SIZE):
        totals = add_greater(totals, (<const Vector*>a)[i], (<const Vector*>b)[i])
    for i in range(VECTOR_SIZE):
        total += (<const uint8_t*>&totals)[i]
    return total
