# Where counts go: into new nodes, or onto those of a guide.

from libc.stdint cimport int32_t

from farpam_core.runtime._control cimport TOO_LONG, add_patterns, give_up, take
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.frames cimport Frame, Guide, Job, Node, Worker
from farpam_core.runtime.intrinsics cimport prefetch
from farpam_core.mining.depthfirst.ranking cimport enter


cdef enum:
    BORDER_PER_PATTERN = 16  # so many nodes of the border count as one against max_patterns


cdef inline int record(
    Worker* worker, Frame* frame, int32_t n, int32_t min_count, Py_ssize_t node
) except -1 nogil:
    """Records the counted extensions under their parent's node, and keeps the frequent ones in the frame."""
    cdef Job* job = worker.job
    cdef Extension* extensions = frame.frequent
    cdef int32_t i, n_frequent = 0
    if job.guide.sign:
        return add_to_guide(worker, frame, n)
    if job.keeps_border:
        write_nodes(worker, extensions, n, node)
        worker.n_unreported += n // BORDER_PER_PATTERN
    for i in range(n):
        extensions[n_frequent] = extensions[i]
        n_frequent += extensions[i].count >= min_count
    frame.n_frequent = n_frequent
    if n_frequent == 0:
        return 0

    if frame.length == job.longest:
        give_up(job.budget, TOO_LONG)
    if not job.keeps_border:
        write_nodes(worker, extensions, n_frequent, node)
    worker.n_unreported += n_frequent
    if worker.n_unreported >= 1024:
        add_patterns(job.budget, worker.n_unreported)
        worker.n_unreported = 0
    for i in range(n_frequent if job.ranking.top else 0):
        enter(&job.ranking, extensions[i].count, frame.length + 1, job.budget)
    return 0


cdef inline int add_to_guide(Worker* worker, Frame* frame, int32_t n) noexcept nogil:
    cdef const Guide* guide = &worker.job.guide
    cdef Extension* extensions = frame.frequent
    cdef Py_ssize_t i, node
    frame.n_frequent = 0
    for i in range(n):
        if extensions[i].count:
            node = extensions[i].node
            guide.count[node] += guide.sign * extensions[i].count
            if guide.is_inner[node]:
                extensions[frame.n_frequent] = extensions[i]
                frame.n_frequent += 1
                prefetch(guide.symbol + guide.first_child[node])
                prefetch(guide.count + guide.first_child[node])
            else:
                worker.border_peak = max(worker.border_peak, guide.count[node])
    return 0


cdef inline int write_nodes(
    Worker* worker, Extension* extensions, int32_t n, Py_ssize_t parent
) except -1 nogil:
    cdef Node* nodes = <Node*>take(&worker.nodes, (n + 1) * sizeof(Node)) + 1
    cdef int32_t i
    (nodes - 1).count = n
    for i in range(n):
        nodes[i] = Node(extensions[i].symbol, extensions[i].count, NULL)
        extensions[i].node = <Py_ssize_t>&nodes[i]
    (<Node*>parent).children = nodes
    worker.n_nodes += n
    return 0
