# Long strings of bits, cut into segments by marker bits. A *place* is the number of a bit in a string.
#
# Adding the mask of a segment's inside to some of its bits sends a carry from the lowest of them up to the
# marker. So one addition finds the first set bit of every segment in a word, and what lies beyond it.

from libc.stdint cimport int32_t, uint64_t

from farpam_core.runtime.intrinsics cimport (
    HAS_PEXT, WORD_BITS, all_bits_if, expect, lowest_bit, one_if, pext, popcount
)
from farpam_core.runtime.vectors cimport Words, add_words


cdef enum:
    WORD_SHIFT = 6  # a word has 2 ** 6 bits
    TOP_BIT = 63


cdef inline Py_ssize_t word_of(Py_ssize_t place) noexcept nogil:
    return place >> WORD_SHIFT


cdef inline int bit_number(Py_ssize_t place) noexcept nogil:
    """Which bit of its word the place is."""
    return place & TOP_BIT


cdef inline Py_ssize_t first_place(Py_ssize_t word) noexcept nogil:
    return word << WORD_SHIFT


cdef inline uint64_t below(Py_ssize_t place) noexcept nogil:
    """The lower bits of the word that holds `place`."""
    return (1ULL << bit_number(place)) - 1


cdef inline bint has_bit(const uint64_t* bits, Py_ssize_t place) noexcept nogil:
    return bits[word_of(place)] >> bit_number(place) & 1


cdef inline void set_bit(uint64_t* bits, Py_ssize_t place) noexcept nogil:
    bits[word_of(place)] |= 1ULL << bit_number(place)


cdef inline void set_places(uint64_t* bits, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Sets the bits from `start` up to `stop`, which must itself be a place in the string."""
    cdef uint64_t mask = ~below(start)
    cdef Py_ssize_t word
    expect(start <= stop, "places to set are in order")
    for word in range(word_of(start), word_of(stop)):
        bits[word] |= mask
        mask = ~0ULL
    bits[word_of(stop)] |= mask & below(stop)


cdef inline void flip_places(
    uint64_t* bits, const uint64_t* among, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Like `set_places`, but it flips the bits, and only those that are set in `among`."""
    cdef uint64_t mask = ~below(start)
    cdef Py_ssize_t word
    expect(start <= stop, "places to flip are in order")
    for word in range(word_of(start), word_of(stop)):
        bits[word] ^= among[word] & mask
        mask = ~0ULL
    bits[word_of(stop)] ^= among[word_of(stop)] & mask & below(stop)


cdef inline Py_ssize_t count_bits(const uint64_t* bits, Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t total = 0
    cdef Py_ssize_t word
    for word in range(n_words):
        total += popcount(bits[word])
    return total


cdef inline Py_ssize_t next_in_both(const uint64_t* a, const uint64_t* b, Py_ssize_t place) noexcept nogil:
    """The first place from this one on that is set in both. There must be one."""
    cdef Py_ssize_t word = word_of(place)
    cdef uint64_t common = a[word] & b[word] & ~below(place)
    while common == 0:
        word += 1
        common = a[word] & b[word]
    return first_place(word) + lowest_bit(common)


cdef inline Words beyond_first(Words bits, Words inside, uint64_t* carry) noexcept nogil:
    """The places after the first of `bits` in each segment, its marker included.

    Call it vector by vector, with a `carry` that starts at 0.
    """
    return add_words(bits, inside, carry) ^ bits ^ inside


cdef inline void keep_marked(
    uint64_t* bits, const uint64_t* markers, const uint64_t* inside, uint64_t* seeds, Py_ssize_t n_words
) noexcept nogil:
    """Keeps the bits of the segments that end at these markers, and adds the markers. `seeds` is scratch.

    Carries do not run downwards, so this spreads each marker by doubling. Only the first loop is serial.
    """
    cdef Py_ssize_t word
    cdef uint64_t carry = 0  # 1 if a marked segment goes on from the word above into this one
    cdef uint64_t lowest_marker, is_all_inside
    for word in range(n_words - 1, -1, -1):
        seeds[word] = markers[word] >> 1 | carry << TOP_BIT
        lowest_marker = ~inside[word] & (inside[word] + 1)
        is_all_inside = one_if(~inside[word] == 0)
        carry = one_if(markers[word] & lowest_marker != 0) | (carry & is_all_inside)

    cdef uint64_t filled, passable
    cdef int doubling
    for word in range(n_words):
        passable = inside[word]
        filled = seeds[word] & passable
        for doubling in range(WORD_SHIFT):
            filled |= passable & (filled >> (1 << doubling))
            passable &= passable >> (1 << doubling)
        bits[word] = (bits[word] & filled) | markers[word]


cdef struct Sieve:  # the places of one string that make a shorter one
    Py_ssize_t n_words, n_kept
    const uint64_t* kept
    const int32_t* n_before  # per word and one more, how many are kept in the words before it


cdef inline void make_sieve(
    Sieve* sieve, const uint64_t* kept, Py_ssize_t n_words, int32_t* n_before
) noexcept nogil:
    cdef Py_ssize_t n_kept = 0
    cdef Py_ssize_t word
    for word in range(n_words):
        n_before[word] = n_kept
        n_kept += popcount(kept[word])
    n_before[n_words] = n_kept
    sieve[0] = Sieve(n_words, n_kept, kept, n_before)


cdef inline int32_t new_place(const Sieve* sieve, Py_ssize_t place) noexcept nogil:
    """Where the first kept place at or after `place` goes."""
    return sieve.n_before[word_of(place)] + popcount(sieve.kept[word_of(place)] & below(place))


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
    """Packs the kept places of `bits` into `result`, which must include the word of the place after them."""
    cdef const uint64_t* kept = sieve.kept
    cdef const int32_t* n_before = sieve.n_before
    cdef uint64_t pending = 0  # what there is so far of the word that is being filled
    cdef uint64_t packed, spilled
    cdef Py_ssize_t word, at
    cdef bint stays_in_word
    for word in range(sieve.n_words):
        packed = squeeze(bits[word], kept[word])
        at = n_before[word]
        pending |= packed << bit_number(at)
        result[word_of(at)] = pending
        # The bits for the next word: a shift by 64 - bit_number(at), in two parts as one by 64 is undefined.
        spilled = packed >> 1 >> bit_number(~at)
        stays_in_word = (at ^ n_before[word + 1]) < WORD_BITS
        pending = (pending & all_bits_if(stays_in_word)) | spilled
    result[word_of(sieve.n_kept)] = pending
