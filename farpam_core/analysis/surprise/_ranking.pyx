"""The two passes over all patterns behind `insight.surprise`.

A *link* is the node of two neighbouring events of a pattern. A single label stands as its own link.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, uint8_t

import numpy as np

from farpam_core.runtime._control cimport Budget, Control, poll
from farpam_core.data._layout cimport JOINED
from farpam_core.data._trie cimport ROOT, Nodes, Trie, child, path_to


cdef enum:
    NO_ROW = -1
    NEAR = 2  # a row does not stand for a pattern with more than this many times its count
    BLOCK = 4096  # nodes between two looks at whether to stop
    PADDING = 32  # keeps threads' scratch space off each other's cache lines


cpdef enum Merit:
    SIGNIFICANT = 1 << 19


cdef struct Chains:
    const Nodes* nodes
    const int32_t* suffix
    const int32_t* link  # of each node's last two events
    const double* affinity  # of each link: its count by chance, over the counts of its two labels
    const uint8_t* is_real  # of each link
    const double* ceiling  # for each count, the most that may be expected if it is to be significant
    float* expected
    int32_t* merit


cdef union Bits:
    float number
    int32_t bits


def score(
    Trie trie,
    const int32_t[::1] suffix,
    const int32_t[::1] link,
    const double[::1] affinity,
    const uint8_t[::1] is_real,
    const double[::1] ceiling,
    Py_ssize_t n_labels,
    Control control,
):
    """For each node, its highest expected count over all cuts, and its merit as the pattern of a row.

    Merit rises with the count times the number of pairs of labels, and has SIGNIFICANT added if it is so.
    """
    cdef int32_t n = trie.nodes.n_nodes, start, node
    results = np.empty(n, np.float32), np.empty(n, np.int32)
    cdef float[::1] expected = results[0]
    cdef int32_t[::1] merit = results[1]
    cdef int32_t[:, ::1] paths = np.empty((control.n_threads, trie.nodes.longest + PADDING), np.int32)
    cdef int32_t[:, ::1] seen_by = np.full((control.n_threads, n_labels + PADDING), -1, np.int32)
    cdef Chains chains = Chains(
        &trie.nodes, &suffix[0], &link[0], &affinity[0], &is_real[0], &ceiling[0], &expected[0], &merit[0]
    )
    for start in prange(0, n, BLOCK, nogil=True, num_threads=control.n_threads, schedule="dynamic"):
        poll(&control.budget)
        for node in range(start, start + min(BLOCK, n - start)):
            score_one(&chains, node, &paths[threadid(), 0], &seen_by[threadid(), 0])
    return results


cdef inline void score_one(const Chains* chains, int32_t node, int32_t* path, int32_t* seen) noexcept nogil:
    cdef const Nodes* nodes = chains.nodes
    cdef int length = path_to(nodes, node, path), n_labels = 0, i
    cdef int32_t rest = node, count = nodes.count[node], link, label
    cdef double expected = count if length == 1 else 0
    cdef bint is_linked = length > 1
    for i in range(length - 1, 0, -1):
        link, rest = chains.link[path[i - 1]], chains.suffix[rest] if chains.suffix[rest] >= 0 else rest
        expected = max(expected, nodes.count[path[i]] * chains.affinity[link] * nodes.count[rest])
        is_linked &= chains.is_real[link]
    for i in range(length):
        label = nodes.symbol[path[i]] & ~JOINED
        n_labels += seen[label] != node
        seen[label] = node
    # The bits of a positive float rise with it, and its first few make a key for a counting sort.
    cdef Bits merit
    merit.number = <float>count * max(n_labels * (n_labels - 1), 1) if length > 1 else 0
    cdef bint is_significant = is_linked and expected <= chains.ceiling[count]
    chains.merit[node] = (merit.bits >> 12) + SIGNIFICANT * is_significant
    chains.expected[node] = expected


cdef struct Cover:  # the rows that have both labels of a link
    int32_t first_row, first_count
    int32_t best_row, best_count  # the one with the highest count


cdef struct Folder:
    const Nodes* nodes
    const int32_t* link
    Cover* covers
    int32_t* path
    int length
    int32_t n_records, n_rows, n_significant_rows


def fold(
    Trie trie,
    const int32_t[::1] link,
    const int32_t[::1] patterns,
    int32_t n_significant,
    int32_t n_records,
    Control control,
):
    """Takes the patterns in turn: each joins a row that it is a near-copy of, or begins the next row.

    The first `n_significant` are significant. Gives each pattern's row; and for each row, its pattern and how
    much of its count earlier rows account for.
    """
    cdef int32_t n = patterns.shape[0], i, row
    cdef int32_t[:, ::1] covers = np.tile(np.array([NO_ROW, 0, NO_ROW, 0], np.int32), (np.max(link) + 1, 1))
    cdef int32_t[::1] path = np.empty(trie.nodes.longest, np.int32)
    cdef Folder folder = Folder(&trie.nodes, &link[0], <Cover*>&covers[0, 0], &path[0], 0, n_records, 0, 0)
    results = np.empty((3, n), np.int32)
    cdef int32_t[::1] row_of = results[0], heads = results[1], explained = results[2]
    cdef Budget* budget = &control.budget
    with nogil:
        for i in range(n):
            poll(budget)
            folder.length = path_to(folder.nodes, patterns[i], folder.path)
            row = row_of_most_links(&folder)
            if row == NO_ROW and i >= n_significant and folder.n_significant_rows:
                row = significant_row_of_any_pair(&folder)
            if row == NO_ROW:
                row = folder.n_rows
                heads[row], explained[row] = patterns[i], least_cover(&folder)
                begin_row(&folder)
                folder.n_significant_rows += i < n_significant
            row_of[i] = row
    return results[0].copy(), results[1, :folder.n_rows].copy(), results[2, :folder.n_rows].copy()


cdef inline int32_t covering_row(const Folder* folder, int32_t link) noexcept nogil:
    cdef const Cover* cover = &folder.covers[link]
    cdef int32_t least = (folder.nodes.count[folder.path[0]] - 1) // NEAR + 1
    if cover.first_count >= least:
        return cover.first_row
    return cover.best_row if cover.best_count >= least else NO_ROW


cdef inline int32_t row_in_same_records(const Folder* folder, int i) noexcept nogil:
    """A row with event i's label, if that is so rare that most of the pattern's records are the row's."""
    cdef int32_t label = single_of(folder, i)
    if label < 0 or folder.nodes.count[label] > folder.n_records // 2:
        return NO_ROW
    cdef const Cover* cover = &folder.covers[label]
    cdef int32_t n_elsewhere = folder.nodes.count[label] - cover.best_count
    return cover.best_row if n_elsewhere <= folder.nodes.count[folder.path[0]] // NEAR else NO_ROW


cdef inline int32_t row_of_most_links(const Folder* folder) noexcept nogil:
    """NO_ROW unless rows cover most of the links, or one row covers half of four or more.

    The row is chosen by a running vote.
    """
    cdef int n_links = max(folder.length - 1, 1), n_covered = 0, lead = 0, i
    cdef int32_t winner = NO_ROW, row
    for i in range(n_links):
        row = covering_row(folder, folder.link[folder.path[i]])
        if row == NO_ROW:
            row = row_in_same_records(folder, i)
        if row == NO_ROW and folder.length > 1:
            row = row_in_same_records(folder, i + 1)
        if row != NO_ROW:
            n_covered += 1
            winner = winner if lead else row
            lead += 1 if row == winner else -1
    return winner if 2 * n_covered > n_links or 2 * lead == n_links > 2 else NO_ROW


cdef inline int32_t single_of(const Folder* folder, int i) noexcept nogil:
    return child(folder.nodes, ROOT, folder.nodes.symbol[folder.path[i]] & ~JOINED)


cdef inline int32_t pair_of(const Folder* folder, int i, int j, int32_t joined) noexcept nogil:
    return child(folder.nodes, single_of(folder, i), folder.nodes.symbol[folder.path[j]] & ~JOINED | joined)


cdef int32_t significant_row_of_any_pair(const Folder* folder) noexcept nogil:
    """Looks at neighbours first, then at events that are ever further apart."""
    cdef int distance, i, joined
    cdef int32_t pair, row
    for distance in range(1, folder.length):
        for i in range(folder.length - distance):
            for joined in range(2):
                pair = pair_of(folder, i + distance, i, joined * JOINED)
                row = covering_row(folder, pair) if pair >= 0 else NO_ROW
                if 0 <= row < folder.n_significant_rows:
                    return row
    return NO_ROW


cdef int32_t least_cover(const Folder* folder) noexcept nogil:
    cdef int32_t least = folder.nodes.count[folder.path[0]]
    cdef int i
    for i in range(max(folder.length - 1, 1)):
        least = min(least, folder.covers[folder.link[folder.path[i]]].best_count)
    return least


cdef void begin_row(Folder* folder) noexcept nogil:
    """The row covers its labels, and every pair of them in either order."""
    cdef int i, j
    for i in range(folder.length):
        cover(folder, single_of(folder, i))
        for j in range(folder.length):
            cover(folder, pair_of(folder, i, j, 0))
            cover(folder, pair_of(folder, i, j, JOINED))
    folder.n_rows += 1


cdef inline void cover(Folder* folder, int32_t link) noexcept nogil:
    cdef int32_t count = folder.nodes.count[folder.path[0]]
    if link < 0 or count <= folder.covers[link].best_count:
        return
    if folder.covers[link].first_row == NO_ROW:
        folder.covers[link].first_row, folder.covers[link].first_count = folder.n_rows, count
    folder.covers[link].best_row, folder.covers[link].best_count = folder.n_rows, count
