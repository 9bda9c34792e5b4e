"""The FARPAM paper's search: breadth first, with bitmap ID lists and sorted pattern lists.

The patterns of one length are kept as a level of a prefix tree, which is their sorted list: finding a pattern
is one bisection for each of its events. Level 2 is SPAG's association graph: a pattern is extended only along
the edges from its last label.
"""

cimport cython
from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from farpam_core.data._layout cimport Layout, Triples, has_max_gap
from farpam_core.data._tree cimport ROOT
from farpam_core.matching._matcher cimport Matchers, Slot, contains
from farpam_core.runtime._control cimport (
    TOO_LONG, Mark, Stack,
    add_patterns, close_stack, give_up, open_stack, poll, release, take_array, take_zeros,
)
from farpam_core.runtime.intrinsics cimport CACHE_LINE, WORD_BITS, atomic_add, lowest_bit, popcount, words_for


cdef struct LevelNode:  # a frequent pattern
    LevelNode* parent  # NULL for the empty pattern
    LevelNode* children  # by label
    uint64_t* ids  # a bit for each record that contains the pattern; gone two levels later
    int32_t n_children, label, count
    int32_t number  # its place in the result


ctypedef LevelNode* NodePointer
ctypedef const uint64_t* IdList


cdef struct Level:  # the patterns of one length, in order
    LevelNode** nodes
    Py_ssize_t n


cdef struct LevelMemory:  # one thread's
    Stack nodes
    Stack ids[2]  # of the even and the odd lengths
    char padding[CACHE_LINE]


cdef struct Shared:  # what all threads read
    LevelNode* root
    Py_ssize_t n_words  # in an ID list
    int32_t min_count
    bint contiguous_only  # only the contiguous parts of a frequent pattern are sure to be frequent


def search(Layout layout, int32_t min_count, int max_length, int longest):
    """The parent, symbol and count of each frequent pattern, as in a `PatternTree`.

    It stops quietly at `max_length`, and gives up if it finds a pattern that is longer than `longest`.
    """
    return LevelwiseSearch(layout, min_count, longest).run(max_length, longest)


@cython.no_gc_clear
cdef class LevelwiseSearch:
    cdef Layout layout
    cdef Matchers matchers
    cdef LevelMemory* memory  # per thread
    cdef int n_threads
    cdef LevelNode root
    cdef Shared shared

    def __init__(self, Layout layout, int32_t min_count, int longest):
        self.layout = layout
        self.matchers = Matchers(layout, longest + 1)
        self.memory = take_zeros[LevelMemory](&layout.stack, self.matchers.n_threads)
        self.n_threads = self.matchers.n_threads
        cdef int thread
        for thread in range(self.n_threads):
            open_stack(&self.memory[thread].nodes, layout.stack.budget)
            open_stack(&self.memory[thread].ids[0], layout.stack.budget)
            open_stack(&self.memory[thread].ids[1], layout.stack.budget)
        self.root.number = ROOT
        self.shared = Shared(
            root=&self.root,
            n_words=words_for(layout.timeline.n_records),
            min_count=min_count,
            contiguous_only=has_max_gap(&layout.constraints),
        )

    def __dealloc__(self):
        cdef int thread
        for thread in range(self.n_threads):
            close_stack(&self.memory[thread].nodes)
            close_stack(&self.memory[thread].ids[0])
            close_stack(&self.memory[thread].ids[1])

    def run(self, int max_length, int longest):
        cdef LevelNode* root = &self.root
        cdef Level level = Level(nodes=&root, n=1)
        cdef Py_ssize_t n_before = 0
        cdef int length = 1
        levels = []  # as `number_nodes` gives them
        self.find_labels()
        while True:
            self.move_to_children(&level)
            if level.n and length > longest:
                give_up(self.layout.stack.budget, TOO_LONG)
            levels.append(number_nodes(level, n_before))
            n_before += level.n
            if level.n == 0 or length == max_length:
                return tuple(np.concatenate(levels, axis=1))
            length += 1
            self.extend_level(level, length)

    cdef int find_labels(self) except -1:
        """Makes each label of the layout a child of the root."""
        cdef const Triples* triples = &self.layout.triples
        cdef LevelNode* root = &self.root
        cdef LevelNode* child
        cdef Py_ssize_t record, run
        cdef int32_t label
        root.n_children = self.layout.timeline.n_labels
        root.children = take_zeros[LevelNode](&self.memory[0].nodes, root.n_children)
        add_patterns(self.layout.stack.budget, root.n_children)
        for label in range(root.n_children):
            child = &root.children[label]
            child.parent = root
            child.label = label
            child.ids = take_zeros[uint64_t](ids_of_length(&self.memory[0], 1), self.shared.n_words)
        for record in range(self.layout.timeline.n_records):
            poll(self.layout.stack.budget)
            for run in range(triples.first_run[record], triples.first_run[record + 1]):
                child = &root.children[triples.run_label[run]]
                child.ids[record // WORD_BITS] |= 1ULL << (record % WORD_BITS)
                child.count += 1
        return 0

    cdef int move_to_children(self, Level* level) except -1:
        """Replaces the level with the next."""
        cdef Py_ssize_t n_children = 0
        cdef Py_ssize_t i, j
        for i in range(level.n):
            n_children += level.nodes[i].n_children
        cdef LevelNode** children = take_array[NodePointer](&self.memory[0].nodes, n_children)
        n_children = 0
        for i in range(level.n):
            for j in range(level.nodes[i].n_children):
                children[n_children] = &level.nodes[i].children[j]
                n_children += 1
        level[0] = Level(nodes=children, n=n_children)
        return 0

    cdef int extend_level(self, Level level, int length) except -1:
        """Finds the children of a level, which have this length."""
        cdef Mark empty = Mark(NULL, NULL, NULL)
        cdef Slot* slots = self.matchers.slots
        cdef Py_ssize_t i
        for i in range(self.n_threads):
            release(ids_of_length(&self.memory[i], length), empty)
        self.layout.control.budget.work_done = 0
        self.layout.control.budget.work_total = level.n
        for i in prange(level.n, nogil=True, num_threads=self.n_threads, schedule="dynamic"):
            extend(&self.shared, level.nodes[i], length, &slots[threadid()], &self.memory[threadid()])
        return 0


cdef inline Stack* ids_of_length(LevelMemory* memory, int length) noexcept nogil:
    """A level is made from the one before it, so its ID lists can replace those of the one before that."""
    return &memory.ids[length & 1]


cdef object number_nodes(Level level, Py_ssize_t first_number):
    """Numbers the nodes of a level, and gives their parents, labels and counts as three rows."""
    result = np.empty((3, level.n), np.int32)
    cdef int32_t[:, ::1] rows = result
    cdef LevelNode* node
    cdef Py_ssize_t i
    for i in range(level.n):
        node = level.nodes[i]
        node.number = first_number + i
        rows[0, i] = node.parent.number
        rows[1, i] = node.label
        rows[2, i] = node.count
    return result


cdef inline LevelNode* child_of(LevelNode* node, int32_t label) noexcept nogil:
    """NULL if there is no such child, or if the node is NULL."""
    if node == NULL or node.n_children == 0:
        return NULL
    cdef LevelNode* child = node.children
    cdef int32_t n = node.n_children
    cdef int32_t half
    while n > 1:
        half = n >> 1
        child += half if child[half].label <= label else 0
        n -= half
    return child if child.label == label else NULL


cdef int extend(
    const Shared* shared, LevelNode* node, int length, Slot* slot, LevelMemory* memory
) except -1 nogil:
    """Finds the frequent patterns of this length that begin with `node`."""
    cdef Stack* stack = &slot.stack
    cdef Mark mark = stack.at
    cdef int32_t* labels = take_array[int32_t](stack, length)  # the node's, and then a candidate's last
    write_labels(node, labels, length - 1)

    # Part i is the node's pattern without event i. Whatever extends the pattern must extend each part.
    cdef int n_parts = 1 if shared.contiguous_only else length - 1
    cdef LevelNode** parts = take_array[NodePointer](stack, n_parts)
    cdef IdList* part_ids = take_array[IdList](stack, n_parts)
    cdef int i
    for i in range(n_parts):
        parts[i] = find_part(shared.root, labels, length - 1, i)

    # The candidates are the children of `edges`: all labels at first, and then those that follow the last.
    cdef LevelNode* edges = shared.root if length == 2 else &shared.root.children[node.label]
    cdef LevelNode* found = take_array[LevelNode](stack, edges.n_children)
    cdef uint64_t* ids = take_array[uint64_t](stack, shared.n_words)
    cdef const int32_t* n_in_common = NULL
    if length == 2:
        n_in_common = count_in_same_records(slot, node, shared.n_words)
    cdef int32_t n_found = 0
    cdef int32_t edge, label, count
    for edge in range(edges.n_children):
        label = edges.children[edge].label
        if n_in_common != NULL and n_in_common[label] < shared.min_count:
            continue
        if not extends_all(parts, n_parts, label, part_ids):
            continue
        labels[length - 1] = label
        count = intersect(ids, node.ids, part_ids, n_parts, shared.n_words)
        count = keep_containing(shared, slot, labels, length, ids, count)
        if count >= shared.min_count:
            found[n_found] = LevelNode(
                parent=node, children=NULL, ids=NULL, n_children=0, label=label, count=count, number=0
            )
            found[n_found].ids = take_array[uint64_t](ids_of_length(memory, length), shared.n_words)
            memcpy(found[n_found].ids, ids, shared.n_words * sizeof(uint64_t))
            n_found += 1

    if n_found:
        add_patterns(stack.budget, n_found)
        node.children = take_array[LevelNode](&memory.nodes, n_found)
        memcpy(node.children, found, n_found * sizeof(LevelNode))
        node.n_children = n_found
    atomic_add(&stack.budget.work_done, 1)
    release(stack, mark)
    return 0


cdef inline void write_labels(const LevelNode* node, int32_t* labels, int length) noexcept nogil:
    cdef int i
    for i in range(length - 1, -1, -1):
        labels[i] = node.label
        node = node.parent


cdef inline LevelNode* find_part(
    LevelNode* root, const int32_t* labels, int length, int left_out
) noexcept nogil:
    """The node of a pattern without one of its events, or NULL."""
    cdef LevelNode* node = root
    cdef int i
    for i in range(length):
        if i != left_out:
            node = child_of(node, labels[i])
    return node


cdef inline bint extends_all(LevelNode** parts, int n_parts, int32_t label, IdList* ids) noexcept nogil:
    """Whether each part has a child with this label. If so, `ids` is set to those children's ID lists."""
    cdef LevelNode* child
    cdef int i
    for i in range(n_parts):
        child = child_of(parts[i], label)
        if child == NULL:
            return False
        ids[i] = child.ids
    return True


cdef int32_t* count_in_same_records(Slot* slot, const LevelNode* node, Py_ssize_t n_words) except NULL nogil:
    """In how many of the node's records each label occurs. Among many labels, this rules out most pairs."""
    cdef const Triples* triples = slot.matcher.triples
    cdef int32_t* counts = take_zeros[int32_t](&slot.stack, slot.matcher.timeline.n_labels)
    cdef Py_ssize_t word, record, run
    cdef uint64_t bits
    for word in range(n_words):
        bits = node.ids[word]
        while bits:
            record = WORD_BITS * word + lowest_bit(bits)
            for run in range(triples.first_run[record], triples.first_run[record + 1]):
                counts[triples.run_label[run]] += 1
            bits &= bits - 1
    poll(slot.stack.budget)
    return counts


cdef inline int32_t intersect(
    uint64_t* ids, const uint64_t* first, IdList* others, int n_others, Py_ssize_t n_words
) noexcept nogil:
    """Sets `ids` to the records that are in all the lists, and gives their number."""
    cdef int32_t count = 0
    cdef int32_t i
    cdef Py_ssize_t word
    memcpy(ids, first, n_words * sizeof(uint64_t))
    for i in range(n_others):
        for word in range(n_words):
            ids[word] &= others[i][word]
    for word in range(n_words):
        count += popcount(ids[word])
    return count


cdef inline int32_t keep_containing(
    const Shared* shared, Slot* slot, const int32_t* labels, int length, uint64_t* ids, int32_t count
) except -1 nogil:
    """Clears the records that do not contain the pattern, until too few are left. Gives the new count."""
    cdef Py_ssize_t word
    cdef uint64_t bits
    cdef int bit
    for word in range(shared.n_words):
        poll(slot.stack.budget)
        if count < shared.min_count:
            break
        bits = ids[word]
        while bits:
            bit = lowest_bit(bits)
            if not contains(&slot.matcher, WORD_BITS * word + bit, labels, length, slot.witness):
                ids[word] ^= 1ULL << bit
                count -= 1
            bits &= bits - 1
    return count
