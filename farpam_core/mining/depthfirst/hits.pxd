# Counting while a pattern still has many frequent extensions, so that their columns would be mostly zeros.
#
# The work here follows the events that are really there. Each extension gets a list of *hits*: what it leaves
# of each lane of the table. It is also where nested intervals branch: a lane may give several hits.

from libc.stdint cimport int32_t, uint8_t, uint32_t

from farpam_core.mining.depthfirst._outline cimport FOLLOW, Tally, code_of, count_once, label_of
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.scratch cimport (
    HitCursor, Scratch, count_places, lane_end_label, record_end_code, record_end_label
)
from farpam_core.mining.depthfirst.tables cimport HITS_AHEAD, NOT_COVERED, Column, Hit, Table, marker_of
from farpam_core.runtime._control cimport poll, take_array
from farpam_core.runtime.intrinsics cimport expect, one_if, prefetch


cdef enum:
    # Hits are counted in about N_BATCHES batches, with a look after each at whether it is worth going on.
    N_BATCHES = 12
    SMALLEST_BATCH = 32
    LARGEST_BATCH = 4096


cdef inline int list_hits(Scratch* scratch, Table* table, const uint8_t* is_needed) except -1 nogil:
    """Lists the hits of the columns that are needed.

    A label's first event in a lane is the one to take. So is a later one that may go further back: the
    earlier ones are nested in it, and taking it keeps more events free.
    """
    place_cursors(scratch, table, is_needed)
    cdef HitCursor* cursors = scratch.cursors
    cdef const int32_t* code = table.code
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef bint is_even = scratch.outline.timeline.is_even
    cdef int32_t record_end = record_end_code(scratch)
    cdef int32_t record = 0
    cdef int32_t lane_start, start, stop, least, covered_from
    cdef HitCursor* cursor
    cdef Py_ssize_t lane, i
    for lane in range(table.n_lanes):
        lane_start = table.lane_start[lane]
        stop = marker_of(table, lane)
        covered_from = NOT_COVERED if table.covered_from == NULL else table.covered_from[lane]
        for i in range(lane_start, stop):
            cursor = &cursors[label_of(code[i])]
            start = i + 1 if follow == NULL else follow[i]
            if min(start, i) >= covered_from:  # the next lane can take this event, and is left with no less
                if is_even:  # the same then holds for the rest of the lane
                    break
                continue
            cursor.at[0] = Hit(start, stop, i, record)
            # The hit is kept if it starts before all others of its label in the lane. If there are no others,
            # `stop + 2` is beyond any `start + 1`.
            least = cursor.least if cursor.least > lane_start else stop + 2
            cursor.at += cursor.stride & one_if(start + 1 < least)
            cursor.least = min(least, start + 1)
        record += one_if(code[stop] == record_end)

    cdef Column* column
    for i in range(table.n_columns):
        if is_needed[i]:
            column = &table.columns[i]
            expect(cursors[column.label].at - column.hits <= column.n_hits, "a label's hits fit their list")
            column.n_hits = cursors[column.label].at - column.hits
    return 0


cdef inline int place_cursors(Scratch* scratch, Table* table, const uint8_t* is_needed) except -1 nogil:
    """Gives each needed column room for its hits, and sets its `n_hits` to the most that there can be.

    A cursor writes at every event of its label, and moves on only at a hit. So each list has one entry to
    spare, and the cursors of the other columns all stay on one more.
    """
    cdef Py_ssize_t n_entries = 0
    cdef Column* column
    cdef Py_ssize_t i
    count_places(scratch, table)
    for i in range(table.n_columns):
        column = &table.columns[i]
        column.n_hits = column.n_places
        if not scratch.outline.timeline.has_nesting:
            column.n_hits = min(column.n_hits, table.n_lanes)
        if is_needed[i]:
            n_entries += column.n_hits + 1

    cdef Hit* hits = take_array[Hit](scratch.stack, n_entries + 1)
    cdef Hit* unused = hits + n_entries
    for i in range(table.n_columns):
        column = &table.columns[i]
        if is_needed[i]:
            scratch.cursors[column.label] = HitCursor(at=hits, stride=1, least=0)
            column.hits = hits
            hits += column.n_hits + 1
        else:
            scratch.cursors[column.label] = HitCursor(at=unused, stride=0, least=0)
    return 0


cdef inline bint has_nesting(Scratch* scratch, const Table* table) noexcept nogil:
    """Whether some event of the table may go further back than an earlier one with its label."""
    if not scratch.outline.timeline.has_nesting:
        return False
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef int32_t* last_follow = scratch.last_follow
    cdef int32_t label
    cdef Py_ssize_t i
    for i in range(table.n_columns):
        last_follow[table.columns[i].label] = 0
    last_follow[lane_end_label(scratch)] = 0
    last_follow[record_end_label(scratch)] = 0
    for i in range(table.n_places):
        label = label_of(table.code[i])
        if follow[i] < last_follow[label]:
            return True
        last_follow[label] = follow[i]
    return False


cdef inline int count_hits(
    Scratch* scratch,
    const Table* table,
    const Extension* step,
    Extension* extensions,
    int32_t n,
    int32_t needed,
) except -1 nogil:
    """Counts the extensions of `step`. It stops early, with counts too low, once none can reach `needed`."""
    cdef const Hit* hits = step.column.hits
    cdef Py_ssize_t n_hits = step.column.n_hits
    cdef bint by_lasts = scratch.outline.plan.counts_last_events
    cdef Py_ssize_t i
    expect(hits != NULL, "the hits of a column are listed before they are counted")
    if by_lasts:
        scratch.paths.counted_hits_by_last_events = True
        for i in range(n):
            scratch.code_counts[code_of(extensions[i].symbol, is_last=True)] = 0
    else:
        scratch.paths.counted_hits_by_records = True
        for i in range(n):
            scratch.tallies[extensions[i].symbol] = Tally(count=0, stamp=0)

    cdef Py_ssize_t batch_size = max(n_hits // N_BATCHES, n, <Py_ssize_t>SMALLEST_BATCH)
    batch_size = min(batch_size, <Py_ssize_t>LARGEST_BATCH)
    cdef Py_ssize_t n_left = step.count  # the records that have not been begun; one more may be unfinished
    cdef Py_ssize_t best = 0  # the highest count so far; it is only looked for once it can matter
    cdef Py_ssize_t start = 0
    cdef Py_ssize_t stop
    while start < n_hits and best + n_left + 1 >= needed:
        poll(scratch.stack.budget)
        stop = min(start + batch_size, n_hits)
        for i in range(start, stop):
            if i + HITS_AHEAD < n_hits:
                prefetch(table.code + hits[i + HITS_AHEAD].start)
            if by_lasts:
                tally_codes(table.code, hits[i], scratch.code_counts)
            else:
                tally_labels(table.code, hits[i], scratch.tallies, lane_end_label(scratch))
            n_left -= one_if(i == 0 or hits[i].record != hits[i - 1].record)
        start = stop
        if n_left < needed:
            for i in range(n):
                best = max(best, count_so_far(scratch, extensions[i].symbol, by_lasts))
    for i in range(n):
        extensions[i].count = count_so_far(scratch, extensions[i].symbol, by_lasts)
    return 0


cdef inline Py_ssize_t count_so_far(const Scratch* scratch, int32_t label, bint by_lasts) noexcept nogil:
    if by_lasts:
        return scratch.code_counts[code_of(label, is_last=True)]
    return scratch.tallies[label].count


cdef inline void tally_codes(const int32_t* code, Hit hit, uint32_t* code_counts) noexcept nogil:
    """Counts the hit's events, except for the one that was taken."""
    cdef Py_ssize_t place
    for place in range(hit.start, hit.stop):
        code_counts[code[place]] += 1
    code_counts[code[hit.taken]] -= one_if(hit.taken >= hit.start)


cdef inline void tally_labels(
    const int32_t* code, Hit hit, Tally* tallies, Py_ssize_t spare_label
) noexcept nogil:
    """Counts each label once in a record. The event that was taken is counted as `spare_label`."""
    cdef uint32_t stamp = hit.record + 1
    cdef Py_ssize_t place, label
    for place in range(hit.start, hit.stop):
        label = label_of(code[place]) if place != hit.taken else spare_label
        count_once(&tallies[label], stamp)
