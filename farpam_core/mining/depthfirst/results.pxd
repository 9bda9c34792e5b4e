# Where counts go: into new nodes, or onto those of a known tree.

from libc.stdint cimport int32_t, int64_t

from farpam_core.mining.depthfirst._outline cimport count_label_after
from farpam_core.mining.depthfirst.extensions cimport Children, Extension, FoundNode, nodes_of
from farpam_core.mining.depthfirst.frames cimport (
    FIND_WITH_BORDER, RECOUNT, Frame, KnownTree, Search, Searcher, is_root
)
from farpam_core.mining.depthfirst.matches cimport count_after_cut, list_matches
from farpam_core.mining.depthfirst.ranking cimport rank_pattern
from farpam_core.runtime._control cimport BORDER_PER_PATTERN, TOO_LONG, add_patterns, give_up, take
from farpam_core.runtime.intrinsics cimport expect, one_if, prefetch


cdef enum:
    PATTERNS_PER_REPORT = 1024  # the budget is shared among the threads, so each updates it rarely


cdef inline int store_counts(
    Searcher* searcher, Frame* frame, int32_t min_count, FoundNode* node
) except -1 nogil:
    """Stores the frame's counted extensions under its node, and leaves it those that may be extended."""
    cdef Search* search = searcher.search
    if search.goal == RECOUNT:
        add_to_known(searcher, frame)
        return 0
    if search.goal == FIND_WITH_BORDER:
        write_children(searcher, frame, node)
        searcher.n_unreported += frame.n_extensions // BORDER_PER_PATTERN
    keep_frequent(frame, min_count)
    if frame.n_extensions == 0:
        return 0

    if frame.length == search.longest:
        give_up(search.budget, TOO_LONG)
    if search.goal != FIND_WITH_BORDER:
        write_children(searcher, frame, node)
    searcher.n_unreported += frame.n_extensions
    if searcher.n_unreported >= PATTERNS_PER_REPORT:
        add_patterns(search.budget, searcher.n_unreported)
        searcher.n_unreported = 0
    cdef int32_t i
    if search.ranking.has_top:
        for i in range(frame.n_extensions):
            rank_pattern(&search.ranking, frame.extensions[i].count, frame.length + 1, search.budget)
    return 0


cdef inline void keep_frequent(Frame* frame, int32_t min_count) noexcept nogil:
    cdef Extension* extensions = frame.extensions
    cdef int32_t n_kept = 0
    cdef int32_t i
    for i in range(frame.n_extensions):
        extensions[n_kept] = extensions[i]
        n_kept += one_if(extensions[i].count >= min_count)
    frame.n_extensions = n_kept


cdef inline int write_children(Searcher* searcher, Frame* frame, FoundNode* parent) except -1 nogil:
    cdef Extension* extensions = frame.extensions
    cdef int32_t n = frame.n_extensions
    expect(parent.children == NULL, "a pattern is extended only once")
    parent.children = <Children*>take(&searcher.nodes, sizeof(Children) + n * sizeof(FoundNode))
    parent.children.n = n
    cdef FoundNode* nodes = nodes_of(parent.children)
    cdef int32_t i
    for i in range(n):
        expect(i == 0 or extensions[i - 1].symbol < extensions[i].symbol, "extensions are by symbol")
        nodes[i] = FoundNode(symbol=extensions[i].symbol, count=extensions[i].count, children=NULL)
        extensions[i].node = &nodes[i]
    searcher.n_nodes += n
    return 0


cdef inline int add_to_known(Searcher* searcher, Frame* frame) except -1 nogil:
    """Changes the known counts, and keeps the extensions that occur and are not on the border."""
    cdef const KnownTree* known = &searcher.search.known
    cdef Extension* extensions = frame.extensions
    cdef int32_t n_kept = 0
    cdef Py_ssize_t i, node
    if known.cut != NULL and not is_root(frame):
        list_matches(&searcher.scratch, &frame.embeddings, extensions, frame.n_extensions)
    for i in range(frame.n_extensions):
        if extensions[i].count == 0:
            continue
        node = extensions[i].known_node
        expect(known.symbol[node] == extensions[i].symbol, "an extension's known node has its symbol")
        known.count[node] += known.weight * count_to_add(searcher.search, frame, &extensions[i])
        if known.is_inner[node]:
            extensions[n_kept] = extensions[i]
            n_kept += 1
            prefetch(known.symbol + known.first_child[node])
            prefetch(known.count + known.first_child[node])
        else:
            searcher.border_peak = max(searcher.border_peak, known.count[node])
    frame.n_extensions = n_kept
    return 0


cdef inline int32_t count_to_add(
    const Search* search, const Frame* frame, const Extension* extension
) noexcept nogil:
    if search.known.cut == NULL:
        return extension.count
    cdef int64_t* cut = &search.known.cut[extension.known_node]
    if is_root(frame):
        return count_label_after(&search.outline, extension.symbol, cut)
    return count_after_cut(search.outline.timeline, &frame.embeddings, extension, cut)
