# Making a table by copying a lane for each hit, from the records or from a larger table.

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t

from farpam_core.data._layout cimport window_of
from farpam_core.mining.depthfirst._outline cimport (
    FOLLOW, N_BOUNDS, LabelOccurrence, Outline, code_of, follow_of, has_bounds
)
from farpam_core.mining.depthfirst.bits cimport below
from farpam_core.mining.depthfirst.covering cimport drop_covered
from farpam_core.mining.depthfirst.paths cimport compares_lanes, is_greedy
from farpam_core.mining.depthfirst.scratch cimport Scratch, lane_end_code, record_end_code
from farpam_core.mining.depthfirst.tables cimport HITS_AHEAD, NOT_COVERED, NOTHING_TAKEN, Column, Hit, Table
from farpam_core.runtime._control cimport OUT_OF_MEMORY, TOO_MANY_LANES, give_up, poll, take_array
from farpam_core.runtime.intrinsics cimport expect, one_if, popcount, prefetch, words_for


cdef enum:
    MOST_BRANCHED_LANES = 2000  # that one record may gain from nested intervals
    HITS_PER_POLL = 64
    # The windows of one label may hold so many events in all, or so many times all the events if that is more.
    MOST_IN_WINDOWS = 1_000_000
    MOST_COPIES = 2


cdef enum Copying:  # see `PathsTaken`
    PLAINLY
    WITH_OVERLAPS
    WITH_BOUNDS


cdef inline bint windows_overlap_much(const Outline* outline, int32_t label) noexcept nogil:
    """Whether a lane for each window that this label opens would take far more memory than the records do."""
    if outline.window_stop == NULL:
        return False
    cdef int64_t n_places = 0
    cdef int32_t i, event, first_opening
    for i in range(outline.first_occurrence[label], outline.first_occurrence[label + 1]):
        event = outline.occurrences[i].event
        first_opening = min(follow_of(outline, event), event)
        n_places += <int64_t>(event + 1 - first_opening) * (outline.window_stop[event] - event)
    return n_places > max(<int64_t>MOST_IN_WINDOWS, MOST_COPIES * outline.timeline.n_events)


cdef inline int gather_first(Scratch* scratch, int32_t label, Table* table) except -1 nogil:
    """Like `gather`, from the records, for the patterns that begin with this label."""
    cdef const Outline* outline = scratch.outline
    cdef Table records
    cdef int kind
    records.is_timeline = True
    records.code = outline.code
    records.origin = outline.origin
    for kind in range(N_BOUNDS):
        records.bound[kind] = outline.bound[kind]

    cdef const LabelOccurrence* occurrences = outline.occurrences + outline.first_occurrence[label]
    cdef Py_ssize_t n = outline.first_occurrence[label + 1] - outline.first_occurrence[label]
    cdef Column column
    if outline.window_stop == NULL:
        list_first_hits(scratch, occurrences, n, &column)
    else:
        list_first_windows(scratch, occurrences, n, &column)
    return gather(scratch, &records, &column, table)


cdef inline Hit first_hit(const Outline* outline, LabelOccurrence occurrence) noexcept nogil:
    """The rest of the record, for a pattern that begins with this event.

    A greedy search takes the event at once. Any other leaves it in, since all events of its label matter.
    """
    cdef int32_t stop = outline.timeline.start[occurrence.record + 1]
    if is_greedy(&outline.plan):
        return Hit(follow_of(outline, occurrence.event), stop, occurrence.event, occurrence.record)
    return Hit(occurrence.event, stop, NOTHING_TAKEN, occurrence.record)


cdef inline int list_first_hits(
    Scratch* scratch, const LabelOccurrence* occurrences, Py_ssize_t n_occurrences, Column* column
) except -1 nogil:
    """Without a window: a hit for each record's first occurrence, and for any that reaches further back."""
    cdef Hit* hits = take_array[Hit](scratch.stack, n_occurrences)
    cdef int32_t least_start = 0  # in the current record
    cdef Py_ssize_t n = 0
    cdef Py_ssize_t i
    cdef bint is_same_record
    cdef Hit hit
    for i in range(n_occurrences):
        hit = first_hit(scratch.outline, occurrences[i])
        is_same_record = i > 0 and occurrences[i - 1].record == hit.record
        hits[n] = hit
        n += one_if(not is_same_record or hit.start < least_start)
        least_start = min(least_start, hit.start) if is_same_record else hit.start
    column.hits = hits
    column.n_hits = n
    return 0


cdef inline int list_first_windows(
    Scratch* scratch, const LabelOccurrence* occurrences, Py_ssize_t n_occurrences, Column* column
) except -1 nogil:
    """With a window: a hit for each time at which it could open.

    It may as well open when some event ends, within the interval of the pattern's first event.
    """
    cdef const Outline* outline = scratch.outline
    cdef Py_ssize_t room = n_occurrences
    cdef Py_ssize_t i
    if outline.plan.can_go_back:  # a window may also open at each event that the occurrence goes back over
        for i in range(n_occurrences):
            room += occurrences[i].event - follow_of(outline, occurrences[i].event)
    cdef Hit* hits = take_array[Hit](scratch.stack, room)

    cdef int32_t previous_start = 0
    cdef int32_t event, first_opening, opening, stop
    cdef Py_ssize_t n = 0
    cdef Hit hit
    for i in range(n_occurrences):
        event = occurrences[i].event
        hit = first_hit(outline, occurrences[i])
        first_opening = min(hit.start, event)
        if i > 0 and occurrences[i - 1].record == hit.record and hit.start >= previous_start:
            first_opening = max(first_opening, occurrences[i - 1].event + 1)  # the earlier ones are listed
        previous_start = hit.start
        for opening in range(first_opening, event + 1):
            stop = outline.window_stop[opening]
            expect(n < room, "there is room for every opening of a window")
            hits[n] = Hit(min(max(opening, hit.start), stop), stop, hit.taken, hit.record)
            # Among even intervals, a window that ends where the one before it does has nothing new.
            n += one_if(n == 0 or stop != hits[n - 1].stop or not outline.timeline.is_even)
    column.hits = hits
    column.n_hits = n
    return 0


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
    cdef size_t i
    mark_wanted(scratch, table, is_wanted=True)
    for i in range(<size_t>column.n_hits):
        if i + HITS_AHEAD < <size_t>column.n_hits:
            prefetch(source.code + hits[i + HITS_AHEAD].start)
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
        if hits[i].record != record:
            record = hits[i].record
            first_lane = table.n_lanes - 1
            continue

        table.code[start - 1] = lane_end  # the record did not end with the lane before, after all
        if is_comparing:
            drop_covered(scratch, table, first_lane)
            if table.n_lanes - first_lane > MOST_BRANCHED_LANES and scratch.outline.window_stop == NULL:
                give_up(scratch.stack.budget, TOO_MANY_LANES)
    mark_wanted(scratch, table, is_wanted=False)
    table.n_places = table.lane_start[table.n_lanes]
    table.n_words = words_for(table.n_places)
    return 0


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
    if room >= INT32_MAX:
        give_up(scratch.stack.budget, OUT_OF_MEMORY)

    table.code = take_array[int32_t](scratch.stack, room)
    if compares_lanes(&scratch.outline.plan):
        table.origin = take_array[int32_t](scratch.stack, room)
        table.covered_from = take_array[int32_t](scratch.stack, column.n_hits)
    cdef int kind
    for kind in range(N_BOUNDS):
        if source.bound[kind] != NULL:
            table.bound[kind] = take_array[int32_t](scratch.stack, room)
    table.lane_start = take_array[int32_t](scratch.stack, column.n_hits + 1)
    table.lane_start[0] = 0
    return take_array[int32_t](scratch.stack, longest + 1)


cdef inline void mark_wanted(Scratch* scratch, const Table* table, bint is_wanted) noexcept nogil:
    cdef uint8_t* flags = scratch.is_wanted
    cdef int32_t i, label
    for i in range(table.n_columns):
        label = table.columns[i].label
        flags[code_of(label, is_last=False)] = is_wanted
        flags[code_of(label, is_last=True)] = is_wanted


cdef inline bint must_check_window(const Outline* outline, const Table* source) noexcept nogil:
    """Among uneven intervals, some events that end within a window begin after it, and must be left out."""
    return source.is_timeline and outline.window_stop != NULL and not outline.timeline.is_even


cdef inline Copying choose_copying(Scratch* scratch, const Table* source) noexcept nogil:
    if not has_bounds(scratch.outline):
        scratch.paths.copied_plainly = True
        return PLAINLY
    if scratch.outline.goes_back_within_word and not must_check_window(scratch.outline, source):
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
    cdef const uint8_t* is_wanted = scratch.is_wanted
    if copying == PLAINLY:
        if table.origin != NULL:
            return copy_events(is_wanted, source, hit, table, place, has_origins=True, goes_back=False)
        return copy_events(is_wanted, source, hit, table, place, has_origins=False, goes_back=False)
    if copying == WITH_OVERLAPS:
        if table.origin != NULL:
            return copy_events(is_wanted, source, hit, table, place, has_origins=True, goes_back=True)
        return copy_events(is_wanted, source, hit, table, place, has_origins=False, goes_back=True)
    return copy_with_bounds(scratch, source, hit, table, place, new_places)


cdef inline Py_ssize_t copy_events(
    const uint8_t* is_wanted,
    const Table* source,
    const Hit* hit,
    Table* table,
    Py_ssize_t place,
    bint has_origins,
    bint goes_back,
) noexcept nogil:
    """The usual cases. The last two arguments are constants, so the compiler makes a loop for each case."""
    cdef const int32_t* codes = source.code
    cdef const int32_t* origins = source.origin
    cdef const int32_t* follow = source.bound[FOLLOW]
    cdef int32_t* new_codes = table.code
    cdef int32_t* new_origins = table.origin
    cdef int32_t* new_follow = table.bound[FOLLOW]
    cdef Py_ssize_t taken = hit.taken
    cdef Py_ssize_t i, code
    cdef uint64_t n_kept  # 1 or 0
    cdef uint64_t were_kept = 0  # a bit for each of the last 64 events, the latest lowest
    for i in range(hit.start, hit.stop):
        code = codes[i]
        new_codes[place] = code
        n_kept = is_wanted[code]
        if has_origins:
            new_origins[place] = origins[i]
        if goes_back:
            n_kept &= one_if(i != taken)
            # FOLLOW goes back over as many of the last `i - follow[i]` events as were kept.
            new_follow[place] = place - popcount(were_kept & below(i - follow[i]))
            were_kept = 2 * were_kept + n_kept
        place += n_kept
    if goes_back:
        new_follow[place] = place  # the marker's
    return place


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
    cdef int64_t window_end = 0
    if checks_window and start < stop:
        window_end = outline.timeline.latest[start] + window_of(outline.constraints, hit.record)

    cdef Py_ssize_t i, kind, bound
    cdef int n_kept  # 1 or 0
    for i in range(start, stop):
        table.code[place] = source.code[i]
        new_places[i - start] = place
        if has_origins:
            table.origin[place] = source.origin[i]
        n_kept = scratch.is_wanted[source.code[i]] & one_if(i != hit.taken)
        if checks_window:
            n_kept &= one_if(outline.timeline.earliest[i] <= window_end)
        place += n_kept
    new_places[stop - start] = place

    for kind in range(N_BOUNDS):
        if source.bound[kind] != NULL:
            for i in range(start, stop):
                bound = min(max(source.bound[kind][i], start), stop)
                table.bound[kind][new_places[i - start]] = new_places[bound - start]
            table.bound[kind][place] = place  # the marker's
    return place
