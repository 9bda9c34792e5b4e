# The walk over the pattern tree, and who goes down which branch.

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from posix.unistd cimport usleep

from farpam_core.runtime._control cimport Mark, poll, take
from farpam_core.mining.depthfirst.candidates cimport list_candidates
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.forms cimport count, prepare
from farpam_core.mining.depthfirst.frames cimport FRONTIERS, Frame, Guide, Job, Worker
from farpam_core.runtime.intrinsics cimport atomic_add, atomic_load, sched_yield
from farpam_core.mining.depthfirst.ranking cimport least_count
from farpam_core.mining.depthfirst.recording cimport record
from farpam_core.mining.depthfirst.sharing cimport Branches, end_help, offer_help, post, take_branch, withdraw


cdef enum:
    WORTH_SHARING = 4000  # in operations on words
    DEEPEST_HELP = 8  # a waiting thread nests no more branches of others than this


cdef inline int visit(Worker* worker, const Frame* parent, const Extension* step) except -1 nogil:
    """Finds all that is frequent beyond one extension of `parent`."""
    cdef Job* job = worker.job
    cdef int32_t min_count = least_count(&job.ranking, parent.length + 2), n
    if step.count < min_count or job.guide.sign and not has_children(&job.guide, step.node):
        return 0
    poll(job.budget)
    cdef Mark mark = worker.stack.at
    cdef Frame* frame = <Frame*>take(&worker.stack, sizeof(Frame))
    frame.length = parent.length + 1
    frame.pair_counts = NULL
    n = list_candidates(worker, parent, step, &frame.frequent)
    if n:
        count(worker, parent, step, frame, n, min_count)
        record(worker, frame, n, min_count, step.node)
        if frame.n_frequent and frame.length + 1 < job.max_length:
            prepare(worker, parent, step, frame)
            if frame.n_frequent:
                go_down(worker, frame)
    worker.stack.at = mark
    return 0


cdef inline bint has_children(const Guide* guide, Py_ssize_t node) noexcept nogil:
    return guide.first_child[node] < guide.first_child[node + 1]


cdef inline int go_down(Worker* worker, Frame* frame) except -1 nogil:
    cdef Job* job = worker.job
    cdef int64_t n = frame.n_frequent, number
    frame.order = by_falling_count(worker, frame) if job.ranking.top else NULL
    frame.branches = Branches(n, 0, 0, frame)
    cdef int64_t size = 16 * frame.frontiers.n if frame.form == FRONTIERS else frame.lanes.table.n_words + 4
    cdef bint is_worth_sharing = job.n_workers > 1 and n > 1 and n * n * size >= WORTH_SHARING
    if not (is_worth_sharing and post(&worker.board, &frame.branches)):
        for number in range(n):
            visit(worker, frame, branch_of(frame, number))
        return 0
    work_through(worker, &frame.branches)
    withdraw(&worker.board)
    return help_while(worker, &frame.branches.n_helpers)


cdef inline int64_t* by_falling_count(Worker* worker, const Frame* frame) except NULL nogil:
    cdef int64_t* order = <int64_t*>take(&worker.stack, frame.n_frequent * 8)
    cdef int32_t i
    for i in range(frame.n_frequent):
        order[i] = <int64_t>(0x7FFFFFFF - frame.frequent[i].count) << 32 | i
    sort(order, order + frame.n_frequent)
    return order


cdef inline const Extension* branch_of(const Frame* frame, int64_t number) noexcept nogil:
    return &frame.frequent[number if frame.order == NULL else frame.order[number] & 0x7FFFFFFF]


cdef inline int work_through(Worker* worker, Branches* branches) except -1 nogil:
    cdef const Frame* frame = <Frame*>branches.owner
    cdef int64_t number = take_branch(branches)
    while number >= 0:
        visit(worker, frame, branch_of(frame, number))
        if frame.length == 0:
            atomic_add(&worker.job.budget.work_done, branch_of(frame, number).count)
        number = take_branch(branches)
    return 0


cdef inline int help_while(Worker* worker, const int64_t* n_busy) except -1 nogil:
    """Takes branches from other threads until `n_busy` is 0."""
    cdef Job* job = worker.job
    cdef Branches* branches
    cdef int64_t turn = worker - <Worker*>job.workers, number, n_idle = 0
    while atomic_load(n_busy):
        poll(job.budget)
        turn = (turn + 1) % job.n_workers
        branches = (
            offer_help(&(<Worker*>job.workers)[turn].board) if worker.n_helping < DEEPEST_HELP else NULL
        )
        if branches == NULL:
            n_idle += 1
            if n_idle > 2000:
                usleep(50)
            else:
                sched_yield()
            continue
        n_idle, number = 0, take_branch(branches)
        if number >= 0:
            worker.n_helping += 1
            visit(worker, <Frame*>branches.owner, branch_of(<Frame*>branches.owner, number))
            worker.n_helping -= 1
        end_help(branches)
    return 0
