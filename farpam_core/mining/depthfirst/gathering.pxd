# Making a table by copying a lane for each hit, from the records or from a larger table.

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t

from farpam_core.data._layout cimport first_at_least
from farpam_core.mining.depthfirst._outline cimport (
    BESIDE, FOLLOW, N_BOUNDS, UNTIL, Outline, has_bounds, label_of, opening_of
)
from farpam_core.mining.depthfirst.bits cimport below
from farpam_core.mining.depthfirst.covering cimport drop_covered
from farpam_core.mining.depthfirst.label_sets cimport LabelSet, flip_label, has_label, where_in
from farpam_core.mining.depthfirst.openings cimport list_first_hits, window_end
from farpam_core.mining.depthfirst.paths cimport compares_lanes
from farpam_core.mining.depthfirst.scratch cimport Scratch, lane_end_code, per_place, record_end_code
from farpam_core.mining.depthfirst.tables cimport EDGE_LANE, HITS_AHEAD, NOT_COVERED, Column, Hit, Table
from farpam_core.runtime._control cimport OUT_OF_MEMORY, TOO_MANY_LANES, give_up, poll, take_array
from farpam_core.runtime.intrinsics cimport WORD_BITS, expect, one_if, prefetch, words_for
from farpam_core.runtime.vectors cimport (
    N_INTS, Ints, as_ints, count_in, counting_from, load_first, ones_from, packed, where_equal
)


cdef enum:
    MOST_BRANCHED_LANES = 2000  # that one record may gain from nested intervals
    HITS_PER_POLL = 64
    HISTORY_SHIFT = 5
    HISTORY = 1 << HISTORY_SHIFT
    TOO_FAR = -1


cdef enum Copying:  # see `PathsTaken`
    PLAINLY
    WITH_OVERLAPS
    WITH_BOUNDS


cdef inline int gather_first(Scratch* scratch, int32_t label, Table* table) except -1 nogil:
    """Like `gather`, from the records, for the patterns that begin with this label."""
    cdef const Outline* outline = scratch.outline
    cdef Table records
    cdef int kind
    records.is_timeline = True
    records.code = outline.code
    records.origin = NULL
    for kind in range(N_BOUNDS):
        records.bound[kind] = outline.bound[kind]

    cdef Column column
    list_first_hits(scratch, label, &column)
    return gather(scratch, &records, &column, table)


cdef inline int gather(
    Scratch* scratch, const Table* source, const Column* column, Table* table
) except -1 nogil:
    """Fills in a lane for each hit of the source's column, with the events that have a column in `table`.

    A lane with one event is left out: it has been counted, and adds to nothing longer.
    """
    cdef const Hit* hits = column.hits
    cdef int32_t* new_places = allocate_lanes(scratch, source, column, table)
    cdef Copying copying = choose_copying(scratch, source)
    cdef bint is_comparing = compares_lanes(&scratch.outline.plan)
    cdef int32_t lane_end = lane_end_code(scratch)
    cdef int32_t record_end = record_end_code(scratch)
    cdef int32_t record = -1  # of the last lane; none yet
    cdef int32_t first_lane = 0  # of that record
    cdef int32_t start, stop
    cdef bint is_same_record
    cdef size_t i
    flip_wanted(scratch, table)
    for i in range(<size_t>column.n_hits):
        if i + HITS_AHEAD < <size_t>column.n_hits:
            prefetch_hit(source, &hits[i + HITS_AHEAD])
        if i % HITS_PER_POLL == 0:
            poll(scratch.stack.budget)
        start = table.lane_start[table.n_lanes]
        stop = copy_lane(scratch, source, &hits[i], table, start, copying, new_places)
        if stop - start < 2:
            continue

        table.code[stop] = record_end
        if is_comparing:
            table.covered_from[table.n_lanes] = NOT_COVERED
        table.n_lanes += 1
        table.lane_start[table.n_lanes] = stop + 1
        table.longest = max(table.longest, stop - start)
        if table.opening != NULL:
            set_opening(scratch.outline, &hits[i], table.opening, start, stop)
            if table.covered_from != NULL:
                table.covered_from[table.n_lanes - 1] = first_in_next_window(table, column, i, start, stop)
            continue

        is_same_record = hits[i].record == record
        record = hits[i].record
        first_lane = first_lane if is_same_record else table.n_lanes - 1
        if start > 0:  # the record may not have ended with the lane before, after all
            table.code[start - 1] = lane_end if is_same_record else record_end
            if is_comparing and table.origin[start] <= table.origin[start - 2]:  # the two overlap
                drop_covered(scratch, table, first_lane)
                if table.n_lanes - first_lane > MOST_BRANCHED_LANES and scratch.outline.window_stop == NULL:
                    give_up(scratch.stack.budget, TOO_MANY_LANES)
    flip_wanted(scratch, table)
    table.n_places = table.lane_start[table.n_lanes]
    table.n_words = words_for(table.n_places)
    return 0


cdef inline void set_opening(
    const Outline* outline, const Hit* hit, int32_t* openings, int32_t start, int32_t stop
) noexcept nogil:
    cdef int32_t opening = opening_of(outline.timeline, hit.start, hit.record)
    cdef int32_t place
    for place in range(start, stop + 1):
        openings[place] = opening


cdef inline int32_t first_in_next_window(
    const Table* table, const Column* column, Py_ssize_t hit, int32_t start, int32_t stop
) noexcept nogil:
    """`covered_from` of the lane at these places, which was copied from the timeline for this hit."""
    if hit + 1 == column.n_hits:
        return NOT_COVERED
    while start < stop and table.origin[start] < column.hits[hit + 1].start:
        start += 1
    return start


cdef inline int32_t* allocate_lanes(
    Scratch* scratch, const Table* source, const Column* column, Table* table
) except NULL nogil:
    """Gives the table room for every event of every hit. Returns the scratch for `copy_with_bounds`."""
    cdef Py_ssize_t room = 0
    cdef Py_ssize_t longest = 0
    cdef Py_ssize_t n_events, i
    for i in range(column.n_hits):
        n_events = column.hits[i].stop - column.hits[i].start
        expect(n_events >= 0, "a hit does not stop before it starts")
        room += n_events + 1  # with its marker
        longest = max(longest, n_events)
    if room >= INT32_MAX - WORD_BITS:
        give_up(scratch.stack.budget, OUT_OF_MEMORY)

    table.code = per_place(scratch, room)
    if compares_lanes(&scratch.outline.plan):
        table.origin = per_place(scratch, room)
        table.covered_from = take_array[int32_t](scratch.stack, column.n_hits)
    if scratch.outline.plan.counts_occurrences:
        table.origin = per_place(scratch, room)
        table.opening = per_place(scratch, room)
        if not scratch.outline.timeline.is_exact and not scratch.outline.plan.has_edge_lanes:
            table.covered_from = take_array[int32_t](scratch.stack, column.n_hits)
    cdef int kind
    for kind in range(N_BOUNDS):
        if source.bound[kind] != NULL:
            table.bound[kind] = per_place(scratch, room)
    table.lane_start = take_array[int32_t](scratch.stack, column.n_hits + 1)
    table.lane_start[0] = 0
    return take_array[int32_t](scratch.stack, longest + 1)


cdef inline void flip_wanted(Scratch* scratch, const Table* table) noexcept nogil:
    cdef int32_t i
    for i in range(table.n_columns):
        flip_label(scratch.wanted, table.columns[i].label)


cdef inline void prefetch_hit(const Table* source, const Hit* hit) noexcept nogil:
    cdef int32_t middle = (hit.start + hit.stop) >> 1
    prefetch(source.code + hit.start)
    prefetch(source.code + middle)
    prefetch(source.code + hit.stop)
    if source.bound[FOLLOW] != NULL:
        prefetch(source.bound[FOLLOW] + hit.start)
        prefetch(source.bound[FOLLOW] + hit.stop)
    if source.origin != NULL:
        prefetch(source.origin + hit.start)
        prefetch(source.origin + hit.stop)


cdef inline bint must_check_window(const Outline* outline, const Table* source) noexcept nogil:
    """Among uneven intervals, some events that end within a window begin after it, and must be left out."""
    return source.is_timeline and outline.window_stop != NULL and not outline.timeline.is_even


cdef inline Copying choose_copying(Scratch* scratch, const Table* source) noexcept nogil:
    if not has_bounds(scratch.outline):
        scratch.paths.copied_plainly = True
        return PLAINLY
    cdef bint has_more = source.bound[UNTIL] != NULL or source.bound[BESIDE] != NULL
    if scratch.outline.plan.can_go_back and not has_more and not must_check_window(scratch.outline, source):
        scratch.paths.copied_with_overlaps = True
        return WITH_OVERLAPS
    scratch.paths.copied_with_bounds = True
    return WITH_BOUNDS


cdef inline int32_t copy_lane(
    const Scratch* scratch,
    const Table* source,
    const Hit* hit,
    Table* table,
    Py_ssize_t place,
    Copying copying,
    int32_t* new_places,
) noexcept nogil:
    """Writes the wanted events of a hit from `place` on, and gives the place after them.

    No loop branches on an event: one that is not wanted is written too, and overwritten by the next.
    """
    cdef int32_t stop
    if copying == PLAINLY:
        if table.origin != NULL:
            return copy_events(scratch.wanted, source, hit, table, place, has_origins=True, goes_back=False)
        return copy_events(scratch.wanted, source, hit, table, place, has_origins=False, goes_back=False)
    if copying == WITH_OVERLAPS and hit.taken != EDGE_LANE:
        if table.origin != NULL:
            stop = copy_events(scratch.wanted, source, hit, table, place, has_origins=True, goes_back=True)
        else:
            stop = copy_events(scratch.wanted, source, hit, table, place, has_origins=False, goes_back=True)
        if stop != TOO_FAR:
            return stop
    return copy_with_bounds(scratch, source, hit, table, place, new_places)


cdef inline Py_ssize_t copy_events(
    LabelSet wanted,
    const Table* source,
    const Hit* hit,
    Table* table,
    Py_ssize_t place,
    bint has_origins,
    bint goes_back,
) noexcept nogil:
    """The usual cases, a vector at a time. It gives TOO_FAR if some FOLLOW is not near its event.

    The last two arguments are constants, so the compiler makes a loop for each case.
    """
    cdef const int32_t* codes = source.code
    cdef const int32_t* origins = source.origin
    cdef const int32_t* follow = source.bound[FOLLOW]
    cdef int32_t* new_codes = table.code
    cdef int32_t* new_origins = table.origin
    cdef int32_t* new_follow = table.bound[FOLLOW]
    cdef int32_t at = hit.start
    cdef int32_t stop = hit.stop
    cdef int32_t taken = hit.taken
    cdef uint32_t were_kept = 0  # a bit for each of the last HISTORY events, up to the end of this vector
    cdef uint32_t too_far = 0
    cdef uint32_t kept
    cdef int32_t next_place
    cdef Ints code, event, positions
    while at < stop:
        event = counting_from(at)
        code = load_first(codes + at, stop - at)
        kept = where_in(wanted, code) & below(min(stop - at, N_INTS))
        if goes_back:
            kept &= ~where_equal(event, taken)
        next_place = place + count_in(kept)
        as_ints(new_codes + place)[0] = packed(code, kept)
        if has_origins:
            if origins != NULL:
                event = as_ints(origins + at)[0]
            as_ints(new_origins + place)[0] = packed(event, kept)
        if goes_back:  # FOLLOW goes back over as many events as were kept from there on
            were_kept = (were_kept >> N_INTS) | (kept << (HISTORY - N_INTS))
            positions = as_ints(follow + at)[0] - (at + N_INTS - HISTORY)
            too_far |= kept & ~where_equal(positions >> <int>HISTORY_SHIFT, 0)
            as_ints(new_follow + place)[0] = packed(next_place - ones_from(were_kept, positions), kept)
        place = next_place
        at += N_INTS
    if goes_back:
        new_follow[place] = place  # the marker's
    return TOO_FAR if too_far else place


cdef inline Py_ssize_t copy_with_bounds(
    const Scratch* scratch,
    const Table* source,
    const Hit* hit,
    Table* table,
    Py_ssize_t place,
    int32_t* new_places,
) noexcept nogil:
    """The general case. It notes in `new_places` where each event goes, and moves the bounds to match."""
    cdef const Outline* outline = scratch.outline
    cdef Py_ssize_t start = hit.start
    cdef Py_ssize_t stop = hit.stop
    cdef bint has_origins = table.origin != NULL
    cdef bint checks_window = must_check_window(outline, source)
    cdef int64_t last_time = 0  # at which an event of the lane may begin
    if checks_window and start < stop:
        last_time = window_end(outline, start, hit.record)
        last_time -= one_if(outline.plan.has_edge_lanes and hit.taken != EDGE_LANE)

    cdef Py_ssize_t i, kind, bound
    cdef int n_kept  # 1 or 0
    for i in range(start, stop):
        table.code[place] = source.code[i]
        new_places[i - start] = place
        if has_origins:
            table.origin[place] = i if source.is_timeline else source.origin[i]
        n_kept = one_if(has_label(scratch.wanted, label_of(source.code[i]))) & one_if(i != hit.taken)
        if checks_window:
            n_kept &= one_if(outline.timeline.earliest[i] <= last_time)
        place += n_kept
    new_places[stop - start] = place

    for kind in range(N_BOUNDS):
        if source.bound[kind] != NULL:
            for i in range(start, stop):
                bound = min(max(source.bound[kind][i], start), stop)
                table.bound[kind][new_places[i - start]] = new_places[bound - start]
            table.bound[kind][place] = place  # the marker's
    if hit.taken == EDGE_LANE:
        keep_within_edges(outline, hit, table.bound[FOLLOW], new_places)
    return place


cdef inline void keep_within_edges(
    const Outline* outline, const Hit* hit, int32_t* follow, const int32_t* new_places
) noexcept nogil:
    """In an edge lane, no second step can be at the opening, and none after the window's end."""
    cdef const int64_t* latest = outline.timeline.latest
    cdef int32_t after_opening = first_at_least(latest, hit.start, hit.stop, latest[hit.start] + 1)
    cdef int32_t i, place, least
    for i in range(hit.start, hit.stop):
        place = new_places[i - hit.start]
        if new_places[i + 1 - hit.start] > place:  # it was kept
            least = after_opening
            if outline.timeline.earliest[i] == window_end(outline, hit.start, hit.record):
                least = hit.stop
            follow[place] = max(follow[place], new_places[least - hit.start])
