# Takes a pattern's state from its parent's, in whichever form is quickest for it.

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from farpam_core.data._layout cimport has_max_gap, label_in
from farpam_core.mining.depthfirst._outline cimport OVERLAP
from farpam_core.mining.depthfirst.candidates cimport keep_paired
from farpam_core.mining.depthfirst.columns cimport fill_columns, find_shifted, find_tied, find_unshared
from farpam_core.mining.depthfirst.counting cimport count_lanes
from farpam_core.mining.depthfirst.embeddings cimport extend_embeddings, first_embeddings
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.frames cimport FIND_WITH_BORDER, Frame, Search, Searcher, is_root
from farpam_core.mining.depthfirst.gathering cimport gather, gather_first
from farpam_core.mining.depthfirst.hits cimport count_hits, has_nesting, list_hits
from farpam_core.mining.depthfirst.joining cimport extend_open_step
from farpam_core.mining.depthfirst.lanes cimport Lanes, all_free, extend_lanes
from farpam_core.mining.depthfirst.masks cimport MOST_IN_MASK, count_pairs_by_masks
from farpam_core.mining.depthfirst.matches cimport list_matches
from farpam_core.mining.depthfirst.openings cimport windows_overlap_much
from farpam_core.mining.depthfirst.pairs cimport count_pairs, pairs_are_cheaper
from farpam_core.mining.depthfirst.paths cimport BITS, EMBEDDINGS, HITS
from farpam_core.mining.depthfirst.ranking cimport least_count
from farpam_core.mining.depthfirst.scratch cimport Scratch, new_table
from farpam_core.mining.depthfirst.shrinking cimport shrink_lanes
from farpam_core.mining.depthfirst.sweeping cimport Sweep, count_embeddings
from farpam_core.mining.depthfirst.tables cimport Column, Table
from farpam_core.runtime._control cimport take_array
from farpam_core.runtime.vectors cimport speed_on_words


cdef enum:
    # The work on bits grows with the square of the number of extensions; beyond these, hits are quicker.
    # They are for the portable build. Vectors raise them.
    MOST_AS_BITS_BY_LAST_EVENTS = 28
    MOST_AS_BITS_BY_RECORDS = 36


cdef inline int count_extensions(
    Searcher* searcher, const Frame* parent, const Extension* step, Frame* frame, int32_t min_count
) except -1 nogil:
    """Counts the frame's candidates, in the form that its parent has."""
    cdef Scratch* scratch = &searcher.scratch
    # Counting may give up on an extension that cannot reach `needed`. A border needs even low counts exactly.
    cdef int32_t needed = 0 if searcher.search.goal == FIND_WITH_BORDER else min_count
    cdef bint goes_on = frame.length + 1 < searcher.search.max_length
    cdef Sweep sweep
    frame.form = parent.form
    if searcher.search.known.cut != NULL:  # only they can say which occurrences open after a cut
        frame.form = EMBEDDINGS
    elif is_root(parent) and frame.form != EMBEDDINGS and windows_overlap_much(scratch.outline, step.symbol):
        scratch.paths.left_wide_windows = True
        frame.form = EMBEDDINGS
    if frame.form == BITS:
        if is_root(parent):
            scratch.paths.started_as_bits = True
            first_lanes(scratch, step.symbol, frame)
        else:
            step_on_bits(scratch, &parent.lanes, step.symbol, step.column, &frame.lanes)
        count_lanes(scratch, &frame.lanes, frame.extensions, frame.n_extensions, needed)
    elif frame.form == EMBEDDINGS:
        if is_root(parent):
            scratch.paths.started_as_embeddings = True
            first_embeddings(scratch, step.symbol, &frame.embeddings)
        else:
            extend_embeddings(scratch, &parent.embeddings, step, &frame.embeddings)
        sweep = Sweep(frame.extensions, frame.n_extensions, needed, keeps_matches=goes_on)
        count_embeddings(scratch, &frame.embeddings, sweep)
    elif is_root(parent):  # on HITS, the candidates came from the graph with their counts
        scratch.paths.started_as_hits = True
    elif parent.pair_counts == NULL:  # otherwise they came from there with their counts
        count_hits(scratch, parent.lanes.table, step, frame.extensions, frame.n_extensions, needed)
    return 0


cdef inline int step_on_bits(
    Scratch* scratch, const Lanes* old, int32_t symbol, Column* column, Lanes* new
) except -1 nogil:
    if old.table.bound[OVERLAP] != NULL:
        return extend_open_step(scratch, old, symbol, column, new)
    return extend_lanes(scratch, old, symbol, column, new)


cdef inline int prepare_branches(
    Searcher* searcher, const Frame* parent, const Extension* step, Frame* frame
) except -1 nogil:
    """Builds what the frame's extensions need to count their own. It may drop some that have none."""
    if frame.form == BITS:
        shrink_lanes(&searcher.scratch, &frame.lanes, frame.extensions, frame.n_extensions)
    elif frame.form == EMBEDDINGS:
        if searcher.search.known.cut == NULL:  # otherwise they were listed for the counts
            list_matches(&searcher.scratch, &frame.embeddings, frame.extensions, frame.n_extensions)
    else:
        if not is_root(parent) and searcher.search.goal != FIND_WITH_BORDER:
            keep_paired(searcher.search, parent, frame)
        if frame.n_extensions:
            prepare_hits(searcher, parent, step, frame)
    return 0


cdef inline int prepare_hits(
    Searcher* searcher, const Frame* parent, const Extension* step, Frame* frame
) except -1 nogil:
    """Gives the frame a table of its own, and chooses how its extensions will count theirs."""
    cdef Scratch* scratch = &searcher.scratch
    cdef Table* table = gather_extensions(scratch, parent, step, frame)
    cdef bint by_lasts = scratch.outline.plan.counts_last_events
    cdef int32_t most_as_bits = MOST_AS_BITS_BY_LAST_EVENTS if by_lasts else MOST_AS_BITS_BY_RECORDS
    frame.lanes.table = table
    if table.n_columns <= most_as_bits * sqrt(speed_on_words()) and not has_nesting(scratch, table):
        scratch.paths.hits_became_bits = True
        fill_columns(scratch, table)
        find_shifted(scratch, table)
        find_unshared(scratch, table)
        frame.form = BITS
        frame.lanes = all_free(table)
        return 0

    if pairs_are_cheaper(scratch, table):
        scratch.paths.counted_pairs_by_bytes = True
        frame.pair_counts = count_pairs(scratch, table)
    elif not by_lasts and table.n_columns <= MOST_IN_MASK:
        scratch.paths.counted_pairs_by_masks = True
        frame.pair_counts = count_pairs_by_masks(scratch, table)

    cdef uint8_t* needs_hits = take_array[uint8_t](scratch.stack, table.n_columns)
    if frame.pair_counts == NULL:
        memset(needs_hits, True, table.n_columns)
        list_hits(scratch, table, needs_hits, fewest=1)
    elif mark_growing(searcher.search, frame, needs_hits):  # otherwise the pair counts are all that is needed
        list_hits(scratch, table, needs_hits, fewest=2)
    return 0


cdef inline Table* gather_extensions(
    Scratch* scratch, const Frame* parent, const Extension* step, Frame* frame
) except NULL nogil:
    """A table of what may follow `step`, with a column for each of the frame's extensions, in their order."""
    cdef Py_ssize_t n = frame.n_extensions
    cdef int32_t* labels = take_array[int32_t](scratch.stack, n)
    cdef Py_ssize_t i
    for i in range(n):
        labels[i] = frame.extensions[i].symbol
    cdef Table* table = new_table(scratch, labels, n)
    for i in range(n):
        frame.extensions[i].column = &table.columns[i]
    if is_root(parent):
        gather_first(scratch, step.symbol, table)
    else:
        gather(scratch, parent.lanes.table, step.column, table)
    return table


cdef inline bint mark_growing(const Search* search, const Frame* frame, uint8_t* is_growing) noexcept nogil:
    """Marks the extensions that have frequent ones of their own to extend, and says whether any has."""
    if frame.length + 2 >= search.max_length:
        return False
    cdef Py_ssize_t n = frame.n_extensions
    cdef int32_t min_count = least_count(&search.ranking, frame.length + 2)
    cdef bint is_any_growing = False
    cdef int32_t highest
    cdef Py_ssize_t i, j
    for i in range(n):
        highest = 0
        for j in range(n):
            highest = max(highest, frame.pair_counts[i * n + j])
        is_growing[i] = highest >= min_count
        if is_growing[i]:
            is_any_growing = True
    return is_any_growing


cdef inline int first_lanes(Scratch* scratch, int32_t first_label, Frame* frame) except -1 nogil:
    """Builds the table for the patterns that begin with this label, and takes the label."""
    cdef Table* table
    # A label that is rare within the gap may be frequent further on.
    if has_max_gap(scratch.outline.constraints):
        table = table_of_all_labels(scratch)
    else:
        table = table_of_candidates(scratch, first_label, frame)
    gather_first(scratch, first_label, table)
    fill_columns(scratch, table)
    find_shifted(scratch, table)
    find_tied(scratch, table)
    find_unshared(scratch, table)
    cdef int32_t i
    for i in range(frame.n_extensions):
        frame.extensions[i].column = scratch.column_of[label_in(frame.extensions[i].symbol)]
    cdef Lanes start = all_free(table)
    return step_on_bits(scratch, &start, first_label, scratch.column_of[first_label], &frame.lanes)


cdef inline Table* table_of_all_labels(Scratch* scratch) except NULL nogil:
    cdef int32_t n_labels = scratch.outline.timeline.n_labels
    cdef int32_t* labels = take_array[int32_t](scratch.stack, n_labels)
    cdef int32_t label
    for label in range(n_labels):
        labels[label] = label
    return new_table(scratch, labels, n_labels)


cdef inline Table* table_of_candidates(
    Scratch* scratch, int32_t first_label, const Frame* frame
) except NULL nogil:
    """With one column for the first label, and one for each other label among the frame's extensions."""
    cdef int32_t* labels = take_array[int32_t](scratch.stack, frame.n_extensions + 1)
    cdef int32_t n_labels = 1
    cdef int32_t i, label
    labels[0] = first_label
    scratch.is_listed[first_label] = True
    for i in range(frame.n_extensions):
        label = label_in(frame.extensions[i].symbol)
        if not scratch.is_listed[label]:
            scratch.is_listed[label] = True
            labels[n_labels] = label
            n_labels += 1
    for i in range(n_labels):
        scratch.is_listed[labels[i]] = False
    return new_table(scratch, labels, n_labels)
