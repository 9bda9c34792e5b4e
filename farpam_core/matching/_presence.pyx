"""Which records contain each of many patterns, matching a prefix once for all the patterns that share it.

Records go 64 at a time. The matcher is tried only on those in which the new label comes within reach of the
labels before it, which a table of pairs tells for all 64 at once.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

from farpam_core.runtime._control cimport Mark, poll, take, take_zeroed
from farpam_core.data._layout cimport JOINED, NO_LIMIT, Layout, Timeline, Triples, has_window, window_of
from farpam_core.matching._matcher cimport Frontier, Matcher, Matchers, Slot, advance, before_any_event
from farpam_core.runtime.intrinsics cimport lowest_bit


cdef enum:
    PAIR_BITS = 13  # pairs are hashed to so many bits: a collision costs a try, not exactness
    LOOK_BACK = 4  # the labels before a new one that it is paired with


cdef struct Block:  # in each word, a bit for each record
    uint64_t* has_label
    uint64_t* has_pair
    uint64_t unpaired  # the records whose pairs were too many to be worth listing
    int look_back


cdef struct Spelled:
    const int32_t* symbols
    int32_t length
    int32_t n_shared  # symbols in common with the pattern before it
    Py_ssize_t number


cdef struct Prefix:  # within one block of 64 records
    uint64_t contained
    Frontier frontiers[64]
    Mark mark  # of the memory in use with its frontiers


cdef inline bint comes_first(const Spelled& a, const Spelled& b) noexcept nogil:
    cdef int32_t n = shared(&a, &b)
    return n < b.length and (n == a.length or a.symbols[n] < b.symbols[n])


cdef inline int32_t shared(const Spelled* a, const Spelled* b) noexcept nogil:
    cdef int32_t n = 0
    while n < min(a.length, b.length) and a.symbols[n] == b.symbols[n]:
        n += 1
    return n


def presence(Layout layout, const int64_t[::1] offsets, const int32_t[::1] symbols):
    """A row of 64-bit words for each pattern, lowest bit first."""
    cdef Py_ssize_t n = offsets.shape[0] - 1, n_blocks = (layout.timeline.n_records + 63) // 64, i
    cdef int longest = np.diff(offsets).max()
    cdef Matchers matchers = Matchers(layout, 1)
    cdef Slot* slots = matchers.slots
    result = np.zeros((n, n_blocks), np.uint64)
    cdef uint64_t[:, ::1] words = result
    cdef vector[Spelled] patterns = vector[Spelled](n)
    with nogil:
        for i in range(n):
            patterns[i] = Spelled(&symbols[offsets[i]], offsets[i + 1] - offsets[i], 0, i)
        sort(patterns.begin(), patterns.end(), comes_first)
        for i in range(1, n):
            patterns[i].n_shared = shared(&patterns[i - 1], &patterns[i])
        for i in prange(n_blocks, num_threads=layout.control.n_threads, schedule="dynamic"):
            match_block(&slots[threadid()], 64 * i, patterns, longest, &words[0, i], n_blocks)
    return result


cdef int match_block(
    Slot* slot, int32_t first, const vector[Spelled]& patterns, int longest, uint64_t* words, size_t stride
) except -1 nogil:
    cdef Mark mark = slot.stack.at
    cdef int n_records = min(64, slot.matcher.timeline.n_records - first), length = 0, i
    cdef Block block = survey(&slot.matcher, first, n_records, patterns.size())
    cdef Prefix* prefixes = <Prefix*>take(&slot.stack, (longest + 1) * sizeof(Prefix))
    prefixes[0].contained, prefixes[0].mark = ~(<uint64_t>0), slot.stack.at
    for i in range(n_records):
        prefixes[0].frontiers[i] = before_any_event(first + i)
    cdef const Spelled* pattern
    cdef size_t number
    cdef uint64_t tried
    for number in range(patterns.size()):
        pattern = &patterns[number]
        length = min(length, pattern.n_shared)
        while length < pattern.length and prefixes[length].contained:
            tried = hopeful(&block, pattern.symbols, length)
            extend(slot, &prefixes[length], pattern.symbols[length], tried)
            length += 1
        if prefixes[length].contained:
            words[pattern.number * stride] = prefixes[length].contained
    slot.stack.at = mark
    return 0


cdef Block survey(Matcher* matcher, int32_t first, int n_records, int64_t n_patterns) except * nogil:
    cdef const Triples* triples = matcher.triples
    cdef Block block = Block(
        <uint64_t*>take_zeroed(matcher.stack, matcher.timeline.n_labels * sizeof(uint64_t)),
        <uint64_t*>take_zeroed(matcher.stack, sizeof(uint64_t) << PAIR_BITS),
        0,
        LOOK_BACK if has_window(matcher.rules) else 1,
    )
    cdef int32_t record, run
    cdef int64_t reach
    cdef uint64_t bit
    for record in range(first, first + n_records):
        bit = (<uint64_t>1) << (record - first)
        for run in range(triples.first_run[record], triples.first_run[record + 1]):
            block.has_label[triples.run_label[run]] |= bit
        reach = window_of(matcher.rules, record) if has_window(matcher.rules) else matcher.rules.max_gap
        if reach == NO_LIMIT or not list_pairs(matcher.timeline, record, reach, n_patterns, &block, bit):
            block.unpaired |= bit
    return block


cdef bint list_pairs(
    const Timeline* timeline, int32_t record, int64_t reach, int64_t n_patterns, Block* block, uint64_t bit
) noexcept nogil:
    """Marks each label with those that may come with it or within reach after it. False if it gives up."""
    cdef int32_t start = timeline.start[record], stop = timeline.start[record + 1], event, other
    cdef int64_t n_left = min(4 * n_patterns, 32 * <int64_t>(stop - start))
    for event in range(start, stop):
        other = event
        while other > start and timeline.latest[other - 1] >= timeline.earliest[event]:
            other -= 1
        while other < stop and timeline.least_earliest[other] - timeline.latest[event] <= reach:
            if other != event:
                block.has_pair[pair(timeline.label[event], timeline.label[other])] |= bit
            other += 1
            n_left -= 1
        if n_left < 0:
            return False
    return True


cdef inline uint32_t pair(int32_t first, int32_t second) noexcept nogil:
    cdef uint32_t mixed = <uint32_t>first * 0x9E3779B1u + <uint32_t>second * 0x85EBCA77u
    return mixed >> (32 - PAIR_BITS)


cdef inline uint64_t hopeful(const Block* block, const int32_t* symbols, int place) noexcept nogil:
    """The records in which the symbol at this place may follow those before it."""
    cdef int32_t label = symbols[place] & ~JOINED
    cdef uint64_t records = block.has_label[label]
    cdef int before
    for before in range(max(0, place - block.look_back), place):
        records &= block.has_pair[pair(symbols[before] & ~JOINED, label)] | block.unpaired
    return records


cdef inline int extend(Slot* slot, Prefix* prefix, int32_t symbol, uint64_t records) except -1 nogil:
    """Writes the prefix after this one, trying only those records."""
    cdef Prefix* longer = prefix + 1
    cdef uint64_t left = prefix.contained & records
    cdef int i
    poll(slot.stack.budget)
    slot.stack.at, longer.contained = prefix.mark, 0
    while left:
        i = lowest_bit(left)
        left &= left - 1
        advance(&slot.matcher, &prefix.frontiers[i], symbol, &longer.frontiers[i])
        longer.contained |= (<uint64_t>(longer.frontiers[i].n_states > 0)) << i
    longer.mark = slot.stack.at
    return 0
