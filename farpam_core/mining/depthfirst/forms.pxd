# Takes a pattern's state from its parent's, in whichever form is quickest for it.

from libc.stdint cimport int32_t, uint8_t

from farpam_core.runtime._control cimport take
from farpam_core.data._layout cimport JOINED, has_max_gap
from farpam_core.mining.depthfirst.candidates cimport keep_paired
from farpam_core.mining.depthfirst.counting cimport count_lanes
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.frames cimport BITS, FRONTIERS, HITS, Frame, Worker
from farpam_core.mining.depthfirst.frontiers cimport count_frontiers, extend_frontiers, first_frontiers
from farpam_core.mining.depthfirst.gathering cimport gather, gather_first
from farpam_core.mining.depthfirst.hits cimport count_hits, has_nesting, list_hits
from farpam_core.mining.depthfirst.lanes cimport Lanes, extend_lanes
from farpam_core.mining.depthfirst.masks cimport MOST_IN_MASK, count_pairs_by_masks
from farpam_core.mining.depthfirst.pairs cimport count_pairs, pairs_are_cheaper
from farpam_core.mining.depthfirst.ranking cimport least_count
from farpam_core.mining.depthfirst.shrinking cimport shrink_lanes
from farpam_core.mining.depthfirst.tables cimport Bench, Column, Table, fill_columns, find_shifted, new_table


cdef enum:
    # The work on bits grows with the square of the number of extensions; beyond these, hits are quicker.
    MOST_AS_BITS = 28
    MOST_AS_BITS_IN_WINDOWS = 40


cdef inline int count(
    Worker* worker, const Frame* parent, const Extension* step, Frame* frame, int32_t n, int32_t min_count
) except -1 nogil:
    """Counts the frame's candidates, in the form that its parent has."""
    cdef int32_t needed = 0 if worker.job.keeps_border else min_count
    frame.form = parent.form
    if frame.form == BITS:
        if parent.length:
            extend_lanes(&worker.bench, &parent.lanes, step, &frame.lanes)
        else:
            first_lanes(worker, step.symbol, frame.frequent, n, &frame.lanes)
        count_lanes(&worker.bench, &frame.lanes, frame.frequent, n, needed)
    elif frame.form == FRONTIERS:
        if parent.length:
            extend_frontiers(&worker.scanner, &parent.frontiers, step, &frame.frontiers)
        else:
            first_frontiers(&worker.scanner, &worker.job.outline, step.symbol, &frame.frontiers)
        count_frontiers(&worker.scanner, &frame.frontiers, frame.frequent, n, min_count)
    elif parent.length and parent.pair_counts == NULL:  # otherwise they came with their counts
        count_hits(&worker.bench, parent.lanes.table, step, frame.frequent, n, needed)
    return 0


cdef inline int prepare(
    Worker* worker, const Frame* parent, const Extension* step, Frame* frame
) except -1 nogil:
    """Readies the frame for its frequent extensions to grow from. It may drop those that cannot."""
    if frame.form == BITS:
        shrink_lanes(&worker.bench, &frame.lanes, frame.frequent, frame.n_frequent)
    elif frame.form == HITS:
        if parent.length == 0 or worker.job.keeps_border or keep_paired(worker, parent, frame):
            follow_hits(worker, parent, step, frame)
    return 0


cdef inline int follow_hits(
    Worker* worker, const Frame* parent, const Extension* step, Frame* frame
) except -1 nogil:
    """Gives the frame a table of its own, and chooses how its extensions will count theirs."""
    cdef Bench* bench = &worker.bench
    cdef Py_ssize_t n = frame.n_frequent, i
    cdef int32_t* labels = <int32_t*>take(bench.stack, n * sizeof(int32_t))
    for i in range(n):
        labels[i] = frame.frequent[i].symbol
    cdef Table* table = new_table(bench, labels, n)
    for i in range(n):
        frame.frequent[i].column = &table.columns[i]
    if parent.length:
        gather(bench, parent.lanes.table, step.column, table)
    else:
        gather_first(bench, step.symbol, table)
    frame.lanes = Lanes(table, NULL, NULL)

    if n <= (MOST_AS_BITS if bench.outline.has_lasts else MOST_AS_BITS_IN_WINDOWS):
        if not has_nesting(bench, table):
            fill_columns(bench, table)
            find_shifted(bench, table)
            frame.form, frame.lanes.free = BITS, table.inside
            return 0
    cdef uint8_t* is_needed = NULL
    if pairs_are_cheaper(bench.outline, table):
        frame.pair_counts = count_pairs(bench, table)
    elif not bench.outline.has_lasts and n <= MOST_IN_MASK:
        frame.pair_counts = count_pairs_by_masks(bench, table)
    if frame.pair_counts != NULL:
        is_needed = have_children(worker, frame)
        if is_needed == NULL:
            return 0
    return list_hits(bench, table, is_needed)


cdef inline uint8_t* have_children(Worker* worker, const Frame* frame) except? NULL nogil:
    """Which extensions will need a table, going by the pair counts; NULL if none."""
    cdef Py_ssize_t n = frame.n_frequent, i, j
    cdef int32_t min_count = least_count(&worker.job.ranking, frame.length + 2), most
    cdef uint8_t* result = <uint8_t*>take(&worker.stack, n)
    cdef bint any = False
    for i in range(n):
        most = 0
        for j in range(n):
            most = max(most, frame.pair_counts[i * n + j])
        result[i] = most >= min_count
        any |= result[i]
    return result if any and frame.length + 2 < worker.job.max_length else NULL


cdef inline int first_lanes(
    Worker* worker, int32_t first, Extension* candidates, int32_t n, Lanes* lanes
) except -1 nogil:
    """Builds the table for the patterns that begin with this label, and takes the label."""
    cdef Bench* bench = &worker.bench
    cdef int32_t n_labels = bench.outline.timeline.n_labels, i
    cdef bint needs_all = has_max_gap(bench.outline.rules)
    cdef int32_t* labels = <int32_t*>take(bench.stack, (n_labels if needs_all else n + 1) * sizeof(int32_t))
    if needs_all:
        for i in range(n_labels):
            labels[i] = i
    else:
        labels[0], n_labels = first, 1
        bench.is_wanted[first] = True
        for i in range(n):
            labels[n_labels] = candidates[i].symbol & ~JOINED
            n_labels += not bench.is_wanted[labels[n_labels]]
            bench.is_wanted[candidates[i].symbol & ~JOINED] = True
        for i in range(n_labels):
            bench.is_wanted[labels[i]] = False
    cdef Table* table = new_table(bench, labels, n_labels)
    gather_first(bench, first, table)
    fill_columns(bench, table)
    find_shifted(bench, table)
    cdef Lanes start = Lanes(table, table.inside, NULL)
    for i in range(n):
        candidates[i].column = bench.column_of[candidates[i].symbol & ~JOINED]
    cdef Extension step = Extension(first, 0, <Column*>bench.column_of[first], NULL, 0)
    return extend_lanes(bench, &start, &step, lanes)
