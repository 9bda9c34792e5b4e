# Which extensions of a pattern are worth counting.
#
# Here and in `forms`, the pattern is `step`: one of the frequent extensions of `parent`.

from libc.stdint cimport int32_t, uint64_t

from farpam_core.data._layout cimport JOINED, has_max_gap, is_joined, label_in
from farpam_core.mining.depthfirst._graph cimport Graph, Successors, may_follow
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.frames cimport (
    FIND_WITH_BORDER, RECOUNT, Frame, KnownTree, Search, Searcher, is_root
)
from farpam_core.mining.depthfirst.paths cimport BITS, HITS
from farpam_core.mining.depthfirst.ranking cimport least_count
from farpam_core.mining.depthfirst.tables cimport Column
from farpam_core.runtime._control cimport take_array
from farpam_core.runtime.intrinsics cimport expect, one_if


cdef enum:
    MOST_PAIRS_CHECKED = 16  # among more extensions than this, nearly each has a partner


cdef inline int list_candidates(
    Searcher* searcher, const Frame* parent, const Extension* step, Frame* frame
) except -1 nogil:
    """Gives the frame the extensions of `step` that may be frequent, by symbol.

    A label must follow the pattern's last one in the association graph. Without a limit on gaps, it must be
    frequent after the pattern's parent too.
    """
    cdef const Search* search = searcher.search
    if is_root(parent) or has_max_gap(search.outline.constraints):
        list_successors(searcher, parent, label_in(step.symbol), frame)
    else:
        frame.extensions = take_extensions(searcher, parent.n_extensions)
        if parent.pair_counts != NULL:
            frame.n_extensions = list_counted(search, parent, step, frame.extensions)
        else:
            frame.n_extensions = list_siblings(search, parent, step, frame.extensions)
    if search.goal == RECOUNT:
        keep_known(&search.known, step.known_node, frame)
    return 0


cdef inline Extension* take_extensions(Searcher* searcher, Py_ssize_t n_labels) except NULL nogil:
    """Under ties=together, each label may be a step of its own or join the last."""
    if searcher.search.outline.constraints.together:
        return take_array[Extension](&searcher.stack, 2 * n_labels)
    return take_array[Extension](&searcher.stack, n_labels)


cdef inline int32_t list_siblings(
    const Search* search, const Frame* parent, const Extension* step, Extension* found
) noexcept nogil:
    """Lists those of the parent's frequent extensions that may follow `step`, and gives their number."""
    cdef const Graph* graph = &search.graph
    cdef int32_t last = label_in(step.symbol)
    cdef int32_t n = 0
    cdef int32_t i, symbol
    for i in range(parent.n_extensions):
        symbol = parent.extensions[i].symbol
        found[n] = parent.extensions[i]
        n += one_if(not is_joined(symbol) and may_follow(graph, last, symbol))
    if not search.outline.constraints.together:
        return n

    # A label can join the last step if it could have taken the place of `step`. A step's labels are in order.
    for i in range(parent.n_extensions):
        symbol = parent.extensions[i].symbol
        if symbol > step.symbol and is_joined(symbol) == is_joined(step.symbol):
            found[n] = parent.extensions[i]
            found[n].symbol |= JOINED
            n += one_if(may_follow(graph, last, label_in(symbol)))
    return n


cdef inline int32_t list_counted(
    const Search* search, const Frame* parent, const Extension* step, Extension* found
) noexcept nogil:
    """Like `list_siblings`, with their counts, where the parent has counted two steps ahead."""
    cdef Py_ssize_t row = step - parent.extensions
    cdef const int32_t* counts = parent.pair_counts + row * parent.n_extensions
    cdef int32_t needed = 0
    if search.goal != FIND_WITH_BORDER:
        needed = least_count(&search.ranking, parent.length + 2)
    expect(0 <= row < parent.n_extensions, "a step is one of its parent's extensions")
    cdef int32_t n = 0
    cdef int32_t i
    for i in range(parent.n_extensions):
        if counts[i] >= needed and may_follow(&search.graph, step.symbol, parent.extensions[i].symbol):
            found[n] = parent.extensions[i]
            found[n].count = counts[i]
            n += 1
    return n


cdef inline int list_successors(
    Searcher* searcher, const Frame* parent, int32_t last, Frame* frame
) except -1 nogil:
    """Lists the labels that follow the last one in the graph. On HITS, they come with their counts."""
    cdef const Search* search = searcher.search
    cdef const Successors* successors = &search.graph.successors[last]
    cdef bint takes_all = is_root(parent) and search.goal == FIND_WITH_BORDER  # the border has every pair
    cdef int32_t n_labels = search.outline.timeline.n_labels if takes_all else successors.n
    cdef Extension* found = take_extensions(searcher, n_labels)
    cdef int32_t i, label
    expect(parent.form != HITS or n_labels == successors.n, "the graph has a count for each candidate")
    for i in range(n_labels):
        label = i if takes_all else successors.labels[i]
        found[i].symbol = label
        if parent.form == HITS:
            found[i].count = successors.counts[i]
        elif parent.form == BITS and not is_root(parent):  # under gaps a table has every label
            found[i].column = &parent.lanes.table.columns[label]

    cdef int32_t n = n_labels
    if search.outline.constraints.together:
        for i in range(n_labels):
            if found[i].symbol > last:  # a step's labels are in order
                found[n] = found[i]
                found[n].symbol |= JOINED
                n += 1
    frame.extensions = found
    frame.n_extensions = n
    return 0


cdef inline void keep_known(const KnownTree* known, Py_ssize_t node, Frame* frame) noexcept nogil:
    """Keeps the extensions that are children of this known node. Both lists are by symbol."""
    cdef Extension* extensions = frame.extensions
    cdef Py_ssize_t n = frame.n_extensions
    cdef Py_ssize_t child = known.first_child[node]
    cdef Py_ssize_t end = known.first_child[node + 1]
    cdef Py_ssize_t i = 0
    cdef Py_ssize_t n_kept = 0
    cdef int32_t symbol, known_symbol
    while i < n and child < end:
        symbol = extensions[i].symbol
        known_symbol = known.symbol[child]
        if symbol == known_symbol:
            extensions[n_kept] = extensions[i]
            extensions[n_kept].known_node = child
            n_kept += 1
        i += one_if(symbol <= known_symbol)
        child += one_if(known_symbol <= symbol)
    frame.n_extensions = n_kept


cdef inline void keep_paired(const Search* search, const Frame* parent, Frame* frame) noexcept nogil:
    """On HITS, drops the extensions that can be in no frequent pair, and so need no column in a table."""
    cdef Py_ssize_t n = frame.n_extensions
    if n > MOST_PAIRS_CHECKED:
        return
    cdef int32_t min_count = least_count(&search.ranking, frame.length + 2)
    cdef uint64_t paired = 0  # a bit for each extension
    cdef uint64_t followers
    cdef Py_ssize_t i
    for i in range(n):
        followers = possible_followers(search, parent, frame, i, min_count)
        paired |= followers
        paired |= <uint64_t>one_if(followers != 0) << i

    cdef Extension* extensions = frame.extensions
    cdef Py_ssize_t n_kept = 0
    for i in range(n):
        extensions[n_kept] = extensions[i]
        n_kept += (paired >> i) & 1
    frame.n_extensions = n_kept


cdef inline uint64_t possible_followers(
    const Search* search, const Frame* parent, const Frame* frame, Py_ssize_t first, int32_t min_count
) noexcept nogil:
    """A bit for each of the frame's extensions that may be frequent after the one numbered `first`.

    For that, the two must be frequent in that order after the pattern's parent too.
    """
    cdef const Extension* extensions = frame.extensions
    cdef const Column* columns = parent.lanes.table.columns
    cdef const int32_t* counts
    cdef uint64_t followers = 0
    cdef bint is_possible
    cdef Py_ssize_t i
    if parent.pair_counts != NULL:  # the parent's columns are in the order of its extensions
        counts = parent.pair_counts + (extensions[first].column - columns) * parent.n_extensions
        for i in range(frame.n_extensions):
            is_possible = counts[extensions[i].column - columns] >= min_count
            followers |= <uint64_t>one_if(is_possible) << i
    else:
        for i in range(frame.n_extensions):
            is_possible = may_follow(&search.graph, extensions[first].symbol, extensions[i].symbol)
            followers |= <uint64_t>one_if(is_possible) << i
    return followers
