"""The default engine: depth first, and bit-parallel wherever the rules allow."""

cimport cython
from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from farpam_core.runtime._control cimport (
    add_patterns, close_buffer, close_stack, open_stack, take, take_zeroed
)
from farpam_core.data._layout cimport Layout
from farpam_core.matching._matcher cimport close_matcher, open_matcher
from farpam_core.mining.depthfirst._outline cimport draw_graph, draw_outline
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.frames cimport BITS, FRONTIERS, HITS, Frame, Guide, Job, Node, Worker
from farpam_core.mining.depthfirst.frontiers cimport open_scanner
from farpam_core.runtime.intrinsics cimport atomic_add, prefetch
from farpam_core.mining.depthfirst.ranking cimport least_count
from farpam_core.mining.depthfirst.recording cimport record
from farpam_core.mining.depthfirst.search cimport by_falling_count, help_while, work_through
from farpam_core.mining.depthfirst.sharing cimport Branches
from farpam_core.mining.depthfirst.tables cimport open_bench


def search(
    Layout layout, int32_t min_count, int max_length, int longest, int64_t top, bint border, bint may_branch
):
    """The parent, symbol and count of each frequent pattern, as in a `PatternTree`.

    With `top`, some more than that many may come. With `border`, so do the patterns that were counted and
    found wanting. Without `may_branch`, nested intervals are left to the matcher.
    """
    cdef Search run = Search(layout, min_count, max_length, longest, may_branch)
    run.job.ranking.top = top
    run.job.keeps_border = border
    run.walk(<Py_ssize_t>&run.root)
    return run.flatten()


def recount(
    Layout layout,
    const int32_t[::1] first_child,
    const int32_t[::1] symbol,
    const uint8_t[::1] is_inner,
    int32_t[::1] count,
    int32_t sign,
):
    """Adds to each count in a tree with a border the records that contain its pattern, times `sign`.

    The children of node i start at `first_child[i + 1]`, and each label of the layout is a child of the root.
    Gives the highest count on the border among those that it looked at.
    """
    cdef Search run = Search(layout, 1, 0xFFFF, 0xFFFF, True)
    run.job.guide = Guide(&first_child[1], &symbol[0], &is_inner[0], &count[0], sign)
    run.walk(-1)
    return max([run.workers[i].border_peak for i in range(run.job.n_workers)])


@cython.no_gc_clear
cdef class Search:
    cdef Layout layout
    cdef Job job
    cdef Worker* workers
    cdef Node root

    def __init__(self, Layout layout, int32_t min_count, int max_length, int longest, bint may_branch):
        cdef Job* job = &self.job
        self.layout = layout
        job.budget = layout.stack.budget
        job.ranking.cut = <int64_t>min_count << 16
        job.max_length, job.longest = max_length, longest
        draw_outline(&job.outline, layout, may_branch)
        if not job.outline.fits_lanes:
            layout.sort_triples()
        self.workers = <Worker*>take_zeroed(&layout.stack, layout.control.n_threads * sizeof(Worker))
        job.workers = self.workers
        job.n_workers = layout.control.n_threads
        cdef Worker* worker
        cdef int i
        for i in range(job.n_workers):
            worker = &self.workers[i]
            worker.job = job
            open_stack(&worker.stack, job.budget)
            open_stack(&worker.nodes, job.budget)
            open_bench(&worker.bench, &job.outline, &worker.stack)
            open_matcher(&worker.scanner.matcher, layout, &worker.stack)
            open_scanner(&worker.scanner)

    def __dealloc__(self):
        cdef Worker* worker
        cdef int i
        for i in range(self.job.n_workers):
            worker = &self.workers[i]
            close_buffer(&worker.scanner.found, self.job.budget)
            close_matcher(&worker.scanner.matcher)
            close_stack(&worker.stack)
            close_stack(&worker.nodes)
        close_buffer(&self.job.ranking.heap, self.job.budget)

    cdef int walk(self, Py_ssize_t root) except -1:
        cdef Job* job = &self.job
        cdef Worker* workers = self.workers
        cdef int32_t n_labels = job.outline.timeline.n_labels, i
        cdef Frame* frame = <Frame*>take_zeroed(&workers.stack, sizeof(Frame))
        frame.form = HITS if job.outline.counts_pairs else BITS if job.outline.fits_lanes else FRONTIERS
        frame.frequent = <Extension*>take(&workers.stack, n_labels * sizeof(Extension))
        for i in range(n_labels):
            frame.frequent[i] = Extension(i, job.outline.count[i], NULL, NULL, i)
            job.budget.work_total += job.outline.count[i]
        record(workers, frame, n_labels, least_count(&job.ranking, 1), root)
        cdef int64_t n_busy = 0
        cdef bint lists_all = job.keeps_border and frame.form == HITS
        if job.max_length > 1:
            draw_graph(&job.outline, self.layout, least_count(&job.ranking, 2), lists_all)
            frame.order = by_falling_count(workers, frame)
            frame.branches = Branches(frame.n_frequent, 0, 0, frame)
            for i in prange(
                job.n_workers, nogil=True, num_threads=job.n_workers, schedule="static", chunksize=1
            ):
                take_part(&workers[i], &frame.branches, &n_busy)
        for i in range(job.n_workers):
            add_patterns(job.budget, workers[i].n_unreported)
        return 0

    cdef tuple flatten(self):
        """The nodes level by level. Children are by symbol, so this is the order of a `PatternTree`."""
        cdef Py_ssize_t n = 0, i
        for i in range(self.job.n_workers):
            n += self.workers[i].n_nodes
        arrays = tuple([np.empty(n, np.int32) for _ in range(3)])
        cdef int32_t[::1] parent = arrays[0], symbol = arrays[1], count = arrays[2]
        cdef Family* queue = <Family*>take(&self.workers.stack, (n + 9) * sizeof(Family))
        cdef Py_ssize_t head = 0, tail = self.root.children != NULL, at = 0
        cdef const Node* children
        queue[0] = Family(self.root.children, -1)
        with nogil:
            while head < tail:
                if head + 8 < tail:
                    prefetch(queue[head + 8].children - 1)
                children = queue[head].children
                for i in range((children - 1).count):
                    parent[at] = queue[head].parent
                    symbol[at], count[at] = children[i].symbol, children[i].count
                    queue[tail] = Family(children[i].children, at)
                    tail += children[i].children != NULL
                    at += 1
                head += 1
        return arrays


cdef struct Family:
    const Node* children
    int32_t parent


cdef int take_part(Worker* worker, Branches* first_labels, int64_t* n_busy) except -1 nogil:
    atomic_add(n_busy, 1)
    work_through(worker, first_labels)
    atomic_add(n_busy, -1)
    return help_while(worker, n_busy)
