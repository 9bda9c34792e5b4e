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

from farpam_core.runtime._control cimport (
    TOO_LONG, Mark, Stack, add_patterns, close_stack, open_stack, poll, give_up, take, take_zeroed
)
from farpam_core.data._layout cimport Layout, Triples, has_max_gap
from farpam_core.matching._matcher cimport Matchers, Slot, contains
from farpam_core.runtime.intrinsics cimport atomic_add, lowest_bit, popcount


cdef struct Node:
    Node* parent  # NULL for the empty pattern
    Node* children  # by label
    uint64_t* ids  # a bit for each record that contains the pattern; gone two levels later
    int32_t n_children, label, count, number


cdef struct Memory:  # one thread's
    Stack nodes
    Stack ids[2]  # of the odd and the even lengths
    char padding[64]


cdef struct Task:
    Node* root
    Py_ssize_t n_words
    int32_t min_count
    bint contiguous_only  # only the contiguous parts of a frequent pattern are sure to be frequent


def search(Layout layout, int32_t min_count, int max_length, int longest):
    """The parent, symbol and count of each frequent pattern, as in a `PatternTree`."""
    return Search(layout, min_count, longest).run(max_length, longest)


@cython.no_gc_clear
cdef class Search:
    cdef Layout layout
    cdef Matchers matchers
    cdef Memory* memory
    cdef int n_threads
    cdef Node root
    cdef Task task

    def __init__(self, Layout layout, int32_t min_count, int longest):
        self.layout = layout
        self.matchers = Matchers(layout, longest + 1)
        self.memory = <Memory*>take_zeroed(&layout.stack, self.matchers.n_threads * sizeof(Memory))
        self.n_threads = self.matchers.n_threads
        cdef int thread
        for thread in range(self.n_threads):
            open_stack(&self.memory[thread].nodes, layout.stack.budget)
            self.memory[thread].ids[0] = self.memory[thread].ids[1] = self.memory[thread].nodes
        self.task = Task(
            &self.root, (layout.timeline.n_records + 63) // 64, min_count, has_max_gap(&layout.rules)
        )

    def __dealloc__(self):
        cdef int thread
        for thread in range(self.n_threads):
            close_stack(&self.memory[thread].nodes)
            close_stack(&self.memory[thread].ids[0])
            close_stack(&self.memory[thread].ids[1])

    def run(self, int max_length, int longest):
        cdef Node* root = &self.root
        cdef Node** level = &root
        cdef Py_ssize_t n = 1, n_before = 0
        cdef int length = 1
        parts = [np.empty((3, 0), np.int32)]
        root.number = -1
        self.find_labels()
        while True:
            level = self.gather_children(level, &n)
            if n and length > longest:
                give_up(self.layout.stack.budget, TOO_LONG)
            parts.append(number_nodes(level, n, n_before))
            n_before += n
            if n == 0 or length == max_length:
                return tuple(np.concatenate(parts, axis=1))
            length += 1
            self.extend_level(level, n, length)

    cdef int find_labels(self) except -1:
        cdef Node* root = &self.root
        cdef Py_ssize_t record, run
        cdef int32_t label
        root.n_children = self.layout.timeline.n_labels
        root.children = <Node*>take_zeroed(&self.memory.nodes, root.n_children * sizeof(Node))
        add_patterns(self.layout.stack.budget, root.n_children)
        for label in range(root.n_children):
            root.children[label].parent = root
            root.children[label].label = label
            root.children[label].ids = <uint64_t*>take_zeroed(&self.memory.ids[1], self.task.n_words * 8)
        for record in range(self.layout.timeline.n_records):
            for run in range(
                self.layout.triples.first_run[record], self.layout.triples.first_run[record + 1]
            ):
                label = self.layout.triples.run_label[run]
                root.children[label].ids[record >> 6] |= 1ULL << (record & 63)
                root.children[label].count += 1
        return 0

    cdef Node** gather_children(self, Node** level, Py_ssize_t* n) except NULL:
        cdef Py_ssize_t i, j, n_children = 0
        for i in range(n[0]):
            n_children += level[i].n_children
        cdef Node** children = <Node**>take(&self.memory.nodes, n_children * sizeof(Node*))
        n_children = 0
        for i in range(n[0]):
            for j in range(level[i].n_children):
                children[n_children] = &level[i].children[j]
                n_children += 1
        n[0] = n_children
        return children

    cdef int extend_level(self, Node** level, Py_ssize_t n, int length) except -1:
        cdef Py_ssize_t i
        for i in range(self.n_threads):
            self.memory[i].ids[length & 1].at = Mark(NULL, NULL, NULL)
        self.layout.control.budget.work_done = 0
        self.layout.control.budget.work_total = n
        for i in prange(n, nogil=True, num_threads=self.n_threads, schedule="dynamic"):
            extend(&self.task, level[i], length, &self.matchers.slots[threadid()], &self.memory[threadid()])
        return 0


cdef object number_nodes(Node** level, Py_ssize_t n, Py_ssize_t first_number):
    result = np.empty((3, n), np.int32)
    cdef int32_t[:, ::1] columns = result
    cdef Py_ssize_t i
    for i in range(n):
        level[i].number = first_number + i
        columns[0, i], columns[1, i], columns[2, i] = level[i].parent.number, level[i].label, level[i].count
    return result


cdef inline Node* child_of(Node* node, int32_t label) noexcept nogil:
    if node == NULL or node.n_children == 0:
        return NULL
    cdef Node* child = node.children
    cdef int32_t n = node.n_children, half
    while n > 1:
        half = n >> 1
        child += half if child[half].label <= label else 0
        n -= half
    return child if child.label == label else NULL


cdef int extend(const Task* task, Node* node, int length, Slot* slot, Memory* memory) except -1 nogil:
    """Finds the frequent patterns of this length that begin with `node`."""
    cdef Stack* stack = &slot.stack
    cdef Mark mark = stack.at
    cdef int32_t* labels = <int32_t*>take(stack, length * sizeof(int32_t))
    cdef Node* ancestor = node
    cdef int i, j, n_parts = 1 if task.contiguous_only else length - 1
    for i in range(length - 2, -1, -1):
        labels[i] = ancestor.label
        ancestor = ancestor.parent

    # Part i is the pattern without event i. Whatever extends the pattern must extend each part.
    cdef Node** parts = <Node**>take(stack, n_parts * sizeof(Node*))
    cdef const uint64_t** part_ids = <const uint64_t**>take(stack, n_parts * sizeof(uint64_t*))
    for i in range(n_parts):
        parts[i] = task.root
        for j in range(length - 1):
            if j != i:
                parts[i] = child_of(parts[i], labels[j])

    cdef Node* edges = task.root if length == 2 else &task.root.children[node.label]
    cdef Node* found = <Node*>take(stack, edges.n_children * sizeof(Node))
    cdef uint64_t* ids = <uint64_t*>take(stack, task.n_words * 8)
    cdef const int32_t* shared = count_shared(slot, node, task.n_words) if length == 2 else NULL
    cdef Node* part
    cdef int32_t edge, count, n_found = 0
    for edge in range(edges.n_children):
        if shared != NULL and shared[edge] < task.min_count:
            continue
        labels[length - 1] = edges.children[edge].label
        for i in range(n_parts):
            part = child_of(parts[i], labels[length - 1])
            if part == NULL:
                break
            part_ids[i] = part.ids
        else:
            count = intersect(ids, node.ids, part_ids, n_parts, task.n_words)
            count = check(task, slot, labels, length, ids, count)
            if count >= task.min_count:
                found[n_found] = Node(node, NULL, NULL, 0, labels[length - 1], count, 0)
                found[n_found].ids = <uint64_t*>take(&memory.ids[length & 1], task.n_words * 8)
                memcpy(found[n_found].ids, ids, task.n_words * 8)
                n_found += 1
    if n_found:
        add_patterns(stack.budget, n_found)
        node.children = <Node*>memcpy(
            take(&memory.nodes, n_found * sizeof(Node)), found, n_found * sizeof(Node)
        )
        node.n_children = n_found
    atomic_add(&stack.budget.work_done, 1)
    stack.at = mark
    return 0


cdef int32_t* count_shared(Slot* slot, const Node* node, Py_ssize_t n_words) except NULL nogil:
    """In how many of a label's records each label occurs. Among many labels, it spares most ID lists."""
    cdef const Triples* triples = slot.matcher.triples
    cdef int32_t* counts = <int32_t*>take_zeroed(
        &slot.stack, slot.matcher.timeline.n_labels * sizeof(int32_t)
    )
    cdef Py_ssize_t word, record, run
    cdef uint64_t bits
    for word in range(n_words):
        bits = node.ids[word]
        while bits:
            record = 64 * word + lowest_bit(bits)
            for run in range(triples.first_run[record], triples.first_run[record + 1]):
                counts[triples.run_label[run]] += 1
            bits &= bits - 1
    poll(slot.stack.budget)
    return counts


cdef inline int32_t intersect(
    uint64_t* ids, const uint64_t* first, const uint64_t** others, int n_others, Py_ssize_t n_words
) noexcept nogil:
    cdef Py_ssize_t word
    cdef int32_t i, count = 0
    memcpy(ids, first, n_words * 8)
    for i in range(n_others):
        for word in range(n_words):
            ids[word] &= others[i][word]
    for word in range(n_words):
        count += popcount(ids[word])
    return count


cdef inline int32_t check(
    const Task* task, Slot* slot, const int32_t* labels, int length, uint64_t* ids, int32_t count
) except -1 nogil:
    """Clears the records that do not contain the pattern, until too few are left. Gives the new count."""
    cdef Py_ssize_t word
    cdef uint64_t bits
    for word in range(task.n_words):
        poll(slot.stack.budget)
        if count < task.min_count:
            break
        bits = ids[word]
        while bits:
            if not contains(&slot.matcher, 64 * word + lowest_bit(bits), labels, length, slot.witness):
                ids[word] ^= bits & -bits
                count -= 1
            bits &= bits - 1
    return count
