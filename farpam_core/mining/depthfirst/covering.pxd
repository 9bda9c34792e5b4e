# Dropping needless lanes while a table is gathered. A lane *covers* another if it has all of its events.

from libc.stdint cimport int32_t
from libc.string cimport memmove

from farpam_core.mining.depthfirst._outline cimport BESIDE, FOLLOW, UNTIL
from farpam_core.mining.depthfirst.scratch cimport Scratch, record_end_code
from farpam_core.mining.depthfirst.tables cimport NOT_COVERED, Table, marker_of
from farpam_core.runtime.intrinsics cimport expect, one_if


cdef enum:
    RIVAL_LANES = 16  # under nesting, a lane is compared with so many before it; otherwise with one


cdef inline void drop_covered(Scratch* scratch, Table* table, int32_t first_lane) noexcept nogil:
    """Drops the last lane if another of its record covers it, or else those that it covers."""
    cdef int32_t last = table.n_lanes - 1
    cdef int32_t n_rivals = RIVAL_LANES if scratch.outline.timeline.has_nesting else 1
    cdef int32_t lane
    cdef bint is_all_shared
    for lane in range(last - 1, max(first_lane, last - n_rivals) - 1, -1):
        if covers(table, lane, last):
            scratch.paths.dropped_covered_lanes = True
            table.n_lanes = last
            table.code[marker_of(table, last - 1)] = record_end_code(scratch)
            table.covered_from[last - 1] = NOT_COVERED
            return
        is_all_shared = False
        if lane == last - 1:
            table.covered_from[lane] = shared_tail(table, lane)
            is_all_shared = table.covered_from[lane] == table.lane_start[lane]
        if is_all_shared or covers(table, last, lane):
            scratch.paths.dropped_covered_lanes = True
            remove_lane(table, lane)
            last -= 1


cdef inline int32_t shared_tail(const Table* table, int32_t lane) noexcept nogil:
    """The first place from which on the lane's events are also in the next lane, side by side."""
    cdef const int32_t* origin = table.origin
    cdef Py_ssize_t start = table.lane_start[lane]
    cdef Py_ssize_t next_start = table.lane_start[lane + 1]
    cdef Py_ssize_t last = marker_of(table, lane) - 1
    cdef Py_ssize_t next_last = marker_of(table, lane + 1) - 1
    while next_last >= next_start and origin[next_last] > origin[last]:
        next_last -= 1

    cdef Py_ssize_t most = min(last - start, next_last - next_start) + 1
    cdef Py_ssize_t n_shared = 0
    while n_shared < most and origin[last - n_shared] == origin[next_last - n_shared]:
        n_shared += 1
    if n_shared == 0:
        return NOT_COVERED
    return last + 1 - n_shared


cdef inline bint covers(const Table* table, int32_t large_lane, int32_t small_lane) noexcept nogil:
    cdef const int32_t* large = table.origin + table.lane_start[large_lane]
    cdef const int32_t* small = table.origin + table.lane_start[small_lane]
    cdef int32_t n_large = marker_of(table, large_lane) - table.lane_start[large_lane]
    cdef int32_t n_small = marker_of(table, small_lane) - table.lane_start[small_lane]
    # With `|`, the three tests make one branch.
    if (n_large < n_small) | (large[0] > small[0]) | (large[n_large - 1] < small[n_small - 1]):
        return False
    cdef int32_t i = 0
    cdef int32_t n_found = 0
    while n_found < n_small and n_small - n_found <= n_large - i and large[i] <= small[n_found]:
        n_found += one_if(large[i] == small[n_found])
        i += 1
    return n_found == n_small


cdef inline void remove_lane(Table* table, int32_t lane) noexcept nogil:
    """Moves the lanes after this one down over it."""
    cdef int32_t start = table.lane_start[lane]
    cdef int32_t width = table.lane_start[lane + 1] - start
    cdef int32_t stop = table.lane_start[table.n_lanes] - width
    cdef int32_t* follow = table.bound[FOLLOW]
    cdef int32_t i
    expect(table.bound[UNTIL] == NULL and table.bound[BESIDE] == NULL, "the only bound here is FOLLOW")
    memmove(table.code + start, table.code + start + width, (stop - start) * sizeof(int32_t))
    memmove(table.origin + start, table.origin + start + width, (stop - start) * sizeof(int32_t))
    if follow != NULL:
        for i in range(start, stop):
            follow[i] = follow[i + width] - width
    for i in range(lane + 1, table.n_lanes):
        table.lane_start[i] = table.lane_start[i + 1] - width
        table.covered_from[i - 1] = NOT_COVERED
    table.n_lanes -= 1
