# Counting two steps ahead with bytes, for tables in which each record is one lane and has many of the labels.
#
# For each label and lane, the byte `after` says where a pattern may go on after the label's first event, and
# the byte `last` says where its last event is. So b can follow a if b's `last` is greater than a's `after`,
# and a vector instruction compares up to 64 lanes at once.

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from farpam_core.mining.depthfirst._graph cimport may_follow
from farpam_core.mining.depthfirst._outline cimport FOLLOW, label_of
from farpam_core.mining.depthfirst.scratch cimport Scratch
from farpam_core.mining.depthfirst.tables cimport Table, marker_of
from farpam_core.runtime._control cimport Mark, poll, release, take_array, take_zeros
from farpam_core.runtime.intrinsics cimport expect, one_if
from farpam_core.runtime.vectors cimport LARGEST_VECTOR, N_BYTES, Bytes, add_greater, sum_of_bytes, zero_bytes


cdef enum:
    HIGHEST_BYTE = 255
    LONGEST_LANE = HIGHEST_BYTE - 1
    MOST_COLUMNS = 1024
    END_OF_PARTNERS = -1

    # Lanes are compared a block at a time, so that their bytes stay in the cache.
    FEW_COLUMNS = 64
    BLOCK_FOR_FEW_COLUMNS = 2048
    BLOCK_FOR_MANY_COLUMNS = 512


cdef struct LaneBytes:  # a row per column with a byte per lane: a place, counted from the lane's start
    uint8_t* after  # the first that may follow the label's first event; HIGHEST_BYTE if it has none
    uint8_t* past  # the same, but not before that event, which is what a second event of the label needs
    uint8_t* last  # the one after its last event; 0 if it has none
    Py_ssize_t stride  # from one row to the next


cdef inline bint pairs_are_cheaper(const Scratch* scratch, const Table* table) noexcept nogil:
    """Whether `count_pairs` can count this table, and with less work than counting each column's hits."""
    if not scratch.outline.plan.counts_last_events:
        return False
    if table.longest > LONGEST_LANE or table.n_columns > MOST_COLUMNS:
        return False
    cdef double n_columns = table.n_columns
    cdef double n_places = table.n_places
    cdef double n_pairs = min(n_columns * n_columns, <double>scratch.graph.n_edges) + n_columns

    # The factors are rough counts of instructions.
    cdef double to_mark_lanes = 14 * n_places
    cdef double to_list_partners = 8 * n_columns * n_columns
    cdef double to_compare = n_pairs * (table.n_lanes / 10.0 + 15)
    cdef double for_one_hit = 40 + 2 * n_places / (table.n_lanes + 1)
    return to_mark_lanes + to_list_partners + to_compare < n_places * for_one_hit


cdef inline int32_t* count_pairs(Scratch* scratch, const Table* table) except NULL nogil:
    """In how many lanes each column can be taken after each, laid out as in `Frame.pair_counts`.

    A pair that the graph rules out stays 0.
    """
    cdef Py_ssize_t n = table.n_columns
    cdef int32_t* counts = take_zeros[int32_t](scratch.stack, n * n)
    cdef Mark mark = scratch.stack.at
    cdef Py_ssize_t block = BLOCK_FOR_FEW_COLUMNS if n <= FEW_COLUMNS else BLOCK_FOR_MANY_COLUMNS
    cdef Py_ssize_t n_vectors = (table.n_lanes + LARGEST_VECTOR - 1) // LARGEST_VECTOR
    block = min(block, n_vectors * LARGEST_VECTOR)

    cdef LaneBytes rows
    # Rows that were a power of two apart would compete for the same few places in the cache.
    rows.stride = block + LARGEST_VECTOR
    rows.after = take_array[uint8_t](scratch.stack, n * rows.stride)
    rows.last = take_array[uint8_t](scratch.stack, n * rows.stride)
    rows.past = rows.after
    if scratch.outline.plan.can_go_back:
        rows.past = take_array[uint8_t](scratch.stack, n * rows.stride)
    cdef Py_ssize_t i
    for i in range(n):
        scratch.row_start[table.columns[i].label] = i * rows.stride
    cdef const int32_t* partners = list_partners(scratch, table)

    cdef Py_ssize_t first_lane = 0
    cdef Py_ssize_t n_lanes
    while first_lane < table.n_lanes:
        poll(scratch.stack.budget)
        n_lanes = min(block, table.n_lanes - first_lane)
        mark_lanes(scratch, table, first_lane, n_lanes, rows)
        compare_rows(rows, n, n_lanes, partners, counts)
        first_lane += n_lanes
    release(scratch.stack, mark)
    return counts


cdef inline int32_t* list_partners(Scratch* scratch, const Table* table) except NULL nogil:
    """For each column in turn, the columns that may follow it, and then END_OF_PARTNERS."""
    cdef Py_ssize_t n = table.n_columns
    cdef int32_t* partners = take_array[int32_t](scratch.stack, n * (n + 1))
    cdef int32_t* partner = partners
    cdef Py_ssize_t i, j
    for i in range(n):
        for j in range(n):
            partner[0] = j
            partner += one_if(may_follow(scratch.graph, table.columns[i].label, table.columns[j].label))
        partner[0] = END_OF_PARTNERS
        partner += 1
    return partners


cdef inline void mark_lanes(
    const Scratch* scratch, const Table* table, Py_ssize_t first_lane, Py_ssize_t n_lanes, LaneBytes rows
) noexcept nogil:
    """Fills in the rows for one block of lanes."""
    cdef size_t n_bytes = table.n_columns * rows.stride
    memset(rows.after, HIGHEST_BYTE, n_bytes)
    memset(rows.last, 0, n_bytes)
    if rows.past != rows.after:
        memset(rows.past, HIGHEST_BYTE, n_bytes)

    cdef const uint32_t* row_start = scratch.row_start
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef const int32_t* code
    cdef Py_ssize_t lane, start, n_events, forward, backward, at
    for lane in range(n_lanes):
        start = table.lane_start[first_lane + lane]
        n_events = marker_of(table, first_lane + lane) - start
        expect(n_events <= LONGEST_LANE, "a place in a lane fits in a byte")
        code = table.code + start
        # Later writes win: going forward leaves each label's last event, and going backward its first.
        for forward in range(n_events):
            rows.last[row_start[label_of(code[forward])] + lane] = forward + 1
            backward = n_events - 1 - forward
            at = row_start[label_of(code[backward])] + lane
            if follow == NULL:
                rows.after[at] = backward + 1
            else:
                rows.past[at] = max(backward + 1, follow[start + backward] - start)
                rows.after[at] = follow[start + backward] - start


cdef inline void compare_rows(
    LaneBytes rows, Py_ssize_t n_columns, Py_ssize_t n_lanes, const int32_t* partner, int32_t* counts
) noexcept nogil:
    """Adds one block of lanes to the counts."""
    cdef const uint8_t* starts
    cdef Py_ssize_t first, second
    for first in range(n_columns):
        while partner[0] != END_OF_PARTNERS:
            second = partner[0]
            starts = rows.past if first == second else rows.after
            counts[first * n_columns + second] += count_greater(
                rows.last + second * rows.stride, starts + first * rows.stride, n_lanes
            )
            partner += 1
        partner += 1


cdef inline int32_t count_greater(const uint8_t* a, const uint8_t* b, Py_ssize_t n) noexcept nogil:
    """How often a is the greater. It reads on to the end of the last vector."""
    cdef Py_ssize_t n_vectors = (n + N_BYTES - 1) // N_BYTES
    cdef Bytes totals = zero_bytes()
    cdef Py_ssize_t i
    expect(n_vectors <= HIGHEST_BYTE, "a total fits in its byte")
    for i in range(n_vectors):
        totals = add_greater(totals, (<const Bytes*>a)[i], (<const Bytes*>b)[i])
    return sum_of_bytes(totals)
