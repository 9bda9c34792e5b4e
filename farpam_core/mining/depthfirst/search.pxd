# The walk over the pattern tree, and which thread goes down which branch.

from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libcpp.algorithm cimport sort
from posix.unistd cimport usleep

from farpam_core.mining.depthfirst.candidates cimport list_candidates
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.forms cimport count_extensions, prepare_branches
from farpam_core.mining.depthfirst.frames cimport RECOUNT, Frame, KnownTree, Search, Searcher, is_root
from farpam_core.mining.depthfirst.guiding cimport (
    Guide, Progress, may_lead_on, progress_after, states_in_reach
)
from farpam_core.mining.depthfirst.paths cimport EMBEDDINGS
from farpam_core.mining.depthfirst.ranking cimport least_count
from farpam_core.mining.depthfirst.results cimport store_counts
from farpam_core.mining.depthfirst.sharing cimport (
    NO_BRANCH, Branches, end_help, offer_help, post, take_branch, withdraw
)
from farpam_core.runtime._control cimport Mark, poll, release, take_array
from farpam_core.runtime.intrinsics cimport atomic_add, atomic_load, expect, sched_yield


cdef enum:
    # Work is in operations on words. Counting one extension takes one for each word of the table and
    # WORK_PER_COUNT more, or else WORK_PER_EMBEDDING for each embedding.
    WORTH_SHARING = 4000
    WORK_PER_COUNT = 4
    WORK_PER_EMBEDDING = 8

    DEEPEST_HELP = 8  # a waiting thread nests no more branches of others than this
    TRIES_BEFORE_SLEEP = 2000  # by a thread that finds no work
    SLEEP_MICROSECONDS = 50


cdef inline int visit(Searcher* searcher, const Frame* parent, const Extension* step) except -1 nogil:
    """Finds all that is frequent beyond `step`, which is one of the extensions of `parent`."""
    cdef Search* search = searcher.search
    cdef int32_t min_count = least_count(&search.ranking, parent.length + 2)  # for the extensions of `step`
    if step.count < min_count:  # under `top`, the threshold may have risen
        return 0
    if search.goal == RECOUNT and not has_children(&search.known, step.known_node):
        return 0
    if search.guide.enters != NULL and not is_root(parent) and not is_worth_visiting(search, parent, step):
        return 0
    poll(search.budget)

    cdef Mark mark = searcher.stack.at
    cdef Frame* frame = take_array[Frame](&searcher.stack, 1)
    frame.length = parent.length + 1
    frame.pair_counts = NULL
    list_candidates(searcher, parent, step, frame)
    if frame.n_extensions:
        count_extensions(searcher, parent, step, frame, min_count)
        store_counts(searcher, frame, min_count, step.node)
    if search.guide.enters != NULL:
        follow_guide(search, parent, step, frame)
    if frame.n_extensions and frame.length + 1 < search.max_length:
        prepare_branches(searcher, parent, step, frame)
        if frame.n_extensions:
            visit_branches(searcher, frame)
    release(&searcher.stack, mark)
    return 0


cdef inline bint is_worth_visiting(
    const Search* search, const Frame* parent, const Extension* step
) noexcept nogil:
    cdef const Guide* guide = &search.guide
    cdef Progress progress = progress_after(guide, parent.progress, step.symbol)
    return may_lead_on(guide, search.outline.constraints, progress, parent.in_reach)


cdef inline void follow_guide(
    const Search* search, const Frame* parent, const Extension* step, Frame* frame
) noexcept nogil:
    """Notes how far the frame has come, and drops its extensions if none of them is worth visiting."""
    frame.progress = progress_after(&search.guide, parent.progress, step.symbol)
    frame.in_reach = states_in_reach(
        &search.guide, search.outline.constraints, frame.extensions, frame.n_extensions
    )
    cdef int32_t i
    for i in range(frame.n_extensions):
        if is_worth_visiting(search, frame, &frame.extensions[i]):
            return
    frame.n_extensions = 0


cdef inline bint has_children(const KnownTree* known, Py_ssize_t node) noexcept nogil:
    return known.first_child[node] < known.first_child[node + 1]


cdef inline int visit_branches(Searcher* searcher, Frame* frame) except -1 nogil:
    """Visits each of the frame's extensions, with the help of other threads if there is enough to do."""
    cdef Search* search = searcher.search
    cdef int64_t number
    frame.order = NULL
    if search.ranking.has_top:  # the threshold rises soonest if the best come first
        frame.order = commonest_first(searcher, frame)
    open_branches(frame)
    if is_worth_sharing(search, frame) and post(&searcher.board, &frame.branches):
        work_through(searcher, frame)
        withdraw(&searcher.board, &frame.branches)
        help_while(searcher, &frame.branches.n_helpers)
    else:
        for number in range(frame.n_extensions):
            visit(searcher, frame, branch_of(frame, number))
    return 0


cdef inline void open_branches(Frame* frame) noexcept nogil:
    frame.branches = Branches(n=frame.n_extensions, n_taken=0, n_helpers=0, frame=frame)


cdef inline const Frame* frame_of(const Branches* branches) noexcept nogil:
    cdef const Frame* frame = <const Frame*>branches.frame
    expect(&frame.branches == branches, "a list of branches points to the frame that holds it")
    return frame


cdef inline bint is_worth_sharing(const Search* search, const Frame* frame) noexcept nogil:
    """Each branch will count about as many extensions as there are branches."""
    cdef int64_t n = frame.n_extensions
    if search.n_threads == 1 or n == 1:
        return False
    if frame.form == EMBEDDINGS:
        return n * n * WORK_PER_EMBEDDING * frame.embeddings.stepping.n >= WORTH_SHARING
    return n * n * (frame.lanes.table.n_words + WORK_PER_COUNT) >= WORTH_SHARING


cdef inline int32_t* commonest_first(Searcher* searcher, const Frame* frame) except NULL nogil:
    """The numbers of the frame's extensions, the commonest first."""
    cdef int32_t n = frame.n_extensions
    cdef int32_t* order = take_array[int32_t](&searcher.stack, n)
    cdef int64_t* keys = take_array[int64_t](&searcher.stack, n)  # by count in the high half, then by number
    cdef int32_t i
    for i in range(n):
        keys[i] = <int64_t>(INT32_MAX - frame.extensions[i].count) << 32 | i
    sort(keys, keys + n)
    for i in range(n):
        order[i] = keys[i] & INT32_MAX
    return order


cdef inline const Extension* branch_of(const Frame* frame, int64_t number) noexcept nogil:
    expect(0 <= number < frame.n_extensions, "a branch is one of its frame's extensions")
    if frame.order == NULL:
        return &frame.extensions[number]
    return &frame.extensions[frame.order[number]]


cdef inline int work_through(Searcher* searcher, Frame* frame) except -1 nogil:
    """Visits the frame's branches until this thread and others have taken them all."""
    cdef int64_t number = take_branch(&frame.branches)
    cdef const Extension* branch
    while number != NO_BRANCH:
        branch = branch_of(frame, number)
        visit(searcher, frame, branch)
        if is_root(frame):
            atomic_add(&searcher.search.budget.work_done, branch.count)
        number = take_branch(&frame.branches)
    return 0


cdef inline int help_while(Searcher* searcher, const int64_t* n_busy) except -1 nogil:
    """Takes branches from the boards of all threads in turn, until `n_busy` is 0."""
    cdef Search* search = searcher.search
    cdef int64_t thread = searcher - search.searchers
    cdef int64_t n_idle_tries = 0
    cdef Branches* branches
    while atomic_load(n_busy):
        poll(search.budget)
        thread = (thread + 1) % search.n_threads
        branches = NULL
        if searcher.n_helping < DEEPEST_HELP:
            branches = offer_help(&search.searchers[thread].board)
        if branches != NULL:
            n_idle_tries = 0
            help_with(searcher, branches)
        elif n_idle_tries < TRIES_BEFORE_SLEEP:
            n_idle_tries += 1
            sched_yield()
        else:
            usleep(SLEEP_MICROSECONDS)
    return 0


cdef inline int help_with(Searcher* searcher, Branches* branches) except -1 nogil:
    """Visits one branch of a list that `offer_help` gave, if any is left."""
    cdef const Frame* frame = frame_of(branches)
    cdef int64_t number = take_branch(branches)
    if number != NO_BRANCH:
        searcher.n_helping += 1
        visit(searcher, frame, branch_of(frame, number))
        searcher.n_helping -= 1
    end_help(branches)
    return 0
