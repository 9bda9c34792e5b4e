# Counting while a pattern still has many frequent extensions, so that their columns would be mostly zeros.
#
# The work here follows the events that are really there. Each extension gets a list of *hits*: what it leaves
# of each lane of the table. It is also where nested intervals branch: a lane may give several hits.

from libc.stdint cimport int32_t, uint8_t, uint32_t

from farpam_core.mining.depthfirst._outline cimport FOLLOW, Tally, code_of, count_once, label_of
from farpam_core.mining.depthfirst.bits cimport below
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.label_sets cimport flip_label, where_in
from farpam_core.mining.depthfirst.scratch cimport (
    HitCursor, Scratch, lane_end_label, per_place, record_end_code, record_end_label
)
from farpam_core.mining.depthfirst.tables cimport (
    HITS_AHEAD, NOT_COVERED, Column, Hit, Table, marker_of, n_events_in
)
from farpam_core.runtime._control cimport poll, take_array
from farpam_core.runtime.intrinsics cimport expect, one_if, prefetch
from farpam_core.runtime.vectors cimport N_INTS, as_ints, count_in, counting_from, load_first, packed


cdef enum:
    # Hits are counted in about N_BATCHES batches, with a look after each at whether it is worth going on.
    N_BATCHES = 12
    SMALLEST_BATCH = 32
    LARGEST_BATCH = 4096


cdef inline int list_hits(
    Scratch* scratch, Table* table, const uint8_t* is_needed, int32_t fewest
) except -1 nogil:
    """Lists the hits of the columns that are needed, unless they leave fewer events than `fewest`.

    A label's first event in a lane is the one to take. So is a later one that may go further back: the
    earlier ones are nested in it, and taking it keeps more events free.
    """
    cdef Py_ssize_t n_needed = 0
    cdef const int32_t* places = needed_places(scratch, table, is_needed, &n_needed)
    place_cursors(scratch, table, is_needed, places, n_needed)
    cdef HitCursor* cursors = scratch.cursors
    cdef const int32_t* code = table.code
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef int32_t record_end = record_end_code(scratch)
    cdef int32_t record = 0
    cdef int32_t lane_start, place, start, stop, least, covered_from
    cdef HitCursor* cursor
    cdef Hit hit
    cdef bint is_hit
    cdef Py_ssize_t lane, i
    for lane in range(table.n_lanes):
        lane_start = table.lane_start[lane]
        stop = marker_of(table, lane)
        covered_from = NOT_COVERED if table.covered_from == NULL else table.covered_from[lane]
        while places[0] < stop:
            place = places[0]
            places += 1
            cursor = &cursors[label_of(code[place])]
            start = place + 1 if follow == NULL else follow[place]
            hit = Hit(start, stop, place, record)
            cursor.at[0] = hit
            # The hit is kept if it starts before all others of its label in the lane. If there are no others,
            # `stop + 2` is beyond any `start + 1`. From `covered_from` on, the next lane has one as good.
            least = cursor.least if cursor.least > lane_start else stop + 2
            is_hit = (start + 1 < least) & (min(start, place) < covered_from)
            cursor.at += one_if(is_hit & (n_events_in(hit) >= fewest))
            cursor.least = min(least, start + 1)
        record += one_if(code[stop] == record_end)

    cdef Column* column
    for i in range(table.n_columns):
        if is_needed[i]:
            column = &table.columns[i]
            expect(cursors[column.label].at - column.hits <= column.n_hits, "a label's hits fit their list")
            column.n_hits = cursors[column.label].at - column.hits
    return 0


cdef inline int32_t* needed_places(
    Scratch* scratch, const Table* table, const uint8_t* is_needed, Py_ssize_t* n_needed
) except NULL nogil:
    """The places of the needed columns, and after them one that is beyond all."""
    cdef int32_t* places = per_place(scratch, table.n_places)
    cdef int32_t n = 0
    cdef int32_t at = 0
    cdef uint32_t mask
    flip_needed(scratch, table, is_needed)
    while at < table.n_places:
        mask = where_in(scratch.wanted, load_first(table.code + at, table.n_places - at))
        mask &= below(min(table.n_places - at, N_INTS))
        as_ints(places + n)[0] = packed(counting_from(at), mask)
        n += count_in(mask)
        at += N_INTS
    flip_needed(scratch, table, is_needed)
    places[n] = NOT_COVERED
    n_needed[0] = n
    return places


cdef inline void flip_needed(Scratch* scratch, const Table* table, const uint8_t* is_needed) noexcept nogil:
    cdef int32_t i
    for i in range(table.n_columns):
        if is_needed[i]:
            flip_label(scratch.wanted, table.columns[i].label)


cdef inline int place_cursors(
    Scratch* scratch, Table* table, const uint8_t* is_needed, const int32_t* places, Py_ssize_t n_places
) except -1 nogil:
    """Gives each needed column room for its hits, and sets its `n_hits` to the most that there can be.

    A cursor writes at every event of its label, and moves on only at a hit. So each list has one to spare.
    """
    cdef Tally* tallies = scratch.tallies
    cdef Column* column
    cdef Py_ssize_t i
    for i in range(table.n_columns):
        tallies[table.columns[i].label].count = 0
    for i in range(n_places):
        tallies[label_of(table.code[places[i]])].count += 1
    for i in range(table.n_columns):
        column = &table.columns[i]
        if is_needed[i]:
            column.n_hits = tallies[column.label].count
            if not scratch.outline.timeline.has_nesting:
                column.n_hits = min(column.n_hits, table.n_lanes)
            column.hits = take_array[Hit](scratch.stack, column.n_hits + 1)
            scratch.cursors[column.label] = HitCursor(at=column.hits, least=0)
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
