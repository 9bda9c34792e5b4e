"""Takes rules in turn, and finds the earlier one of which each is a near-copy. `folding.py` has the terms."""

from libc.stdint cimport int64_t

import numpy as np

from farpam_core.runtime._control cimport Control, poll

cdef enum:
    NO_RULE = -1
    NO_LINK = -1
    NEAR = 2  # a head covers a rule's link only if it has at least one part in so many of the rule's count


cdef struct Rule:  # a row of `facts`
    int64_t count, end_sum, is_telling


cdef struct Cover:  # of the heads that have a link, the first and the one with the highest count; or NO_RULE
    int64_t first, greatest


cdef struct Folding:
    const Rule* rules
    const int64_t* link_counts
    Cover* covers  # per link


def fold(
    Control control, const int64_t[:, ::1] links, const int64_t[::1] link_counts, const int64_t[:, ::1] facts
):
    """For each rule, its head: the earlier rule that it is a near-copy of, or else itself.

    `links` has a row for each rule, filled out with NO_LINK. `link_counts` has for each link the count of the
    rule that has no other.
    """
    cdef int64_t[:, ::1] covers = np.full((link_counts.shape[0], 2), NO_RULE, np.int64)
    cdef Folding folding = Folding(<const Rule*>&facts[0, 0], &link_counts[0], <Cover*>&covers[0, 0])
    cdef int64_t[::1] heads = np.empty(links.shape[0], np.int64)
    cdef Py_ssize_t rule, n_links, place
    with nogil:
        for rule in range(links.shape[0]):
            poll(&control.budget)
            n_links = links.shape[1]
            while links[rule, n_links - 1] == NO_LINK:
                n_links -= 1
            heads[rule] = head_of(&folding, &folding.rules[rule], &links[rule, 0], n_links)
            if heads[rule] == NO_RULE:
                heads[rule] = rule
                for place in range(n_links):
                    add_cover(&folding, links[rule, place], rule)
    return np.asarray(heads)


cdef inline int64_t head_of(
    const Folding* folding, const Rule* rule, const int64_t* links, Py_ssize_t n_links
) noexcept nogil:
    """The head of the rule, or NO_RULE if it is no near-copy."""
    cdef int64_t head = NO_RULE
    cdef int n_covered = 0
    cdef int64_t link, covering
    for link in links[:n_links]:
        covering = covering_head(folding, link, rule.count)
        if covering == NO_RULE:
            continue
        if has_same_ends(folding, link, rule, &folding.rules[covering]):
            return covering
        n_covered += 1
        if head == NO_RULE or covering < head:
            head = covering
    if rule.is_telling and 2 * n_covered <= n_links:
        return NO_RULE
    return head


cdef inline int64_t covering_head(const Folding* folding, int64_t link, int64_t count) noexcept nogil:
    """A head that has the link and a count near enough to this one, or NO_RULE."""
    cdef Cover cover = folding.covers[link]
    if cover.first == NO_RULE or NEAR * folding.rules[cover.first].count >= count:
        return cover.first
    return cover.greatest if NEAR * folding.rules[cover.greatest].count >= count else NO_RULE


cdef inline bint has_same_ends(
    const Folding* folding, int64_t link, const Rule* rule, const Rule* head
) noexcept nogil:
    """Whether most of the events that followed the rule are known to have followed a head with its link."""
    if rule.count == head.count and rule.end_sum == head.end_sum:
        return True
    return folding.link_counts[link] - head.count <= rule.count // NEAR


cdef inline void add_cover(Folding* folding, int64_t link, int64_t head) noexcept nogil:
    cdef Cover* cover = &folding.covers[link]
    if cover.first == NO_RULE:
        cover[0] = Cover(first=head, greatest=head)
    elif folding.rules[head].count > folding.rules[cover.greatest].count:
        cover.greatest = head
