# Long strings of bits, cut into stretches by marker bits.
#
# Adding the mask of a stretch's inside to some of its bits sends a carry from the lowest of them up to the
# marker. So one addition finds the first set bit of every stretch in a word, and what lies beyond it.

from libc.stdint cimport int32_t, uint64_t

from farpam_core.runtime.intrinsics cimport HAS_PEXT, lowest_bit, pext, popcount


cdef inline uint64_t beyond_first(uint64_t bits, uint64_t inside, uint64_t* carry) noexcept nogil:
    """The places after the first of `bits` in each stretch, its marker included. Call it word by word."""
    cdef uint64_t entering = carry[0], total = (bits | entering) + inside
    carry[0] = total < inside
    return (total ^ (bits | entering) ^ inside) | entering


cdef inline void keep_marked(
    uint64_t* bits, const uint64_t* markers, const uint64_t* inside, uint64_t* seeds, Py_ssize_t n_words
) noexcept nogil:
    """Keeps the bits of the stretches that end at these markers, and adds the markers. `seeds` is scratch.

    Carries do not run downwards, so this spreads each marker by doubling. Only the first loop is serial.
    """
    cdef Py_ssize_t word
    cdef uint64_t carry = 0, filled, open
    cdef int shift
    for word in range(n_words - 1, -1, -1):
        seeds[word] = markers[word] >> 1 | carry << 63
        carry = (markers[word] & ~inside[word] & (inside[word] + 1) != 0) | carry & (~inside[word] == 0)
    for word in range(n_words):
        open = inside[word]
        filled = seeds[word] & open
        for shift in range(6):
            filled |= open & (filled >> (1 << shift))
            open &= open >> (1 << shift)
        bits[word] = bits[word] & filled | markers[word]


cdef inline uint64_t below(Py_ssize_t place) noexcept nogil:
    """The lower bits of the word that holds `place`."""
    return (1ULL << (place & 63)) - 1


cdef inline bint has_bit(const uint64_t* bits, Py_ssize_t place) noexcept nogil:
    return bits[place >> 6] >> (place & 63) & 1


cdef inline void set_bit(uint64_t* bits, Py_ssize_t place) noexcept nogil:
    bits[place >> 6] |= 1ULL << (place & 63)


cdef inline void set_range(uint64_t* bits, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """`start` is at most `stop`, which is a place in the string."""
    cdef uint64_t mask = ~below(start)
    cdef Py_ssize_t word
    for word in range(start >> 6, stop >> 6):
        bits[word] |= mask
        mask = ~0ULL
    bits[stop >> 6] |= mask & below(stop)


cdef inline void flip_range(
    uint64_t* bits, const uint64_t* among, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef uint64_t mask = ~below(start)
    cdef Py_ssize_t word
    for word in range(start >> 6, stop >> 6):
        bits[word] ^= among[word] & mask
        mask = ~0ULL
    bits[stop >> 6] ^= among[stop >> 6] & mask & below(stop)


cdef inline Py_ssize_t count_bits(const uint64_t* bits, Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t word, total = 0
    for word in range(n_words):
        total += popcount(bits[word])
    return total


cdef inline Py_ssize_t count_common(const uint64_t* a, const uint64_t* b, Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t word, total = 0
    for word in range(n_words):
        total += popcount(a[word] & b[word])
    return total


cdef struct Sieve:  # the places of one string that make a shorter one
    Py_ssize_t n_words, n_kept
    const uint64_t* kept
    const int32_t* n_before  # per word and one more, how many are kept in the words before it


cdef inline void make_sieve(
    Sieve* sieve, const uint64_t* kept, Py_ssize_t n_words, int32_t* n_before
) noexcept nogil:
    cdef Py_ssize_t word, n_kept = 0
    for word in range(n_words):
        n_before[word] = n_kept
        n_kept += popcount(kept[word])
    n_before[n_words] = n_kept
    sieve[0] = Sieve(n_words, n_kept, kept, n_before)


cdef inline int32_t new_place(const Sieve* sieve, Py_ssize_t place) noexcept nogil:
    """Where the first kept place at or after `place` goes."""
    return sieve.n_before[place >> 6] + popcount(sieve.kept[place >> 6] & below(place))


cdef inline uint64_t squeeze(uint64_t bits, uint64_t kept) noexcept nogil:
    """The kept places of one word, side by side."""
    if HAS_PEXT:
        return pext(bits, kept)
    cdef uint64_t packed = 0
    bits &= kept
    while bits:
        packed |= 1ULL << popcount(kept & below(lowest_bit(bits)))
        bits &= bits - 1
    return packed


cdef inline void sift(const Sieve* sieve, const uint64_t* bits, uint64_t* result) noexcept nogil:
    """Packs the kept places of `bits` into `result`, which has a word to spare."""
    cdef const uint64_t* kept = sieve.kept
    cdef const int32_t* n_before = sieve.n_before
    cdef Py_ssize_t word, at, n_words = sieve.n_words
    cdef uint64_t packed, pending = 0, spilled
    for word in range(n_words):
        packed, at = squeeze(bits[word], kept[word]), n_before[word]
        pending |= packed << (at & 63)
        result[at >> 6] = pending
        spilled = packed >> 1 >> (~at & 63)
        pending = pending & -<uint64_t>((at ^ n_before[word + 1]) < 64) | spilled
    result[sieve.n_kept >> 6] = pending
