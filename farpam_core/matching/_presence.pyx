"""Which records contain each of many patterns, matching a prefix once for all the patterns that share it.

Records go in blocks of 64, a bit for each. The matcher is tried only on those in which the new label comes
within reach of the labels before it, which a table of pairs tells for the whole block at once.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort

import numpy as np

from farpam_core.data._layout cimport NO_LIMIT, Layout, Timeline, Triples, has_window, label_in, window_of
from farpam_core.matching._matcher cimport Frontier, Matcher, Matchers, Slot, advance, before_any_event
from farpam_core.runtime._control cimport Mark, poll, release, take_array, take_zeros
from farpam_core.runtime.intrinsics cimport WORD_BITS, lowest_bit, one_if, words_for


cdef enum:
    PAIR_BITS = 13  # pairs are hashed to so many bits: a collision costs a try, not exactness
    LOOK_BACK = 4  # under a window, a new label must make a pair with each of so many labels before it

    # A record's pairs are not worth listing if they are more than either of these.
    PAIRS_PER_PATTERN = 4
    PAIRS_PER_EVENT = 32


cdef struct Block:  # in each word, a bit for each record
    uint64_t* has_label  # per label
    uint64_t* has_pair  # per hash of a pair
    uint64_t unpaired  # the records whose pairs are not listed
    int look_back  # LOOK_BACK, or 1 without a window


cdef struct SpelledPattern:
    const int32_t* symbols
    int32_t length
    int32_t n_shared  # symbols in common with the pattern before it, once they are sorted
    Py_ssize_t number  # its place before they were sorted


cdef struct PatternList:
    SpelledPattern* each
    Py_ssize_t n
    int longest


cdef struct Prefix:  # within one block
    uint64_t contained  # a bit for each record that contains it
    Frontier frontiers[WORD_BITS]
    Mark mark  # how far the stack was filled once its frontiers were made


def presence(Layout layout, const int64_t[::1] offsets, const int32_t[::1] symbols):
    """For each pattern, a row of 64-bit words with a bit for each record that contains it, lowest first.

    The rows do not count against the budget, since the caller keeps them small.
    """
    cdef Py_ssize_t n_blocks = words_for(layout.timeline.n_records)
    cdef Matchers matchers = Matchers(layout, longest_pattern=1)
    cdef Slot* slots = matchers.slots
    cdef PatternList patterns
    patterns.n = offsets.shape[0] - 1
    patterns.each = take_array[SpelledPattern](&layout.stack, patterns.n)
    result = np.zeros((patterns.n, n_blocks), np.uint64)
    cdef uint64_t[:, ::1] words = result
    cdef Py_ssize_t block
    with nogil:
        sort_patterns(&patterns, &offsets[0], &symbols[0])
        for block in prange(n_blocks, num_threads=layout.control.n_threads, schedule="dynamic"):
            match_block(&slots[threadid()], WORD_BITS * block, &patterns, &words[0, block], n_blocks)
    return result


cdef void sort_patterns(PatternList* patterns, const int64_t* offsets, const int32_t* symbols) noexcept nogil:
    """Fills in the patterns in an order that puts those with a common prefix side by side."""
    cdef SpelledPattern* each = patterns.each
    cdef int32_t length
    cdef Py_ssize_t i
    patterns.longest = 0
    for i in range(patterns.n):
        length = offsets[i + 1] - offsets[i]
        each[i] = SpelledPattern(symbols + offsets[i], length=length, n_shared=0, number=i)
        patterns.longest = max(patterns.longest, length)
    sort(each, each + patterns.n, comes_first)
    for i in range(1, patterns.n):
        each[i].n_shared = count_shared(&each[i - 1], &each[i])


cdef inline bint comes_first(const SpelledPattern& a, const SpelledPattern& b) noexcept nogil:
    cdef int32_t n = count_shared(&a, &b)
    return n < b.length and (n == a.length or a.symbols[n] < b.symbols[n])


cdef inline int32_t count_shared(const SpelledPattern* a, const SpelledPattern* b) noexcept nogil:
    cdef int32_t n = 0
    while n < min(a.length, b.length) and a.symbols[n] == b.symbols[n]:
        n += 1
    return n


cdef int match_block(
    Slot* slot, int32_t first_record, const PatternList* patterns, uint64_t* words, size_t stride
) except -1 nogil:
    """Writes each pattern's word for this block. Those of two patterns are `stride` apart."""
    cdef Mark mark = slot.stack.at
    cdef int n_records = min(<Py_ssize_t>WORD_BITS, slot.matcher.timeline.n_records - first_record)
    cdef Block block
    survey_block(&block, &slot.matcher, first_record, n_records, patterns.n)

    cdef Prefix* prefixes = take_array[Prefix](&slot.stack, patterns.longest + 1)  # by length
    cdef int i
    prefixes[0].contained = ~0ULL
    prefixes[0].mark = slot.stack.at
    for i in range(n_records):
        prefixes[0].frontiers[i] = before_any_event(first_record + i)

    cdef int length = 0  # of the longest prefix of this pattern that `prefixes` holds
    cdef const SpelledPattern* pattern
    cdef Py_ssize_t place
    cdef uint64_t records
    for place in range(patterns.n):
        pattern = &patterns.each[place]
        length = min(length, pattern.n_shared)
        while length < pattern.length and prefixes[length].contained:
            records = worth_trying(&block, pattern.symbols, length)
            extend_prefix(slot, &prefixes[length], pattern.symbols[length], records)
            length += 1
        if prefixes[length].contained:
            words[pattern.number * stride] = prefixes[length].contained
    release(&slot.stack, mark)
    return 0


cdef int survey_block(
    Block* block, Matcher* matcher, int32_t first_record, int n_records, int64_t n_patterns
) except -1 nogil:
    """Notes which labels, and which pairs of labels, each record has."""
    cdef const Triples* triples = matcher.triples
    cdef bint is_windowed = has_window(matcher.constraints)
    block.has_label = take_zeros[uint64_t](matcher.stack, matcher.timeline.n_labels)
    block.has_pair = take_zeros[uint64_t](matcher.stack, 1 << PAIR_BITS)
    block.unpaired = 0
    block.look_back = LOOK_BACK if is_windowed else 1
    cdef int32_t record, run
    cdef int64_t reach
    cdef uint64_t bit
    for record in range(first_record, first_record + n_records):
        bit = 1ULL << (record - first_record)
        for run in range(triples.first_run[record], triples.first_run[record + 1]):
            block.has_label[triples.run_label[run]] |= bit
        reach = window_of(matcher.constraints, record) if is_windowed else matcher.constraints.max_gap
        if reach == NO_LIMIT or not list_pairs(matcher.timeline, record, reach, n_patterns, block, bit):
            block.unpaired |= bit
    return 0


cdef bint list_pairs(
    const Timeline* timeline, int32_t record, int64_t reach, int64_t n_patterns, Block* block, uint64_t bit
) noexcept nogil:
    """Pairs each label with those that may come with it or within reach after it.

    Gives False if the record has too many pairs to be worth listing.
    """
    cdef int32_t start = timeline.start[record]
    cdef int32_t stop = timeline.start[record + 1]
    cdef int64_t n_left = min(PAIRS_PER_PATTERN * n_patterns, PAIRS_PER_EVENT * <int64_t>(stop - start))
    cdef int32_t event, other
    for event in range(start, stop):
        other = event
        while other > start and timeline.latest[other - 1] >= timeline.earliest[event]:
            other -= 1
        while other < stop and timeline.least_earliest[other] - timeline.latest[event] <= reach:
            if other != event:
                block.has_pair[hash_pair(timeline.label[event], timeline.label[other])] |= bit
            other += 1
            n_left -= 1
        if n_left < 0:
            return False
    return True


cdef inline uint32_t hash_pair(int32_t first, int32_t second) noexcept nogil:
    """Multiplying by two large primes mixes both labels into the high bits."""
    cdef uint32_t mixed = <uint32_t>first * 0x9E3779B1u + <uint32_t>second * 0x85EBCA77u
    return mixed >> (32 - PAIR_BITS)


cdef inline uint64_t worth_trying(const Block* block, const int32_t* symbols, int place) noexcept nogil:
    """The records in which the symbol at this place may follow those before it."""
    cdef int32_t label = label_in(symbols[place])
    cdef uint64_t records = block.has_label[label]
    cdef int before
    for before in range(max(0, place - block.look_back), place):
        records &= block.has_pair[hash_pair(label_in(symbols[before]), label)] | block.unpaired
    return records


cdef inline int extend_prefix(Slot* slot, Prefix* prefix, int32_t symbol, uint64_t records) except -1 nogil:
    """Fills in `prefix[1]` as this prefix followed by the symbol. Only `records` are tried."""
    cdef Prefix* longer = prefix + 1
    cdef uint64_t left = prefix.contained & records
    cdef int i
    poll(slot.stack.budget)
    release(&slot.stack, prefix.mark)
    longer.contained = 0
    while left:
        i = lowest_bit(left)
        left &= left - 1
        advance(&slot.matcher, &prefix.frontiers[i], symbol, &longer.frontiers[i])
        longer.contained |= <uint64_t>one_if(longer.frontiers[i].n_states > 0) << i
    longer.mark = slot.stack.at
    return 0
