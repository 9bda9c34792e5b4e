from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from farpam_core.data._layout cimport Layout, Rules, Timeline
from farpam_core.mining.depthfirst.bits cimport has_bit


cdef enum:  # the three bounds on what may follow an event
    FOLLOW = 0  # the first event that may be the next step
    UNTIL = 1  # the first that is beyond max_gap
    BESIDE = 2  # the first that is at a later time, under ties=together
    N_BOUNDS = 3


cdef struct Occurrence:
    int32_t event, record


cdef struct Outline:
    const Rules* rules
    const Timeline* timeline
    bint fits_lanes  # whether the bounds say exactly what may follow what; if not, they are still bounds
    bint is_greedy  # the first free event of a label is the best to take
    bint has_bounds  # some `bound` is not NULL
    bint compares_lanes  # a record may have several lanes, and one with all the events of another is as good
    bint counts_pairs  # the graph's counts are those of the patterns of length 2
    bint has_lasts  # a record has a label free exactly if its last event of that label is free
    int32_t* bound[N_BOUNDS]  # per event; NULL where it would be the next event, or the record's end
    bint can_go_back  # an event may be followed by one before it
    uint32_t furthest_back  # the most events from a FOLLOW to its own; huge if some point ahead
    int32_t* origin  # per event, its own number; if `compares_lanes`
    int32_t* window_stop  # per event, the first beyond a window that opens at its end; NULL without a window
    int32_t* code  # per event, twice its label, plus 1 for a label's last event in its record
    int32_t* count  # per label, the records that have it
    int32_t* first_occurrence  # per label, and one more
    Occurrence* occurrences  # by label and event

    # The association graph: the labels that may be frequent after each label, rising.
    int32_t** successors
    int32_t** pair_counts  # beside each; an upper bound unless `counts_pairs`
    int32_t* n_successors
    uint64_t* edges  # the same as rows of bits; NULL if there are too many labels
    Py_ssize_t edge_words
    int64_t n_edges


cdef int draw_outline(Outline* outline, Layout layout, bint may_branch) except -1
cdef int draw_graph(Outline* outline, Layout layout, int32_t min_count, bint lists_all) except -1


cdef inline int32_t follow_of(const Outline* outline, int32_t event) noexcept nogil:
    return event + 1 if outline.bound[FOLLOW] == NULL else outline.bound[FOLLOW][event]


cdef inline bint may_follow(const Outline* outline, int32_t label, int32_t other) noexcept nogil:
    return outline.edges == NULL or has_bit(outline.edges + label * outline.edge_words, other)
