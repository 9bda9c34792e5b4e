# The events that a part of the search can still use, as one long string of places.
#
# A *lane* is a run of one record's events in time order, within which any occurrence counts: without a
# window, all that follows the pattern's first label; with one, a lane for each time at which it could open.
# A marker place ends each lane, and a record's last marker also ends the record. Lanes are packed end to end,
# so short ones share a word and none is too long. Each label has a column with a bit at each of its places.
# When occurrences are counted, each lane is marked as a record, so that counting records gives an upper
# bound.

from libc.stdint cimport int32_t, uint64_t

from farpam_core.mining.depthfirst._outline cimport N_BOUNDS
from farpam_core.runtime.intrinsics cimport one_if


cdef enum:
    NEAR = 8  # overlaps of up to so many places are handled a word at a time
    HITS_AHEAD = 16  # a hit's events are fetched so many hits before they are needed
    NOTHING_TAKEN = -1  # for `Hit.taken`, and before any place
    EDGE_LANE = -2  # for `Hit.taken` too; see `openings`
    NOT_COVERED = 0x7FFFFFFF  # for `Table.covered_from`, and after any place


cdef struct Hit:  # what is left of a lane once an event is taken
    int32_t start, stop  # the places that may follow
    int32_t taken  # the event's own place, which lies among them if it overlaps an earlier event
    int32_t record  # the same for the lanes of one record


cdef struct Column:  # where one label is; each way of saying so is filled in only if it is used
    int32_t label
    int32_t n_places, n_hits
    uint64_t* bits  # NULL for a rare label among many,
    int32_t* places  # which has this list instead
    Hit* hits  # on HITS, by lane


cdef struct Shifted:  # the events whose FOLLOW is not the next place
    uint64_t* back[NEAR]  # those for which it is 1, 2, ... places back, in the same word
    uint64_t* others  # those for which it is further back, or ahead


cdef struct Table:
    Py_ssize_t n_places, n_words
    Column* columns
    int32_t n_columns
    bint is_timeline  # it stands in for the records in `gather_first`, and has only codes and bounds
    int32_t* code  # per place, as in `Outline.code`; may be NULL if every column has bits
    int32_t* bound[N_BOUNDS]  # per place, as in `Outline.bound`

    # From `gathering`:
    int32_t n_lanes
    int32_t longest  # the most events in a lane
    int32_t* lane_start  # per lane, and one more
    int32_t* covered_from  # per lane, from which place on the next has all its events; if `compares_lanes`
    int32_t* origin  # per place, which event of the timeline it is; if `compares_lanes` or there are openings
    int32_t* opening  # per place, that of its lane (see `segments`); if `Plan.counts_occurrences`

    # With the columns' bits:
    uint64_t* inside  # the places that are events
    uint64_t* record_ends
    uint64_t* lasts  # the last event of each label in its record; if `Plan.counts_last_events`
    uint64_t* unshared  # the places before `covered_from`, if there is one; see `Lanes.unshared`
    uint64_t* tied  # the places at the same time as the next; if there is a BESIDE and no OVERLAP
    Shifted* shifted  # NULL if there is no FOLLOW, or if there is an UNTIL


ctypedef Column* ColumnPointer


cdef inline int32_t n_events_in(Hit hit) noexcept nogil:
    return hit.stop - hit.start - one_if(hit.taken >= hit.start)


cdef inline int32_t marker_of(const Table* table, Py_ssize_t lane) noexcept nogil:
    """The place of the marker that ends the lane."""
    return table.lane_start[lane + 1] - 1
