"""Walks the pattern tree, leaving out the branches with no closed pattern. The package states the rule."""

cimport cython
from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uint32_t

import numpy as np

from farpam_core.data._layout cimport Layout
from farpam_core.data._tree cimport ROOT
from farpam_core.mining.direct.lanes cimport (
    Branch, Choice, Extension, Hit, Lane, find_extensions, find_lanes, skips_a_step
)
from farpam_core.mining.direct.pruning cimport Pruner, can_prune
from farpam_core.mining.direct.sequences cimport Neighbours, Sequences, fill_sequences, mixed
from farpam_core.runtime._control cimport (
    TOO_LONG,
    Budget,
    Mark,
    Stack,
    add_patterns,
    close_stack,
    give_up,
    open_stack,
    poll,
    release,
    take_array,
    take_zeros,
)
from farpam_core.runtime.intrinsics cimport CACHE_LINE, atomic_add, atomic_load, atomic_store, expect


cdef enum:
    REPORTED_AT_ONCE = 256  # patterns that a thread keeps before it counts them against the budget


cdef struct Node:  # a pattern that is kept
    int32_t symbol
    int32_t count
    int32_t longer_count  # the highest count of a longer pattern that is known to contain it, or 0
    uint32_t records_hash  # of the records that contain it
    Node* first_child
    Node* next_sibling


cdef struct Single:  # a pattern of one label, whose pairs the threads share out
    Node node
    int64_t n_pairs  # set once they are stored side by side, if they are to be searched
    int64_t n_claimed


cdef struct Search:  # what all threads share
    Sequences sequences
    Budget* budget
    int32_t min_count
    int longest
    Branch root  # the empty pattern, which has no lanes; each of its hits has a record and an event
    Choice* choices  # each event, as a choice of the empty pattern
    Single* singles  # per label
    int64_t n_claimed  # of the labels


cdef struct Searcher:  # one thread's
    Search* search
    Stack stack
    Stack nodes
    Pruner pruner
    int64_t n_unreported
    char padding[CACHE_LINE]


@cython.final
@cython.no_gc_clear
cdef class DirectSearch:
    """One search of a layout, whose times must be exact and whose labels frequent: call `find` once."""

    cdef Layout layout
    cdef Search search
    cdef Searcher* searchers
    cdef int n_threads

    def __init__(self, Layout layout):
        expect(layout.timeline.is_exact, "the direct search is given exact times")
        self.layout = layout
        self.search.budget = layout.stack.budget
        self.searchers = take_zeros[Searcher](&layout.stack, layout.control.n_threads)
        self.n_threads = layout.control.n_threads

    def __dealloc__(self):
        cdef int thread
        for thread in range(self.n_threads):
            close_stack(&self.searchers[thread].stack)
            close_stack(&self.searchers[thread].nodes)

    def find(self, int32_t min_count, int longest):
        """A tree with all closed patterns, and all frequent ones of one or two events.

        Gives each node's parent, symbol and count as in a `PatternTree`, and then its `longer_count` and
        `records_hash`. It gives up if a frequent pattern is longer than `longest`.
        """
        cdef Search* search = &self.search
        cdef Layout layout = self.layout
        cdef Searcher* searchers = self.searchers
        cdef int thread
        search.min_count = min_count
        search.longest = longest
        with nogil:
            fill_sequences(&search.sequences, &layout.timeline, &layout.constraints, &layout.stack)
            fill_root(search, &layout.stack)
            for thread in prange(self.n_threads, num_threads=self.n_threads, schedule="static", chunksize=1):
                run_thread(&searchers[thread], search)

        columns = np.empty((5, search.budget.n_patterns), np.int32)
        cdef int32_t[:, ::1] written = columns
        with nogil:
            flatten(search, written, &layout.stack)
        return tuple(column.copy() for column in columns)  # so that each is freed by itself


cdef int fill_root(Search* search, Stack* stack) except -1 nogil:
    """Gives each label a hit at each of its events that brings more into the window than the one before."""
    cdef const Sequences* sequences = &search.sequences
    cdef Extension* extensions = take_zeros[Extension](stack, sequences.n_labels)
    search.root.extensions = extensions
    search.root.n_extensions = sequences.n_labels
    search.choices = take_array[Choice](stack, sequences.n_events)
    search.singles = take_zeros[Single](stack, sequences.n_labels)
    search.budget.work_total = sequences.n_labels
    cdef int32_t record, event, label
    for event in range(sequences.n_events):
        search.choices[event] = Choice(sequences.label[event], event)
        extensions[sequences.label[event]].n_hits += 1
    for label in range(sequences.n_labels):
        extensions[label].symbol = label
        extensions[label].hits = take_array[Hit](stack, extensions[label].n_hits)
        extensions[label].n_hits = 0

    cdef Extension* extension
    cdef Hit* last
    for record in range(sequences.n_records):
        poll(search.budget)
        for event in range(sequences.start[record], sequences.start[record + 1]):
            extension = &extensions[sequences.label[event]]
            last = extension.hits + extension.n_hits - 1
            if extension.n_hits == 0 or last.lane != record:
                extension.count += sequences.weight[record]
            elif last.choice >= sequences.neighbours[event].window_start:
                continue
            last[1] = Hit(record, event)
            extension.n_hits += 1
    return 0


cdef int run_thread(Searcher* searcher, Search* search) except -1 nogil:
    """Takes first labels until none is left, and then helps with those that other threads are busy with."""
    searcher.search = search
    open_stack(&searcher.stack, search.budget)
    open_stack(&searcher.nodes, search.budget)
    searcher.pruner.sequences = &search.sequences
    searcher.pruner.stack = &searcher.stack
    searcher.pruner.symbols = take_array[int32_t](&searcher.stack, search.longest + 1)
    searcher.pruner.round_of = take_zeros[int64_t](&searcher.stack, search.sequences.n_labels)

    cdef int64_t label = atomic_add(&search.n_claimed, 1)
    while label < search.sequences.n_labels:
        search_label(searcher, label, is_helping=False)
        atomic_add(&search.budget.work_done, 1)
        label = atomic_add(&search.n_claimed, 1)
    for label in range(search.sequences.n_labels):
        if atomic_load(&search.singles[label].n_claimed) < atomic_load(&search.singles[label].n_pairs):
            search_label(searcher, label, is_helping=True)
    return add_patterns(search.budget, searcher.n_unreported)


cdef int search_label(Searcher* searcher, int32_t label, bint is_helping) except -1 nogil:
    """Searches the patterns that begin with a label. Its pairs are kept even if they are pruned."""
    cdef Search* search = searcher.search
    cdef Single* single = &search.singles[label]
    cdef Mark mark = searcher.stack.at
    cdef Branch branch
    first_lanes(&branch, search, label, &searcher.stack)
    searcher.pruner.symbols[0] = label
    cdef bint is_pruned = can_prune(&searcher.pruner, &branch, 1)
    find_extensions(&branch, &search.root, &search.sequences, search.min_count, &searcher.stack)

    cdef Node* pairs
    cdef int64_t i
    if not is_helping:
        keep_node(searcher, &single.node, &search.root.extensions[label], 1)
        pairs = take_array[Node](&searcher.nodes, branch.n_extensions)
        for i in range(branch.n_extensions - 1, -1, -1):
            keep_node(searcher, &pairs[i], &branch.extensions[i], 2)
            add_child(&single.node, &pairs[i])
        if not is_pruned:
            describe(&single.node, &branch)
            atomic_store(&single.n_pairs, branch.n_extensions)

    cdef Mark before_pair = searcher.stack.at
    cdef Branch pair
    i = atomic_add(&single.n_claimed, 1)
    while i < single.n_pairs:
        if try_extension(searcher, &pair, &branch, &branch.extensions[i], 2):
            search_below(searcher, &single.node.first_child[i], &pair, &branch, 2)
        release(&searcher.stack, before_pair)
        i = atomic_add(&single.n_claimed, 1)
    release(&searcher.stack, mark)
    return 0


cdef int first_lanes(Branch* branch, const Search* search, int32_t label, Stack* stack) except -1 nogil:
    cdef const Extension* extension = &search.root.extensions[label]
    cdef const Choice* choices = search.choices
    cdef const Neighbours* near
    cdef int32_t i, event
    branch.n_lanes = extension.n_hits
    branch.lanes = take_array[Lane](stack, extension.n_hits)
    for i in range(extension.n_hits):
        event = extension.hits[i].choice
        near = &search.sequences.neighbours[event]
        branch.lanes[i] = Lane(
            parent=NULL,
            start=choices + near.time_start,
            stop=choices + near.window_stop,
            taken=choices + event,
            event=event,
            record=extension.hits[i].lane,
        )
    return 0


cdef int search_below(
    Searcher* searcher, Node* node, Branch* branch, const Branch* parent, int length
) except -1 nogil:
    """Searches the patterns that begin with one of this length, which is not pruned and has its lanes."""
    cdef const Search* search = searcher.search
    find_extensions(branch, parent, &search.sequences, search.min_count, &searcher.stack)
    describe(node, branch)
    cdef Mark mark = searcher.stack.at
    cdef Branch longer
    cdef Node* child
    cdef int32_t i
    for i in range(branch.n_extensions - 1, -1, -1):
        if try_extension(searcher, &longer, branch, &branch.extensions[i], length + 1):
            child = take_array[Node](&searcher.nodes, 1)
            keep_node(searcher, child, &branch.extensions[i], length + 1)
            add_child(node, child)
            search_below(searcher, child, &longer, branch, length + 1)
        release(&searcher.stack, mark)
    return 0


cdef inline int try_extension(
    Searcher* searcher, Branch* branch, const Branch* parent, const Extension* extension, int length
) except -1 nogil:
    """Says whether an extension escapes pruning. If so, `branch` has its lanes."""
    if skips_a_step(parent, extension):
        return False
    find_lanes(branch, parent, extension, &searcher.search.sequences, &searcher.stack)
    searcher.pruner.symbols[length - 1] = extension.symbol
    return not can_prune(&searcher.pruner, branch, length)


cdef inline int keep_node(
    Searcher* searcher, Node* node, const Extension* extension, int length
) except -1 nogil:
    """Fills in a node as for a pattern that is pruned, and counts it against the limits."""
    if length > searcher.search.longest:
        give_up(searcher.search.budget, TOO_LONG)
    node[0] = Node(extension.symbol, extension.count, extension.count, 0, NULL, NULL)
    searcher.n_unreported += 1
    if searcher.n_unreported == REPORTED_AT_ONCE:
        add_patterns(searcher.search.budget, searcher.n_unreported)
        searcher.n_unreported = 0
    return 0


cdef inline void describe(Node* node, const Branch* branch) noexcept nogil:
    """Fills in the rest for a pattern that is not pruned."""
    cdef int32_t i
    node.longer_count = 0
    for i in range(branch.n_extensions):
        node.longer_count = max(node.longer_count, branch.extensions[i].count)
    for i in range(branch.n_lanes):
        if i == 0 or branch.lanes[i].record != branch.lanes[i - 1].record:
            node.records_hash += <uint32_t>mixed(branch.lanes[i].record)


cdef inline void add_child(Node* node, Node* child) noexcept nogil:
    """Puts it before the other children."""
    child.next_sibling = node.first_child
    node.first_child = child


cdef int flatten(const Search* search, int32_t[:, ::1] columns, Stack* stack) except -1 nogil:
    """Writes the nodes level by level. Children are by symbol, so this is the order of a `PatternTree`."""
    cdef const Node** queue = <const Node**>take_array[size_t](stack, columns.shape[1])
    cdef Py_ssize_t n_queued = search.sequences.n_labels
    cdef const Node* node
    cdef Py_ssize_t i
    for i in range(n_queued):
        queue[i] = &search.singles[i].node
        columns[0, i] = ROOT
    for i in range(columns.shape[1]):
        poll(search.budget)
        expect(i < n_queued, "every node that was counted is in the tree")
        node = queue[i]
        columns[1, i] = node.symbol
        columns[2, i] = node.count
        columns[3, i] = node.longer_count
        columns[4, i] = node.records_hash
        node = node.first_child
        while node != NULL:
            queue[n_queued] = node
            columns[0, n_queued] = i
            n_queued += 1
            node = node.next_sibling
    return 0
