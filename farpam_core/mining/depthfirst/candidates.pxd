# Which extensions of a pattern are worth counting.

from libc.stdint cimport int32_t, uint64_t

from farpam_core.runtime._control cimport take
from farpam_core.data._layout cimport JOINED, has_max_gap
from farpam_core.mining.depthfirst._outline cimport Outline, may_follow
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.frames cimport BITS, HITS, Frame, Guide, Job, Worker
from farpam_core.mining.depthfirst.ranking cimport least_count
from farpam_core.mining.depthfirst.tables cimport Column


cdef enum:
    MOST_PAIRS_CHECKED = 16  # among more extensions than this, nearly each has a partner


cdef inline int32_t list_candidates(
    Worker* worker, const Frame* parent, const Extension* step, Extension** result
) except -1 nogil:
    """The extensions of `step` that may be frequent, by symbol.

    A label must follow the pattern's last one in the association graph. Without a limit on gaps, it must be
    frequent after the pattern's parent too.
    """
    cdef const Job* job = worker.job
    cdef int32_t n
    if parent.length == 0 or has_max_gap(job.outline.rules):
        n = list_successors(worker, parent, step.symbol & ~JOINED, result)
    else:
        n = (1 + job.outline.rules.together) * parent.n_frequent
        result[0] = <Extension*>take(&worker.stack, n * sizeof(Extension))
        if parent.pair_counts != NULL:
            n = list_counted(job, parent, step, result[0])
        else:
            n = list_siblings(&job.outline, parent, step, result[0])
    return keep_guided(&job.guide, step.node, result[0], n) if job.guide.sign else n


cdef inline int32_t list_siblings(
    const Outline* outline, const Frame* parent, const Extension* step, Extension* found
) noexcept nogil:
    cdef int32_t last = step.symbol & ~JOINED, i, symbol, n = 0
    for i in range(parent.n_frequent):
        found[n] = parent.frequent[i]
        n += found[n].symbol < JOINED and may_follow(outline, last, found[n].symbol)
    for i in range(parent.n_frequent if outline.rules.together else 0):
        symbol = parent.frequent[i].symbol
        if symbol > step.symbol and symbol & JOINED == step.symbol & JOINED:
            found[n] = parent.frequent[i]
            found[n].symbol |= JOINED
            n += may_follow(outline, last, symbol & ~JOINED)
    return n


cdef inline int32_t list_counted(
    const Job* job, const Frame* parent, const Extension* step, Extension* found
) noexcept nogil:
    """The same, with their counts, where the parent has counted two steps ahead."""
    cdef const int32_t* counts = parent.pair_counts + (step - parent.frequent) * parent.n_frequent
    cdef int32_t least = 0 if job.keeps_border else least_count(&job.ranking, parent.length + 2), i, n = 0
    for i in range(parent.n_frequent):
        if counts[i] >= least and may_follow(&job.outline, step.symbol, parent.frequent[i].symbol):
            found[n] = parent.frequent[i]
            found[n].count = counts[i]
            n += 1
    return n


cdef inline int32_t list_successors(
    Worker* worker, const Frame* parent, int32_t last, Extension** result
) except -1 nogil:
    cdef const Outline* outline = &worker.job.outline
    cdef bint takes_all = parent.length == 0 and worker.job.keeps_border  # the border has every pair
    cdef int32_t n_labels = outline.timeline.n_labels if takes_all else outline.n_successors[last]
    cdef int32_t n_kinds = 1 + outline.rules.together, joined, i, label, n = 0
    cdef Extension* found = <Extension*>take(&worker.stack, n_kinds * n_labels * sizeof(Extension))
    for joined in range(n_kinds):
        for i in range(n_labels):
            label = i if takes_all else outline.successors[last][i]
            found[n].symbol = label | JOINED * joined
            if parent.form == HITS:
                found[n].count = outline.pair_counts[last][i]
            elif parent.length and parent.form == BITS:  # under gaps a table has every label
                found[n].column = &parent.lanes.table.columns[label]
            n += not joined or label > last
    result[0] = found
    return n


cdef inline int32_t keep_guided(
    const Guide* guide, Py_ssize_t node, Extension* found, int32_t n
) noexcept nogil:
    """Keeps the extensions that are children of the guide's node."""
    cdef Py_ssize_t child = guide.first_child[node], end = guide.first_child[node + 1], i = 0, n_kept = 0
    cdef int32_t wanted, known
    while i < n and child < end:
        wanted, known = found[i].symbol, guide.symbol[child]
        if wanted == known:
            found[n_kept] = found[i]
            found[n_kept].node = child
            n_kept += 1
        i += wanted <= known
        child += known <= wanted
    return n_kept


cdef inline int32_t keep_paired(Worker* worker, const Frame* parent, Frame* frame) noexcept nogil:
    """Keeps the frequent extensions that may be frequent before or after another, and says how many they are.

    For that, the two must be frequent in that order after the pattern's parent too.
    """
    cdef Py_ssize_t n = frame.n_frequent, i, j, n_kept = 0
    cdef const int32_t* row
    cdef const Outline* outline = &worker.job.outline
    cdef Extension* frequent = frame.frequent
    cdef const Column* columns = parent.lanes.table.columns
    cdef int32_t min_count = least_count(&worker.job.ranking, frame.length + 2)
    if n > MOST_PAIRS_CHECKED:
        return n
    cdef uint64_t paired = 0, seconds
    for i in range(n):
        seconds = 0
        if parent.pair_counts != NULL:
            row = parent.pair_counts + (frequent[i].column - columns) * parent.n_frequent
            for j in range(n):
                seconds |= <uint64_t>(row[frequent[j].column - columns] >= min_count) << j
        else:
            for j in range(n):
                seconds |= <uint64_t>may_follow(outline, frequent[i].symbol, frequent[j].symbol) << j
        paired |= seconds | <uint64_t>(seconds != 0) << i
    for i in range(n):
        frequent[n_kept] = frequent[i]
        n_kept += paired >> i & 1
    frame.n_frequent = n_kept
    return n_kept
