# Making a table by copying stretches of events, from the records or from a larger table.

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memmove

from farpam_core.runtime._control cimport OUT_OF_MEMORY, TOO_MANY_LANES, poll, give_up, take
from farpam_core.data._layout cimport window_of
from farpam_core.mining.depthfirst._outline cimport FOLLOW, N_BOUNDS, Occurrence, Outline, follow_of
from farpam_core.mining.depthfirst.bits cimport below
from farpam_core.runtime.intrinsics cimport popcount, prefetch
from farpam_core.mining.depthfirst.tables cimport Bench, Column, Hit, Table, lane_end


cdef enum:
    RIVAL_LANES = 16  # under nesting, a lane is compared with so many before it
    MOST_CHOICES = 2000  # and a record may gain so many lanes by branching


cdef inline int first_hits(Bench* bench, int32_t label, Column* column) except -1 nogil:
    """The stretches of the records in which a pattern may begin with this label.

    A greedy search takes the label at once. Any other leaves it in, since all its events matter.
    """
    cdef const Outline* outline = bench.outline
    cdef const Occurrence* first = outline.occurrences + outline.first_occurrence[label]
    cdef Py_ssize_t n_events = outline.first_occurrence[label + 1] - outline.first_occurrence[label], i
    cdef Py_ssize_t room = n_events, n = 0
    cdef int32_t event, record, follow, opening, end, least = 0, last_follow = 0
    cdef bint opens_early = outline.window_stop != NULL and outline.can_go_back, is_again
    for i in range(n_events if opens_early else 0):
        room += first[i].event - follow_of(outline, first[i].event)
    cdef Hit* hits = <Hit*>take(bench.stack, room * sizeof(Hit))
    for i in range(n_events):
        event, record = first[i].event, first[i].record
        follow = follow_of(outline, event) if outline.is_greedy else event
        is_again = i and first[i - 1].record == record
        if outline.window_stop == NULL:
            hits[n] = Hit(
                follow, outline.timeline.start[record + 1], event if outline.is_greedy else -1, record
            )
            n += not is_again or follow < least
            least = min(least, follow) if is_again else follow
            continue
        # A window may as well open when some event ends, within the interval of the pattern's first event.
        opening = min(follow, event)
        if is_again and follow >= last_follow:
            opening = max(opening, first[i - 1].event + 1)
        last_follow = follow
        for opening in range(opening, event + 1):
            end = outline.window_stop[opening]
            hits[n] = Hit(min(max(opening, follow), end), end, event if outline.is_greedy else -1, record)
            n += n == 0 or end != hits[n - 1].stop or not outline.timeline.is_even
    column.hits, column.n_hits = hits, n
    return 0


cdef inline int gather_first(Bench* bench, int32_t label, Table* table) except -1 nogil:
    """Like `gather`, from the records, for the patterns that begin with this label."""
    cdef Table records
    cdef Column column
    cdef int kind
    records.code = bench.outline.code
    records.origin = bench.outline.origin
    records.n_places = -1
    for kind in range(N_BOUNDS):
        records.bound[kind] = bench.outline.bound[kind]
    first_hits(bench, label, &column)
    return gather(bench, &records, &column, table)


cdef inline int gather(Bench* bench, const Table* source, const Column* column, Table* table) except -1 nogil:
    """Fills in a lane for each hit, of the events that have a column in `table`.

    A lane with one event is left out: it has been counted, and adds to nothing longer.
    """
    cdef const Outline* outline = bench.outline
    cdef const Hit* hits = column.hits
    cdef Py_ssize_t room = 1, longest = 0, i, kind
    for i in range(column.n_hits):
        room += hits[i].stop - hits[i].start + 1
        longest = max(longest, hits[i].stop - hits[i].start)
    if room >> 31:
        give_up(bench.stack.budget, OUT_OF_MEMORY)
    table.code = <int32_t*>take(bench.stack, room * sizeof(int32_t))
    if outline.compares_lanes:
        table.origin = <int32_t*>take(bench.stack, room * sizeof(int32_t))
        table.covered_from = <int32_t*>take(bench.stack, column.n_hits * sizeof(int32_t))
    for kind in range(N_BOUNDS):
        if source.bound[kind] != NULL:
            table.bound[kind] = <int32_t*>take(bench.stack, room * sizeof(int32_t))
    table.lane_start = <int32_t*>take(bench.stack, (column.n_hits + 1) * sizeof(int32_t))
    cdef int32_t* rank = <int32_t*>take(bench.stack, (longest + 1) * sizeof(int32_t))

    cdef int32_t record = -1, first_lane = 0, n, begin, end = lane_end(bench)
    table.lane_start[0] = 0
    mark_wanted(bench, table, True)
    for i in range(column.n_hits):
        if i + 6 < column.n_hits:
            prefetch(source.code + hits[i + 6].start)
        if i & 63 == 0:
            poll(bench.stack.budget)
        begin = table.lane_start[table.n_lanes]
        n = copy_lane(bench, source, &hits[i], table, begin, rank)
        if n - begin < 2:
            continue
        table.code[n] = end + 2
        if outline.compares_lanes:
            table.covered_from[table.n_lanes] = INT32_MAX
        table.n_lanes += 1
        table.lane_start[table.n_lanes] = n + 1
        table.longest = max(table.longest, n - begin)
        if hits[i].record != record:
            record, first_lane = hits[i].record, table.n_lanes - 1
            continue
        table.code[begin - 1] = end
        if outline.compares_lanes:
            drop_covered(bench, table, first_lane)
            if table.n_lanes - first_lane > MOST_CHOICES and outline.window_stop == NULL:
                give_up(bench.stack.budget, TOO_MANY_LANES)
    mark_wanted(bench, table, False)
    table.n_places = table.lane_start[table.n_lanes]
    table.n_words = (table.n_places + 63) >> 6
    return 0


cdef inline void mark_wanted(Bench* bench, const Table* table, bint is_wanted) noexcept nogil:
    cdef int32_t i, code
    for i in range(table.n_columns):
        code = 2 * table.columns[i].label
        bench.is_wanted[code] = bench.is_wanted[code + 1] = is_wanted


cdef inline int32_t copy_lane(
    const Bench* bench, const Table* source, const Hit* hit, Table* table, Py_ssize_t n, int32_t* rank
) noexcept nogil:
    """Writes the wanted events from place n on, and gives the place after them.

    No loop branches on an event: one that is not wanted is written too, and overwritten by the next.
    """
    cdef const Outline* outline = bench.outline
    cdef bint has_origins = outline.compares_lanes
    cdef bint must_filter = (
        source.n_places < 0 and outline.window_stop != NULL and not outline.timeline.is_even
    )
    if not outline.has_bounds:
        if has_origins:
            return copy_plainly(bench.is_wanted, source, hit, table, n, True, False)
        return copy_plainly(bench.is_wanted, source, hit, table, n, False, False)
    if outline.can_go_back and outline.furthest_back < 64 and not must_filter:
        if has_origins:
            return copy_plainly(bench.is_wanted, source, hit, table, n, True, True)
        return copy_plainly(bench.is_wanted, source, hit, table, n, False, True)

    cdef Py_ssize_t start = hit.start, stop = hit.stop, i, kind, bound
    cdef int64_t limit = 0  # among uneven intervals, some that end in a window begin after it
    if must_filter and start < stop:
        limit = outline.timeline.latest[start] + window_of(outline.rules, hit.record)
    for i in range(start, stop):
        table.code[n] = source.code[i]
        rank[i - start] = n
        if has_origins:
            table.origin[n] = source.origin[i]
        n += (
            bench.is_wanted[source.code[i]]
            & (i != hit.taken)
            & (not must_filter or outline.timeline.earliest[i] <= limit)
        )
    rank[stop - start] = n
    for kind in range(N_BOUNDS):
        if source.bound[kind] != NULL:
            for i in range(start, stop):
                bound = min(max(source.bound[kind][i], start), stop)
                table.bound[kind][rank[i - start]] = rank[bound - start]
            table.bound[kind][n] = n
    return n


cdef inline Py_ssize_t copy_plainly(
    const uint8_t* is_wanted,
    const Table* source,
    const Hit* hit,
    Table* table,
    Py_ssize_t n,
    bint has_origins,
    bint goes_back,
) noexcept nogil:
    """The usual cases, in one loop that is compiled for each: no bounds, or a FOLLOW a little way back."""
    cdef const int32_t* codes = source.code
    cdef const int32_t* origins = source.origin
    cdef const int32_t* follow = source.bound[FOLLOW]
    cdef int32_t* new_codes = table.code
    cdef int32_t* new_origins = table.origin
    cdef int32_t* new_follow = table.bound[FOLLOW]
    cdef Py_ssize_t i, taken = hit.taken, code
    cdef uint64_t keep, history = 0  # whether each of the last 64 events was kept
    for i in range(hit.start, hit.stop):
        code = codes[i]
        new_codes[n] = code
        keep = is_wanted[code]
        if has_origins:
            new_origins[n] = origins[i]
        if goes_back:
            keep &= i != taken
            new_follow[n] = n - popcount(history & below(i - follow[i]))
            history = 2 * history + keep
        n += keep
    if goes_back:
        new_follow[n] = n
    return n


cdef inline void drop_covered(const Bench* bench, Table* table, int32_t first_lane) noexcept nogil:
    """Drops the last lane if another of its record has all its events, or else those whose events it has."""
    cdef int32_t lane, last = table.n_lanes - 1
    first_lane = max(first_lane, last - (RIVAL_LANES if bench.outline.timeline.has_nesting else 1))
    for lane in range(last - 1, first_lane - 1, -1):
        if covers(table, lane, last):
            table.n_lanes = last
            table.code[table.lane_start[last] - 1] = lane_end(bench) + 2
            table.covered_from[last - 1] = INT32_MAX
            return
        if lane == last - 1:
            table.covered_from[lane] = shared_tail(table, lane)
        if (
            table.covered_from[lane] == table.lane_start[lane] and lane == last - 1
            or covers(table, last, lane)
        ):
            remove_lane(table, lane)
            last -= 1


cdef inline int32_t shared_tail(const Table* table, int32_t lane) noexcept nogil:
    """The first place from which on the lane's events are also in the next lane, side by side."""
    cdef const int32_t* origin = table.origin
    cdef Py_ssize_t start = table.lane_start[lane], next_start = table.lane_start[lane + 1]
    cdef Py_ssize_t mine = next_start - 2, theirs = table.lane_start[lane + 2] - 2
    while theirs >= next_start and origin[theirs] > origin[mine]:
        theirs -= 1
    cdef Py_ssize_t n = 0, most = min(mine - start, theirs - next_start) + 1
    while n < most and origin[mine - n] == origin[theirs - n]:
        n += 1
    return mine + 1 - n if n else INT32_MAX


cdef inline bint covers(const Table* table, int32_t large, int32_t small) noexcept nogil:
    cdef const int32_t* a = table.origin + table.lane_start[large]
    cdef const int32_t* b = table.origin + table.lane_start[small]
    cdef int32_t n_a = table.lane_start[large + 1] - table.lane_start[large] - 1, i = 0, j = 0
    cdef int32_t n_b = table.lane_start[small + 1] - table.lane_start[small] - 1
    if (n_a < n_b) | (a[0] > b[0]) | (a[n_a - 1] < b[n_b - 1]):
        return False
    while j < n_b and n_b - j <= n_a - i and a[i] <= b[j]:
        j += a[i] == b[j]
        i += 1
    return j == n_b


cdef inline void remove_lane(Table* table, int32_t lane) noexcept nogil:
    cdef int32_t start = table.lane_start[lane], width = table.lane_start[lane + 1] - start, i
    cdef int32_t stop = table.lane_start[table.n_lanes] - width
    memmove(table.code + start, table.code + start + width, (stop - start) * sizeof(int32_t))
    memmove(table.origin + start, table.origin + start + width, (stop - start) * sizeof(int32_t))
    cdef int32_t* follow = table.bound[FOLLOW]
    for i in range(start, stop if follow != NULL else start):
        follow[i] = follow[i + width] - width
    for i in range(lane + 1, table.n_lanes):
        table.lane_start[i] = table.lane_start[i + 1] - width
        table.covered_from[i - 1] = INT32_MAX
    table.n_lanes -= 1
