"""The two passes over all patterns behind `ranking.py`: scoring each, and folding near-copies into rows.

A *link* is the node of two neighbouring events of a pattern. A single label stands as its own link.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, uint8_t

import numpy as np

from farpam_core.runtime._control cimport Budget, Control, poll
from farpam_core.data._layout cimport JOINED
from farpam_core.data._tree cimport ROOT, Nodes, Trie, child, path_to
from farpam_core.runtime.intrinsics cimport expect, one_if


cdef enum:
    NO_ROW = -1
    NEAR = 2  # a row does not stand for a pattern with more than this many times its count
    BLOCK = 4096  # nodes between two looks at whether to stop
    PADDING = 32  # keeps threads' scratch space off each other's cache lines
    DROPPED_BITS = 12  # of the 31 bits of a positive float, which leaves those below SIGNIFICANT


cpdef enum Merit:
    SIGNIFICANT = 1 << 19


cdef struct Chains:  # what `score` reads and writes
    const Nodes* nodes
    const int32_t* suffix  # of each node: see `Trie.suffixes`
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
    cdef int32_t n = trie.nodes.n_nodes
    cdef int32_t start, node
    expected_array = np.empty(n, np.float32)
    merit_array = np.empty(n, np.int32)
    cdef float[::1] expected = expected_array
    cdef int32_t[::1] merit = merit_array
    cdef int32_t[:, ::1] paths = np.empty((control.n_threads, trie.nodes.longest + PADDING), np.int32)
    cdef int32_t[:, ::1] seen_by = np.full((control.n_threads, n_labels + PADDING), -1, np.int32)
    cdef Chains chains = Chains(
        &trie.nodes, &suffix[0], &link[0], &affinity[0], &is_real[0], &ceiling[0], &expected[0], &merit[0]
    )
    for start in prange(0, n, BLOCK, nogil=True, num_threads=control.n_threads, schedule="dynamic"):
        poll(&control.budget)
        for node in range(start, start + min(BLOCK, n - start)):
            score_one(&chains, node, &paths[threadid(), 0], &seen_by[threadid(), 0])
    return expected_array, merit_array


cdef inline void score_one(const Chains* chains, int32_t node, int32_t* path, int32_t* seen) noexcept nogil:
    """`path` is scratch, and `seen` has for each label the last node in which this thread met it."""
    cdef const Nodes* nodes = chains.nodes
    cdef int length = path_to(nodes, node, path)
    cdef int32_t count = nodes.count[node]
    if length == 1:
        chains.merit[node] = 0
        chains.expected[node] = count
        return

    # Each cut leaves a prefix, `path[i]`, and the rest, with a link across it.
    cdef double expected = 0
    cdef bint are_links_real = True
    cdef int32_t rest = node
    cdef int32_t link, label
    cdef int i
    for i in range(length - 1, 0, -1):
        link = chains.link[path[i - 1]]
        expect(link >= 0, "every node has a link")
        if chains.suffix[rest] >= 0:  # if it is not in the tree, the longer pattern stands in for it
            rest = chains.suffix[rest]
        expected = max(expected, nodes.count[path[i]] * chains.affinity[link] * nodes.count[rest])
        are_links_real &= chains.is_real[link]
    chains.expected[node] = expected

    cdef int n_labels = 0
    for i in range(length):
        label = nodes.symbol[path[i]] & ~JOINED
        n_labels += one_if(seen[label] != node)
        seen[label] = node
    # The bits of a positive float rise with it, and its first few make a key for a counting sort.
    cdef Bits merit
    merit.number = <float>count * max(n_labels * (n_labels - 1), 1)
    chains.merit[node] = merit.bits >> DROPPED_BITS
    expect(chains.merit[node] < SIGNIFICANT, "merit leaves the bit for significance free")
    if are_links_real and expected <= chains.ceiling[count]:
        chains.merit[node] += SIGNIFICANT


cdef struct Cover:  # the rows that have both labels of a link
    int32_t first_row, first_count  # the earliest one, and its count
    int32_t best_row, best_count  # the one with the highest count


cdef struct Folder:  # the state of `fold`
    const Nodes* nodes
    const int32_t* link  # per node
    Cover* covers  # per link
    int32_t* path  # the pattern in hand and its prefixes, longest first; so event 0 is its last
    int length  # of that pattern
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
    cdef int32_t n = patterns.shape[0]
    cdef int32_t i, row
    no_cover = np.array([NO_ROW, 0, NO_ROW, 0], np.int32)
    cdef int32_t[:, ::1] covers = np.tile(no_cover, (np.max(link) + 1, 1))
    cdef int32_t[::1] path = np.empty(trie.nodes.longest, np.int32)
    cdef Folder folder = Folder(
        &trie.nodes,
        &link[0],
        <Cover*>&covers[0, 0],
        &path[0],
        length=0,
        n_records=n_records,
        n_rows=0,
        n_significant_rows=0,
    )
    cdef int32_t[::1] row_of = np.empty(n, np.int32)
    cdef int32_t[::1] heads = np.empty(n, np.int32)
    cdef int32_t[::1] explained = np.empty(n, np.int32)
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
                heads[row] = patterns[i]
                explained[row] = least_cover(&folder)
                begin_row(&folder)
                if i < n_significant:
                    folder.n_significant_rows += 1
            row_of[i] = row
    return np.asarray(row_of), np.array(heads[:folder.n_rows]), np.array(explained[:folder.n_rows])


cdef inline int32_t covering_row(const Folder* folder, int32_t link) noexcept nogil:
    """A row that has the link's labels, and a count near enough to that of the pattern in hand."""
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

    The row is chosen by a running majority vote (Boyer and Moore's).
    """
    cdef int n_links = max(folder.length - 1, 1)
    cdef int n_covered = 0
    cdef int lead = 0
    cdef int32_t winner = NO_ROW
    cdef int32_t row
    cdef int i
    for i in range(n_links):
        row = covering_row(folder, folder.link[folder.path[i]])
        if row == NO_ROW:
            row = row_in_same_records(folder, i)
        if row == NO_ROW and folder.length > 1:
            row = row_in_same_records(folder, i + 1)
        if row != NO_ROW:
            n_covered += 1
            if lead == 0:
                winner = row
            lead += 1 if row == winner else -1
    cdef bint are_most_covered = 2 * n_covered > n_links
    cdef bint has_winner_half = n_links > 2 and 2 * lead == n_links
    return winner if are_most_covered or has_winner_half else NO_ROW


cdef inline int32_t single_of(const Folder* folder, int i) noexcept nogil:
    """The node of event i's label alone."""
    return child(folder.nodes, ROOT, folder.nodes.symbol[folder.path[i]] & ~JOINED)


cdef inline int32_t pair_of(const Folder* folder, int i, int j, int32_t joined) noexcept nogil:
    """The node of event i's label followed by event j's. `joined` is 0, or JOINED for one step."""
    cdef int32_t second = folder.nodes.symbol[folder.path[j]] & ~JOINED
    return child(folder.nodes, single_of(folder, i), second | joined)


cdef int32_t significant_row_of_any_pair(const Folder* folder) noexcept nogil:
    """Looks at neighbours first, then at events that are ever further apart."""
    cdef int distance, i
    cdef int32_t row
    for distance in range(1, folder.length):
        for i in range(folder.length - distance):
            row = significant_row_of(folder, pair_of(folder, i + distance, i, 0))
            if row == NO_ROW:
                row = significant_row_of(folder, pair_of(folder, i + distance, i, JOINED))
            if row != NO_ROW:
                return row
    return NO_ROW


cdef inline int32_t significant_row_of(const Folder* folder, int32_t pair) noexcept nogil:
    if pair < 0:
        return NO_ROW
    cdef int32_t row = covering_row(folder, pair)
    return row if row < folder.n_significant_rows else NO_ROW


cdef int32_t least_cover(const Folder* folder) noexcept nogil:
    """How much of the pattern's count earlier rows account for, going by its least covered link."""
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
    """Notes that the row being begun has the link, if that is in the tree."""
    cdef int32_t count = folder.nodes.count[folder.path[0]]
    if link < 0 or count <= folder.covers[link].best_count:
        return
    cdef Cover* rows = &folder.covers[link]
    if rows.first_row == NO_ROW:
        rows.first_row = folder.n_rows
        rows.first_count = count
    rows.best_row = folder.n_rows
    rows.best_count = count
