"""The two passes over all patterns behind `ranking.py`: scoring each, and folding near-copies into rows.

A *link* is the node of two neighbouring events of a pattern. A single label stands as its own link. A row
*covers* a link if it has the link's subjects and a count near that of the pattern. docs/analysis.md states
the method.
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
    NEAR = 2  # a row does not stand for a pattern whose count is more than this many times the row's
    BLOCK = 4096  # nodes between two looks at whether to stop
    PADDING = 32  # keeps threads' scratch space off each other's cache lines
    DROPPED_BITS = 12  # of the 31 bits of a positive float; the other 19 are a merit, below SIGNIFICANT


cpdef enum Merit:
    ONE_SUBJECT = 0
    SIGNIFICANT = 1 << 19


cdef struct Scoring:  # what `score` reads and writes
    const Nodes* nodes
    const int32_t* suffix  # of each node: see `Trie.suffixes`
    const int32_t* link  # of each node's last two events
    const double* affinity  # of each link: its count by chance, over the counts of its two labels
    const uint8_t* is_real  # of each link
    const uint8_t* may_extend  # of each link: whether it passes in a pattern that has a real one
    const double* ceiling  # for each count, the most that may be expected if it is to be significant
    const int32_t* subject  # of each label
    float* expected
    int32_t* merit


cdef union FloatBits:
    float number
    int32_t bits


def score(
    Trie trie,
    const int32_t[::1] suffix,
    const int32_t[::1] link,
    const double[::1] affinity,
    const uint8_t[::1] is_real,
    const uint8_t[::1] may_extend,
    const double[::1] ceiling,
    const int32_t[::1] subject,
    Control control,
):
    """For each node, its highest expected count over all cuts, and its merit as the pattern of a row.

    Merit rises with the count times the number of pairs of subjects. A significant node's has SIGNIFICANT
    added.
    """
    cdef int32_t n = trie.nodes.n_nodes
    cdef int32_t start, node
    expected_array = np.empty(n, np.float32)
    merit_array = np.empty(n, np.int32)
    cdef float[::1] expected = expected_array
    cdef int32_t[::1] merit = merit_array
    cdef int32_t[:, ::1] paths = np.empty((control.n_threads, trie.nodes.longest + PADDING), np.int32)
    cdef int32_t[:, ::1] seen_by = np.full((control.n_threads, len(subject) + PADDING), -1, np.int32)
    cdef Scoring scoring = Scoring(
        &trie.nodes,
        &suffix[0],
        &link[0],
        &affinity[0],
        &is_real[0],
        &may_extend[0],
        &ceiling[0],
        &subject[0],
        &expected[0],
        &merit[0],
    )
    for start in prange(0, n, BLOCK, nogil=True, num_threads=control.n_threads, schedule="dynamic"):
        poll(&control.budget)
        for node in range(start, start + min(BLOCK, n - start)):
            score_one(&scoring, node, &paths[threadid(), 0], &seen_by[threadid(), 0])
    return expected_array, merit_array


cdef inline void score_one(
    const Scoring* scoring, int32_t node, int32_t* path, int32_t* seen
) noexcept nogil:
    """`path` is scratch, and `seen` has for each subject the last node in which this thread met it."""
    cdef const Nodes* nodes = scoring.nodes
    cdef int length = path_to(nodes, node, path)
    cdef int32_t count = nodes.count[node]
    if length == 1:
        scoring.merit[node] = ONE_SUBJECT
        scoring.expected[node] = count
        return

    # Each cut leaves a prefix, `path[i]`, and the rest, with a link across it.
    cdef double expected = 0
    cdef bint has_real_link = False
    cdef bint do_links_pass = True
    cdef int32_t rest = node
    cdef int32_t link, subject, n_rest
    cdef int i
    for i in range(length - 1, 0, -1):
        link = scoring.link[path[i - 1]]
        expect(link >= 0, "every node has a link")
        if rest >= 0:
            rest = scoring.suffix[rest]
        n_rest = nodes.count[rest] if rest >= 0 else most_count(scoring, path, i)
        expected = max(expected, nodes.count[path[i]] * scoring.affinity[link] * n_rest)
        has_real_link |= scoring.is_real[link]
        do_links_pass &= scoring.may_extend[link]
    scoring.expected[node] = expected

    cdef int n_subjects = 0
    for i in range(length):
        subject = scoring.subject[nodes.symbol[path[i]] & ~JOINED]
        n_subjects += one_if(seen[subject] != node)
        seen[subject] = node
    # The bits of a positive float rise with it, and its first few make a key for a counting sort.
    cdef FloatBits merit
    merit.number = <float>count * n_subjects * (n_subjects - 1)
    scoring.merit[node] = merit.bits >> DROPPED_BITS
    expect(scoring.merit[node] < SIGNIFICANT, "merit leaves the bit for significance free")
    if has_real_link and do_links_pass and expected <= scoring.ceiling[count]:
        scoring.merit[node] += SIGNIFICANT


cdef int32_t most_count(const Scoring* scoring, const int32_t* path, int n_events) noexcept nogil:
    """A bound on the count of a pattern's last events, for a tree that lacks them: their rarest link's."""
    cdef const Nodes* nodes = scoring.nodes
    cdef int32_t most = nodes.count[child(nodes, ROOT, nodes.symbol[path[0]] & ~JOINED)]
    cdef int i
    for i in range(n_events - 1):
        most = min(most, nodes.count[scoring.link[path[i]]])
    return most


cdef struct Cover:  # the rows that have both subjects of a link
    int32_t first_row, first_count  # the earliest one, and its count
    int32_t best_row, best_count  # the one with the highest count


cdef struct Folding:  # the state of `fold`
    const Nodes* nodes
    const int32_t* link  # per node
    const int32_t* cover_of_link  # an index into `covers`
    Cover* covers
    int32_t* path  # the pattern in hand and its prefixes, longest first; so events are numbered backwards
    int length  # of that pattern
    int32_t n_trials, n_rows, n_significant_rows


def fold(
    Trie trie,
    const int32_t[::1] link,
    const int32_t[::1] cover_of_link,
    const int32_t[::1] patterns,
    int32_t n_significant,
    int32_t n_trials,
    Control control,
):
    """Takes the patterns in turn: each joins a row that it is a near-copy of, or begins the next row.

    The first `n_significant` are significant. Gives each pattern's row; and for each row, its pattern and how
    much of its count earlier rows account for.
    """
    cdef int32_t n = patterns.shape[0]
    cdef int32_t i, row
    no_cover = np.array([NO_ROW, 0, NO_ROW, 0], np.int32)
    cdef int32_t[:, ::1] covers = np.tile(no_cover, (np.max(cover_of_link) + 1, 1))
    cdef int32_t[::1] path = np.empty(trie.nodes.longest, np.int32)
    cdef Folding folding = Folding(
        &trie.nodes,
        &link[0],
        &cover_of_link[0],
        <Cover*>&covers[0, 0],
        &path[0],
        length=0,
        n_trials=n_trials,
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
            folding.length = path_to(folding.nodes, patterns[i], folding.path)
            row = row_of_most_links(&folding)
            if row == NO_ROW and i >= n_significant and folding.n_significant_rows:
                row = significant_row_of_any_pair(&folding)
            if row == NO_ROW:
                row = folding.n_rows
                heads[row] = patterns[i]
                explained[row] = least_cover(&folding)
                begin_row(&folding)
                if i < n_significant:
                    folding.n_significant_rows += 1
            row_of[i] = row
    return np.asarray(row_of), np.array(heads[:folding.n_rows]), np.array(explained[:folding.n_rows])


cdef inline Cover* cover_of(const Folding* folding, int32_t link) noexcept nogil:
    return &folding.covers[folding.cover_of_link[link]]


cdef inline int32_t covering_row(const Folding* folding, int32_t link) noexcept nogil:
    """A row that has the link's subjects, and a count near enough to that of the pattern in hand."""
    cdef const Cover* cover = cover_of(folding, link)
    cdef int32_t least = (folding.nodes.count[folding.path[0]] - 1) // NEAR + 1
    if cover.first_count >= least:
        return cover.first_row
    return cover.best_row if cover.best_count >= least else NO_ROW


cdef inline int32_t row_in_same_records(const Folding* folding, int i) noexcept nogil:
    """A row with event i's label, if that is so rare that most of the pattern's records are the row's."""
    cdef int32_t single = single_of(folding, i)
    if single < 0 or folding.nodes.count[single] > folding.n_trials // 2:
        return NO_ROW
    cdef const Cover* cover = cover_of(folding, single)
    cdef int32_t n_elsewhere = folding.nodes.count[single] - cover.best_count
    return cover.best_row if n_elsewhere <= folding.nodes.count[folding.path[0]] // NEAR else NO_ROW


cdef inline int32_t row_of_most_links(const Folding* folding) noexcept nogil:
    """The row that wins a running majority vote (Boyer and Moore's) among the pattern's links.

    It is NO_ROW unless rows cover most of the links, or one row covers half of four or more.
    """
    cdef int n_links = max(folding.length - 1, 1)
    cdef int n_covered = 0
    cdef int n_votes = 0  # by which the winner is ahead
    cdef int32_t winner = NO_ROW
    cdef int32_t row
    cdef int i
    for i in range(n_links):
        row = covering_row(folding, folding.link[folding.path[i]])
        if row == NO_ROW:
            row = row_in_same_records(folding, i)
        if row == NO_ROW and folding.length > 1:
            row = row_in_same_records(folding, i + 1)
        if row != NO_ROW:
            n_covered += 1
            if n_votes == 0:
                winner = row
            n_votes += 1 if row == winner else -1
    cdef bint are_most_covered = 2 * n_covered > n_links
    cdef bint has_winner_half = n_links > 2 and 2 * n_votes == n_links
    return winner if are_most_covered or has_winner_half else NO_ROW


cdef inline int32_t single_of(const Folding* folding, int i) noexcept nogil:
    """The node of event i's label alone."""
    return child(folding.nodes, ROOT, folding.nodes.symbol[folding.path[i]] & ~JOINED)


cdef inline int32_t pair_of(const Folding* folding, int i, int j, int32_t joined) noexcept nogil:
    """The node of event i's label followed by event j's. `joined` is 0, or JOINED for one step."""
    cdef int32_t second = folding.nodes.symbol[folding.path[j]] & ~JOINED
    return child(folding.nodes, single_of(folding, i), second | joined)


cdef int32_t significant_row_of_any_pair(const Folding* folding) noexcept nogil:
    """A significant row that covers two of the pattern's events, the nearer together the better."""
    cdef int distance, i
    cdef int32_t row
    for distance in range(1, folding.length):
        for i in range(folding.length - distance):
            row = significant_row_of(folding, pair_of(folding, i + distance, i, 0))
            if row == NO_ROW:
                row = significant_row_of(folding, pair_of(folding, i + distance, i, JOINED))
            if row != NO_ROW:
                return row
    return NO_ROW


cdef inline int32_t significant_row_of(const Folding* folding, int32_t pair) noexcept nogil:
    if pair < 0:
        return NO_ROW
    cdef int32_t row = covering_row(folding, pair)
    return row if row < folding.n_significant_rows else NO_ROW


cdef int32_t least_cover(const Folding* folding) noexcept nogil:
    """How much of the pattern's count earlier rows account for, going by its least covered link."""
    cdef int32_t least = folding.nodes.count[folding.path[0]]
    cdef int i
    for i in range(max(folding.length - 1, 1)):
        least = min(least, cover_of(folding, folding.link[folding.path[i]]).best_count)
    return least


cdef void begin_row(Folding* folding) noexcept nogil:
    """The row covers its subjects, and every pair of them."""
    cdef int i, j
    for i in range(folding.length):
        add_cover(folding, single_of(folding, i))
        for j in range(folding.length):
            add_cover(folding, pair_of(folding, i, j, 0))
            add_cover(folding, pair_of(folding, i, j, JOINED))
    folding.n_rows += 1


cdef inline void add_cover(Folding* folding, int32_t link) noexcept nogil:
    """Notes that the row being begun has the link, if that is in the tree."""
    cdef int32_t count = folding.nodes.count[folding.path[0]]
    if link < 0 or count <= cover_of(folding, link).best_count:
        return
    cdef Cover* cover = cover_of(folding, link)
    if cover.first_row == NO_ROW:
        cover.first_row = folding.n_rows
        cover.first_count = count
    cover.best_row = folding.n_rows
    cover.best_count = count
