# Finds the levels that a curve is under for given shares of the time. A part of _kernels.pyx.
#
# The curve is taken as a chain of straight chords. The time that those spend at or under a height is linear
# in that height between the chords' ends. So, as in quickselect, a random end splits the heights in two, and
# chords with no end left inside a part are folded into one linear term. The cost is that of a few passes, and
# the answer is exact.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.vector cimport vector

cdef enum:
    CHORDS_PER_PIECE = 8  # a piece of a spline is taken as this many
    ENOUGH_CHORDS = 1 << 17  # a spline with more gives only a sample, but at least one for each piece
    ANY_SEASON = -1
    RANDOM_SEED = 1  # fixed, so that the same readings give the same levels to the last bit
    COIN = 1 << 10  # any one bit of a random number

# Added to the height of a chord, so that a flat one needs no branch to avoid a division by zero.
cdef double TINY = 1e-200


cdef struct Chord:
    double low
    double high
    double ticks  # how long it lasts


cdef struct Heights:  # a range of heights, with the sums of the chords that have been folded for it
    double low
    double high
    double under  # the folded chords' ticks at or under `low`
    double density  # their ticks for each unit of height between `low` and `high`


cdef struct LevelSearch:
    Chord* chords
    double step  # level j is wanted at (j + 1) * step ticks
    double* levels
    uint64_t random


def learn_quantiles(
    curve,
    const uint8_t[::1] seasons,
    const int32_t[::1] n_levels,
    double[:, :, ::1] levels,  # written: by series, season and level
):
    """Fills in the distinct levels of each series that wants some. A season with no piece learns from all."""
    cdef CurveView view = view_of(curve, seasons)
    cdef Py_ssize_t series, season
    cdef vector[Chord] chords
    with nogil:
        for series in range(view.n_series):
            if n_levels[series] == 0:
                continue
            for season in range(levels.shape[1]):
                chords.clear()
                if view.seasons != NULL:
                    gather_chords(view, series, season, chords)
                if chords.empty():
                    gather_chords(view, series, ANY_SEASON, chords)
                if not chords.empty():
                    learn_from(chords, n_levels[series], &levels[series, season, 0])


cdef int gather_chords(CurveView curve, Py_ssize_t series, int season, vector[Chord]& chords) except -1 nogil:
    cdef Py_ssize_t start = curve.offsets[series]
    cdef Py_ssize_t stop = curve.offsets[series + 1]
    cdef Py_ssize_t stride = 1  # one in so many of a spline's chords is taken
    while stride < CHORDS_PER_PIECE and (stop - start) * CHORDS_PER_PIECE > ENOUGH_CHORDS * stride:
        stride *= 2
    cdef Py_ssize_t chords_per_row = 1 if curve.shape == NULL else CHORDS_PER_PIECE // stride
    chords.reserve((stop - start) * chords_per_row)

    cdef uint64_t random = RANDOM_SEED
    cdef Py_ssize_t row, part
    cdef double ticks
    cdef CurvePiece piece
    for row in range(start, stop):
        check_interrupt_at(row)
        if not curve.joined[row] or (season != ANY_SEASON and curve.seasons[row] != season):
            continue
        piece = piece_at(&curve, row)
        if curve.is_held:
            piece.last = piece.first
        ticks = curve.time[row + 1] - curve.time[row]
        if is_straight(&piece):
            chords.push_back(Chord(min(piece.first, piece.last), max(piece.first, piece.last), ticks))
            continue
        part = next_random(&random) & (stride - 1)
        while part < CHORDS_PER_PIECE:
            chords.push_back(chord_of(&piece, part, ticks * stride / CHORDS_PER_PIECE))
            part += stride
    return 0


cdef inline Chord chord_of(const CurvePiece* piece, Py_ssize_t part, double ticks) noexcept nogil:
    """The chord of one part of the piece, moved so that it has the part's mean height (Simpson's rule)."""
    cdef double width = 1.0 / CHORDS_PER_PIECE
    cdef double u = part * width
    cdef double first = height(piece, u)
    cdef double last = height(piece, u + width)
    cdef double lift = (2 * height(piece, u + width / 2) - first - last) / 3
    return Chord(min(first, last) + lift, max(first, last) + lift, ticks)


cdef inline uint64_t next_random(uint64_t* state) noexcept nogil:
    """A linear congruential generator, without its low bits, which are the least random."""
    state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return state[0] >> 24


cdef int learn_from(vector[Chord]& chords, int n_levels, double* levels) except -1 nogil:
    """Writes the distinct levels, from the lowest, and infinity in the places that are left."""
    cdef Heights whole = Heights(low=INFINITY, high=-INFINITY, under=0, density=0)
    cdef double ticks = 0
    cdef size_t each
    for each in range(chords.size()):
        whole.low = min(whole.low, chords[each].low)
        whole.high = max(whole.high, chords[each].high)
        ticks += chords[each].ticks
    cdef LevelSearch search = LevelSearch(chords.data(), ticks / (n_levels + 1), levels, RANDOM_SEED)
    select_levels(&search, chords.size(), whole, 0, n_levels)

    cdef double level
    cdef int number
    cdef int n_distinct = 0
    for number in range(n_levels):
        level = levels[number]
        levels[number] = INFINITY
        if level == whole.high and level > whole.low:
            level = nextafter(level, -INFINITY)  # nothing would ever be above the very top
        if n_distinct == 0 or level > levels[n_distinct - 1]:
            levels[n_distinct] = level
            n_distinct += 1
    return 0


cdef int select_levels(
    LevelSearch* search, size_t n_chords, Heights heights, int first, int stop
) except -1 nogil:
    """Finds the levels from `first` to before `stop`, which are known to be within `heights`."""
    cdef int number
    if first == stop:
        return 0
    if n_chords >= ROWS_PER_CHECK:
        check_interrupt()
    n_chords = fold_chords(search.chords, n_chords, &heights)
    if n_chords == 0:
        for number in range(first, stop):
            search.levels[number] = height_for(&heights, (number + 1) * search.step)
        return 0

    # The pivot is an end of a random chord that lies inside the heights; either end, if both do.
    cdef Chord chord = search.chords[next_random(&search.random) % n_chords]
    cdef double pivot = chord.low if chord.low > heights.low else chord.high
    if chord.high < heights.high and next_random(&search.random) & COIN:
        pivot = chord.high
    cdef double folded = heights.under + heights.density * (pivot - heights.low)  # ticks under the pivot
    cdef double under = folded + ticks_under(search.chords, n_chords, pivot)
    cdef int middle = first
    while middle < stop and (middle + 1) * search.step <= under:
        middle += 1
    cdef Heights lower = Heights(heights.low, pivot, heights.under, heights.density)
    cdef Heights upper = Heights(pivot, heights.high, folded, heights.density)
    select_levels(search, n_chords, lower, first, middle)
    select_levels(search, n_chords, upper, middle, stop)
    return 0


cdef inline double height_for(const Heights* heights, double ticks) noexcept nogil:
    """The height that the chords are under for so long, once they are all folded."""
    cdef double missing = ticks - heights.under
    cdef double level = heights.low
    if missing > 0:
        level += missing / heights.density
    return min(level, heights.high)


cdef size_t fold_chords(Chord* chords, size_t n_chords, Heights* heights) noexcept nogil:
    """Moves the chords with an end inside the heights to the front, counts them, and folds the rest.

    Truth values are used as 0 and 1 here, in place of branches that the processor could not predict.
    """
    cdef double low = heights.low
    cdef double high = heights.high
    cdef double under = 0
    cdef double density = 0
    cdef size_t n_inside = 0
    cdef size_t each
    cdef double slope
    cdef bint is_under, is_over, passes_through
    cdef Chord chord
    for each in range(n_chords):
        chord = chords[each]
        is_under = chord.high <= low
        is_over = chord.low >= high
        passes_through = (chord.low <= low) & (chord.high >= high) & (not is_under)
        slope = chord.ticks * passes_through / (chord.high - chord.low + TINY)
        under += chord.ticks * is_under + slope * (low - chord.low)
        density += slope
        chords[each] = chords[n_inside]
        chords[n_inside] = chord
        n_inside += not (is_under | passes_through | is_over)
    heights.under += under
    heights.density += density
    return n_inside


cdef double ticks_under(const Chord* chords, size_t n_chords, double level) noexcept nogil:
    """How long the chords are at or under the level. A flat one that is at the level counts whole."""
    cdef double ticks = 0
    cdef double share
    cdef size_t each
    for each in range(n_chords):
        share = (level - chords[each].low + TINY) / (chords[each].high - chords[each].low + TINY)
        ticks += chords[each].ticks * max(0.0, min(share, 1.0))
    return ticks
