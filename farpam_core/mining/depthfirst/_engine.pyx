"""The default engine: depth first, and bit-parallel wherever the constraints allow."""

cimport cython
from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

import numpy as np

from farpam_core.data._layout cimport Layout
from farpam_core.data._tree cimport ROOT
from farpam_core.mining.depthfirst._graph cimport draw_graph
from farpam_core.mining.depthfirst._outline cimport draw_outline
from farpam_core.mining.depthfirst.extensions cimport Children, Extension, FoundNode, nodes_of
from farpam_core.mining.depthfirst.frames cimport (
    FIND, FIND_WITH_BORDER, RECOUNT, Frame, KnownTree, Search, Searcher
)
from farpam_core.mining.depthfirst.guiding cimport Guide
from farpam_core.mining.depthfirst.paths cimport HITS, Plan, choose_plan
from farpam_core.mining.depthfirst.ranking cimport LONGEST_RANKED, least_count, rank_of
from farpam_core.mining.depthfirst.results cimport store_counts
from farpam_core.mining.depthfirst.scratch cimport open_scratch
from farpam_core.mining.depthfirst.search cimport commonest_first, help_while, open_branches, work_through
from farpam_core.runtime._control cimport (
    Stack, add_patterns, close_buffer, close_stack, open_stack, poll, take_array, take_zeros
)
from farpam_core.runtime.intrinsics cimport atomic_add, expect, one_if, prefetch


cdef enum:
    FAMILIES_AHEAD = 8  # a node's children are fetched so many families before they are needed


cdef struct Family:  # nodes that wait to be written to the result
    const Children* children
    int32_t parent  # its number there


@cython.final
@cython.no_gc_clear
cdef class DepthFirstSearch:
    """One search of a layout: call either `find` or `recount`, once.

    Without `may_branch`, nested intervals are left to EMBEDDINGS.
    """

    cdef Layout layout
    cdef Search search
    cdef FoundNode root

    def __init__(self, Layout layout, *, bint may_branch, bint counts_occurrences=False):
        cdef Search* search = &self.search
        cdef Plan plan = choose_plan(&layout.constraints, &layout.timeline, may_branch, counts_occurrences)
        self.layout = layout
        search.budget = layout.stack.budget
        draw_outline(&search.outline, layout, plan)
        search.searchers = take_zeros[Searcher](&layout.stack, layout.control.n_threads)
        search.n_threads = layout.control.n_threads
        cdef int thread
        for thread in range(search.n_threads):
            open_searcher(&search.searchers[thread], search)

    def __dealloc__(self):
        cdef int thread
        for thread in range(self.search.n_threads):
            close_searcher(&self.search.searchers[thread], &self.search)
        close_buffer(&self.search.ranking.heap, self.search.budget)

    def find(self, int32_t min_count, int max_length, int longest, *, top, bint with_border, guide=None):
        """The parent, symbol and count of each frequent pattern, as in a `PatternTree`.

        It stops quietly at `max_length`, and gives up if it finds a pattern that is longer than `longest`.
        Unless `top` is None, only the best so many are sure to come. With `with_border`, the patterns that
        were counted and are not frequent come too. With a `guide`, only those that pass its filters are sure
        to come, and all singles and pairs.
        """
        self.search.goal = FIND_WITH_BORDER if with_border else FIND
        if top is not None:
            self.search.ranking.has_top = True
            self.search.ranking.top = top
        if guide is not None and len(guide.enters):
            self.search.guide = guide_of(guide)
        self.walk(min_count, max_length, longest)
        return self.found_patterns()

    def recount(
        self,
        const int32_t[::1] first_child,
        const int32_t[::1] symbol,
        const uint8_t[::1] is_inner,
        int32_t[::1] count,
        int32_t weight,
        int64_t[::1] cuts=None,
    ):
        """Adds `weight` to each count in a tree with a border, for each record or occurrence of its pattern.

        The children of node i start at `first_child[i + 1]`, and those of the empty pattern at 0. Gives the
        highest count on the border among those that it changed.

        `cuts` lets it go on counting occurrences in one record, where an earlier call left off. It has a time
        for each node. Only occurrences whose events all end after that count, and it is moved to the end of
        the last of those. No event may have been added since that ends before an earlier one.
        """
        expect(first_child[1] == self.layout.timeline.n_labels, "a known tree has a node for each label")
        self.search.goal = RECOUNT
        self.search.known = KnownTree(&first_child[1], &symbol[0], &is_inner[0], &count[0], weight, NULL)
        if cuts is not None:
            expect(self.search.outline.plan.counts_occurrences, "only occurrences are counted from cuts")
            expect(self.layout.timeline.n_records == 1, "cuts are those of one record")
            self.search.known.cut = &cuts[0]
        self.walk(min_count=1, max_length=LONGEST_RANKED, longest=LONGEST_RANKED)
        cdef int32_t peak = 0
        cdef int thread
        for thread in range(self.search.n_threads):
            peak = max(peak, self.search.searchers[thread].border_peak)
        return peak

    @property
    def paths_taken(self):
        """For each name in `PathsTaken` of paths.pxd, whether any thread has taken that path."""
        taken = {}
        cdef dict by_thread
        cdef int thread
        for thread in range(self.search.n_threads):
            by_thread = self.search.searchers[thread].scratch.paths
            for name, is_taken in by_thread.items():
                taken[name] = is_taken or taken.get(name, False)
        return taken

    cdef int walk(self, int32_t min_count, int max_length, int longest) except -1:
        """Stores the single labels, draws the graph, and lets the threads search from each label."""
        cdef Search* search = &self.search
        cdef Searcher* searchers = search.searchers
        search.ranking.least_rank = rank_of(min_count, LONGEST_RANKED)
        search.max_length = max_length
        search.longest = longest
        cdef Frame* frame = root_frame(search, &searchers[0].stack)
        store_counts(&searchers[0], frame, least_count(&search.ranking, 1), &self.root)

        # On HITS the counts of pairs come from the graph, and the border needs those of all pairs.
        cdef bint lists_all = search.goal == FIND_WITH_BORDER and frame.form == HITS
        cdef int32_t least_of_pairs = least_count(&search.ranking, 2)
        cdef int64_t n_busy = 0
        cdef int thread
        if max_length > 1:
            draw_graph(&search.graph, &search.outline, self.layout, least_of_pairs, lists_all)
            frame.order = commonest_first(&searchers[0], frame)  # so that the longest work starts first
            open_branches(frame)
            for thread in prange(
                search.n_threads, nogil=True, num_threads=search.n_threads, schedule="static", chunksize=1
            ):
                run_thread(&searchers[thread], frame, &n_busy)
        for thread in range(search.n_threads):
            add_patterns(search.budget, searchers[thread].n_unreported)
        return 0

    cdef tuple found_patterns(self):
        cdef Py_ssize_t n_nodes = 0
        cdef int thread
        for thread in range(self.search.n_threads):
            n_nodes += self.search.searchers[thread].n_nodes
        parents = np.empty(n_nodes, np.int32)
        symbols = np.empty(n_nodes, np.int32)
        counts = np.empty(n_nodes, np.int32)
        cdef int32_t[::1] parent = parents
        cdef int32_t[::1] symbol = symbols
        cdef int32_t[::1] count = counts
        cdef Stack* stack = &self.search.searchers[0].stack
        if n_nodes:
            with nogil:
                flatten(&self.root, n_nodes, stack, &parent[0], &symbol[0], &count[0])
        return parents, symbols, counts


cdef Guide guide_of(given) except *:
    """It points into the arrays of the one that is given."""
    cdef const uint64_t[::1] enters = given.enters
    cdef const uint64_t[::1] required = given.required
    cdef Guide guide = Guide(&enters[0], given.start, given.stays, given.forbidden, NULL, len(required))
    if len(required):
        guide.required = &required[0]
    return guide


cdef int open_searcher(Searcher* searcher, Search* search) except -1:
    searcher.search = search
    open_stack(&searcher.stack, search.budget)
    open_stack(&searcher.nodes, search.budget)
    open_scratch(&searcher.scratch, &search.outline, &search.graph, &searcher.stack)
    return 0


cdef void close_searcher(Searcher* searcher, Search* search) noexcept nogil:
    """It may be all zeros, or only partly open."""
    close_buffer(&searcher.scratch.found, search.budget)
    close_stack(&searcher.stack)
    close_stack(&searcher.nodes)


cdef Frame* root_frame(Search* search, Stack* stack) except NULL nogil:
    """The empty pattern, with every label as an extension that has been counted."""
    cdef Frame* frame = take_zeros[Frame](stack, 1)
    cdef int32_t label, count
    frame.form = search.outline.plan.first_form
    frame.progress.states = search.guide.start
    frame.n_extensions = search.outline.timeline.n_labels
    frame.extensions = take_array[Extension](stack, frame.n_extensions)
    for label in range(frame.n_extensions):
        count = search.outline.count[label]
        frame.extensions[label] = Extension(
            symbol=label, count=count, column=NULL, matches=NULL, node=NULL, known_node=label
        )
        search.budget.work_total += count
    return frame


cdef int run_thread(Searcher* searcher, Frame* root, int64_t* n_busy) except -1 nogil:
    """Takes first labels until none is left, and then helps the threads that are still busy with one."""
    atomic_add(n_busy, 1)
    work_through(searcher, root)
    atomic_add(n_busy, -1)
    return help_while(searcher, n_busy)


cdef int flatten(
    const FoundNode* root, Py_ssize_t n_nodes, Stack* stack, int32_t* parent, int32_t* symbol, int32_t* count
) except -1 nogil:
    """Writes the nodes level by level. Children are by symbol, so this is the order of a `PatternTree`."""
    cdef Family* queue = take_array[Family](stack, n_nodes + 1)  # at most one for each node, and the root's
    queue[0] = Family(children=root.children, parent=ROOT)
    cdef Py_ssize_t head = 0
    cdef Py_ssize_t tail = 1
    cdef Py_ssize_t number = 0
    cdef const FoundNode* nodes
    cdef Family family
    cdef Py_ssize_t i
    while head < tail:
        poll(stack.budget)
        if head + FAMILIES_AHEAD < tail:
            prefetch(queue[head + FAMILIES_AHEAD].children)
        family = queue[head]
        nodes = nodes_of(family.children)
        for i in range(family.children.n):
            parent[number] = family.parent
            symbol[number] = nodes[i].symbol
            count[number] = nodes[i].count
            queue[tail] = Family(children=nodes[i].children, parent=number)
            tail += one_if(nodes[i].children != NULL)
            number += 1
        head += 1
    expect(number == n_nodes, "every node that was written is in the tree")
    return 0
