# The events that a part of the search can still use, as one long string of places.
#
# A *lane* is a stretch of one record's events in time order, within which any occurrence counts: without a
# window, all that follows the pattern's first label; with one, a lane for each time at which it could open.
# A marker place ends each lane, and a record's last marker also ends the record. Lanes are packed end to end,
# so short ones share a word and none is too long. Each label has a column with a bit at each of its places.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from farpam_core.runtime._control cimport Stack, take, take_zeroed
from farpam_core.mining.depthfirst._outline cimport FOLLOW, N_BOUNDS, UNTIL, Outline
from farpam_core.mining.depthfirst.bits cimport below


cdef enum:
    NEAR = 5  # overlaps of up to so many places are handled a word at a time
    DENSE_COLUMNS = 128  # with more labels than this, only those that fill a share of 1/256 get bits


cdef struct Hit:  # what is left of a lane once an event is taken
    int32_t start, stop  # the places that may follow,
    int32_t taken  # but for this one, which is among them if it overlaps an earlier event; or -1
    int32_t record  # the same for the lanes of one record


cdef struct Column:  # where one label is; each way is filled in only if it is used
    int32_t label
    int32_t n_places, n_hits
    uint64_t* bits  # NULL for a rare label among many,
    int32_t* places  # which has a list instead
    Hit* hits


cdef struct Shifted:  # the events of one word whose FOLLOW is not the next place
    uint64_t back[NEAR]  # those for which it is 1, 2, ... places back, in the same word
    uint64_t others


cdef struct Table:
    Py_ssize_t n_places, n_words
    Column* columns
    int32_t n_columns
    int32_t* code  # per place, as in `Outline.code`; may be NULL if every column has bits
    int32_t* bound[N_BOUNDS]  # per place, as in `Outline.bound`

    # From `gathering`:
    int32_t n_lanes, longest
    int32_t* lane_start  # per lane, and one more
    int32_t* covered_from  # per lane, from which place on the next lane has all its events too
    int32_t* origin  # per place, which event of the timeline it is; if `Outline.compares_lanes`

    # With the columns' bits:
    uint64_t* inside  # the places that are events
    uint64_t* record_ends
    uint64_t* lasts  # if `Outline.has_lasts`
    Shifted* shifted  # per word; NULL if there is no FOLLOW, or an UNTIL


cdef struct Tally:
    uint32_t count, stamp


cdef struct Cursor:  # where one label's next hit goes
    Hit* at
    int32_t step  # 0 if its hits are not wanted
    int32_t least  # the least start of its hits in the last lane that it was in, plus 1


cdef struct Bench:  # one thread's tools; arrays are per label or per code, the markers included
    const Outline* outline
    Stack* stack
    uint8_t* is_wanted  # all zero between uses
    uint64_t* word
    Tally* tallies
    Cursor* cursors
    Column** column_of  # in the newest table


cdef inline int open_bench(Bench* bench, const Outline* outline, Stack* stack) except -1 nogil:
    cdef size_t n = outline.timeline.n_labels + 2
    bench.outline, bench.stack = outline, stack
    bench.is_wanted = <uint8_t*>take_zeroed(stack, 2 * n)
    bench.word = <uint64_t*>take_zeroed(stack, n * 8)
    bench.tallies = <Tally*>take_zeroed(stack, 2 * n * sizeof(Tally))
    bench.cursors = <Cursor*>take(stack, n * sizeof(Cursor))
    bench.column_of = <Column**>take_zeroed(stack, n * sizeof(Column*))
    return 0


cdef inline int32_t lane_end(const Bench* bench) noexcept nogil:
    """The code of a marker; of one that ends a record too, 2 more."""
    return 2 * bench.outline.timeline.n_labels


cdef inline uint64_t* new_bits(Bench* bench, Py_ssize_t n_words) except NULL nogil:
    return <uint64_t*>take(bench.stack, n_words * 8)


cdef inline Table* new_table(Bench* bench, const int32_t* labels, int32_t n_labels) except NULL nogil:
    cdef Table* table = <Table*>take_zeroed(bench.stack, sizeof(Table))
    cdef int32_t i
    table.columns = <Column*>take(bench.stack, n_labels * sizeof(Column))
    table.n_columns = n_labels
    for i in range(n_labels):
        table.columns[i] = Column(labels[i], 0, 0, NULL, NULL, NULL)
        bench.column_of[labels[i]] = &table.columns[i]
    return table


cdef inline int fill_columns(Bench* bench, Table* table) except -1 nogil:
    """Makes the columns and marker masks from the codes."""
    cdef Py_ssize_t n_places = table.n_places, n_words = table.n_words, word, i, n_dense = 0
    cdef const int32_t* code = table.code
    cdef Column** dense = <Column**>take(bench.stack, table.n_columns * sizeof(Column*))
    if table.n_columns > DENSE_COLUMNS:
        list_rare_places(bench, table, n_places)
    for i in range(table.n_columns):
        if table.columns[i].places == NULL:
            table.columns[i].bits = new_bits(bench, n_words)
            bench.word[table.columns[i].label] = 0
            dense[n_dense] = &table.columns[i]
            n_dense += 1
    table.inside = new_bits(bench, n_words)
    table.record_ends = new_bits(bench, n_words)
    table.lasts = new_bits(bench, n_words)

    cdef uint64_t* bits_of = bench.word
    cdef uint64_t* markers = bits_of + bench.outline.timeline.n_labels
    cdef uint64_t lasts, bit
    for word in range(n_words):
        markers[0] = markers[1] = lasts = 0
        bit = 1
        for i in range(word << 6, min((word + 1) << 6, n_places)):
            bits_of[code[i] >> 1] |= bit
            lasts |= bit & -<uint64_t>(code[i] & 1)
            bit <<= 1
        table.inside[word] = (bit - 1) & ~(markers[0] | markers[1])
        table.record_ends[word] = markers[1]
        table.lasts[word] = lasts
        for i in range(n_dense):
            dense[i].bits[word] = bits_of[dense[i].label]
            bits_of[dense[i].label] = 0
    return 0


cdef inline int list_rare_places(Bench* bench, Table* table, Py_ssize_t n_places) except -1 nogil:
    cdef Tally* tallies = bench.tallies
    cdef const int32_t* code = table.code
    cdef Py_ssize_t i, n_listed = 0, n_labels = bench.outline.timeline.n_labels
    cdef Column* column
    for i in range(table.n_columns):
        tallies[table.columns[i].label].count = 0
    for i in range(n_places):
        tallies[code[i] >> 1].count += 1
    for i in range(table.n_columns):
        column = &table.columns[i]
        column.n_places = tallies[column.label].count
        if 256 * <int64_t>column.n_places < n_places:
            n_listed += column.n_places

    # Each label's tally becomes where its next place goes. Those with bits all write to one spare slot.
    cdef int32_t* places = <int32_t*>take(bench.stack, (n_listed + 1) * sizeof(int32_t))
    cdef uint32_t at = 1
    tallies[n_labels].count = tallies[n_labels + 1].count = 0
    for i in range(table.n_columns):
        column = &table.columns[i]
        tallies[column.label].count = 0
        if 256 * <int64_t>column.n_places < n_places:
            column.places, tallies[column.label].count = places + at, at
            at += column.n_places
    for i in range(n_places):
        at = tallies[code[i] >> 1].count
        places[at] = i
        tallies[code[i] >> 1].count = at + (at != 0)
    return 0


cdef inline int find_shifted(Bench* bench, Table* table) except -1 nogil:
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef Py_ssize_t word, i, back
    cdef uint64_t by_distance[NEAR + 3]  # from 1 ahead to NEAR back, and then all others
    cdef Shifted* shifted
    if follow == NULL or table.bound[UNTIL] != NULL:
        return 0
    table.shifted = <Shifted*>take(bench.stack, table.n_words * sizeof(Shifted))
    for word in range(table.n_words):
        for i in range(NEAR + 3):
            by_distance[i] = 0
        for i in range(word << 6, min((word + 1) << 6, table.n_places)):
            by_distance[min(<uint32_t>(i + 1 - follow[i]), <uint32_t>NEAR + 2)] |= 1ULL << (i & 63)
        shifted = &table.shifted[word]
        shifted.others = by_distance[NEAR + 2]
        for back in range(1, NEAR + 1):
            shifted.others |= by_distance[back + 1] & below(back)  # these reach into the word before
            shifted.back[back - 1] = by_distance[back + 1] & ~below(back)
    return 0
