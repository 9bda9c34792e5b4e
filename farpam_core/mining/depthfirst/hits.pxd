# Counting while a pattern still has many frequent extensions, so that their columns would be mostly zeros.
#
# The work here follows the events that are really there. Each extension gets a list of *hits*: the lanes that
# it leaves, as stretches of the table. It is also where nested intervals branch: a lane may have several.

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t

from farpam_core.runtime._control cimport poll, take
from farpam_core.mining.depthfirst._outline cimport FOLLOW
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.runtime.intrinsics cimport prefetch
from farpam_core.mining.depthfirst.tables cimport Bench, Cursor, Hit, Table, Tally, lane_end


cdef inline int list_hits(Bench* bench, Table* table, const uint8_t* is_needed) except -1 nogil:
    """Lists the hits of the columns that are needed (NULL: all).

    A label's first event in a lane is the one to take. So is a later one that may go further back: it
    surrounds the others (FARPAM), and taking it keeps more events free.
    """
    cdef Tally* tallies = bench.tallies
    cdef const int32_t* code = table.code
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef Py_ssize_t i, lane, n_hits = 0
    for i in range(table.n_columns):
        tallies[2 * table.columns[i].label] = tallies[2 * table.columns[i].label + 1] = Tally(0, 0)
    for i in range(table.n_places):
        tallies[code[i]].count += 1
    for i in range(table.n_columns):
        table.columns[i].n_hits = (
            tallies[2 * table.columns[i].label].count + tallies[2 * table.columns[i].label + 1].count
        )
        if not bench.outline.timeline.has_nesting:
            table.columns[i].n_hits = min(table.columns[i].n_hits, table.n_lanes)
        n_hits += table.columns[i].n_hits + 1 if is_needed == NULL or is_needed[i] else 0

    # Each label has a cursor, which writes at every event and moves on at a hit. Unneeded ones stay put.
    cdef Hit* hits = <Hit*>take(bench.stack, (n_hits + 1) * sizeof(Hit))
    cdef Hit* unused = hits + n_hits
    cdef Cursor* cursors = bench.cursors
    cdef Cursor* cursor
    for i in range(table.n_columns):
        if is_needed == NULL or is_needed[i]:
            cursors[table.columns[i].label] = Cursor(hits, 1, 0)
            table.columns[i].hits = hits
            hits += table.columns[i].n_hits + 1
        else:
            cursors[table.columns[i].label] = Cursor(unused, 0, 0)
    cdef bint is_even = bench.outline.timeline.is_even
    cdef int32_t record = 0, start, stop, last_end = lane_end(bench) + 2, least, covered
    for lane in range(table.n_lanes):
        stop = table.lane_start[lane + 1] - 1
        covered = INT32_MAX if table.covered_from == NULL else table.covered_from[lane]
        for i in range(table.lane_start[lane], stop):
            cursor = &cursors[code[i] >> 1]
            start = i + 1 if follow == NULL else follow[i]
            if min(start, i) >= covered:  # the next lane can take this event, and is left with no less
                if is_even:
                    break
                continue
            cursor.at[0] = Hit(start, stop, i, record)
            least = cursor.least if cursor.least > table.lane_start[lane] else stop + 2
            cursor.at += cursor.step & (start + 1 < least)
            cursor.least = min(least, start + 1)
        record += code[stop] == last_end
    for i in range(table.n_columns):
        if is_needed == NULL or is_needed[i]:
            table.columns[i].n_hits = cursors[table.columns[i].label].at - table.columns[i].hits
    return 0


cdef inline bint has_nesting(Bench* bench, const Table* table) noexcept nogil:
    cdef Py_ssize_t i
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef Tally* tally
    if not bench.outline.timeline.has_nesting:
        return False
    for i in range(table.n_columns):
        bench.tallies[table.columns[i].label].count = 0
    bench.tallies[lane_end(bench) >> 1].count = bench.tallies[(lane_end(bench) >> 1) + 1].count = 0
    for i in range(table.n_places):
        tally = &bench.tallies[table.code[i] >> 1]
        if <uint32_t>follow[i] < tally.count:
            return True
        tally.count = follow[i]
    return False


cdef inline int count_hits(
    Bench* bench, const Table* table, const Extension* step, Extension* extensions, int32_t n, int32_t needed
) except -1 nogil:
    """Counts the extensions of `step`. It stops early, with counts too low, once none can reach `needed`."""
    cdef Tally* tallies = bench.tallies
    cdef const Hit* hits = step.column.hits
    cdef bint by_lasts = bench.outline.has_lasts  # each record is one lane, so counting last events will do
    cdef Py_ssize_t n_hits = step.column.n_hits, at = 0, stop, n_records = 0, i
    cdef Py_ssize_t best = 0
    for i in range(n):
        tallies[tally_of(extensions[i].symbol, by_lasts)] = Tally(0, 0)
    while at < n_hits and best + step.count - n_records + 1 >= needed:
        poll(bench.stack.budget)
        stop = min(at + max(n_hits // 12, n, 32), at + 4096, n_hits)
        for i in range(at, stop):
            if i + 6 < n_hits:
                prefetch(table.code + hits[i + 6].start)
            if by_lasts:
                count_codes(table.code, hits[i], tallies)
            else:
                count_labels(table.code, hits[i], tallies, lane_end(bench) >> 1)
            n_records += i == 0 or hits[i].record != hits[i - 1].record
        at = stop
        if step.count - n_records < needed:
            for i in range(n):
                best = max(best, <Py_ssize_t>tallies[tally_of(extensions[i].symbol, by_lasts)].count)
    for i in range(n):
        extensions[i].count = tallies[tally_of(extensions[i].symbol, by_lasts)].count
    return 0


cdef inline Py_ssize_t tally_of(int32_t label, bint by_lasts) noexcept nogil:
    return 2 * label + 1 if by_lasts else label


cdef inline void count_codes(const int32_t* code, Hit hit, Tally* tallies) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(hit.start, hit.stop):
        tallies[code[place]].count += 1
    tallies[code[hit.taken]].count -= hit.taken >= hit.start


cdef inline void count_labels(const int32_t* code, Hit hit, Tally* tallies, Py_ssize_t spare) noexcept nogil:
    """Each once in a record."""
    cdef Py_ssize_t place
    cdef uint32_t stamp = hit.record + 1
    cdef Tally* tally
    for place in range(hit.start, hit.stop):
        tally = &tallies[code[place] >> 1 if place != hit.taken else spare]
        tally.count += tally.stamp != stamp
        tally.stamp = stamp
