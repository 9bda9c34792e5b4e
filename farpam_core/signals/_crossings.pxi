# Walks along curves and notes where they pass their levels. A part of _kernels.pyx.
#
# A curve's band is how many levels it counts as above. The kind of a crossing is twice the level's number,
# plus 1 if it is downward.

from libc.math cimport INFINITY, copysign, fabs, isnan, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

import numpy as np

cdef enum:
    MOST_STEPS = 80  # of the search for a root; halving alone would reach a double's precision in fewer

cpdef enum:
    NO_BAND = 255  # of a curve that has had no value yet; the store keeps this number

cdef double ROOT_TOLERANCE = 1e-13  # as a share of a piece


cdef struct LevelWalk:  # where the walk along one series has got to
    const double* levels  # rising, and closed by an infinite one
    double hysteresis
    int band
    int64_t row
    int64_t start  # the time of the row
    int64_t length  # of its piece, in ticks
    size_t n_settled  # crossings before this one are of another series or other levels, and cannot be undone


cdef class _CrossingList:
    cdef vector[int64_t] rows
    cdef vector[int64_t] instants
    cdef vector[int32_t] kinds


def find_crossings(
    curve,
    const uint8_t[::1] seasons,
    const double[:, :, ::1] levels,  # by series, season and level
    const double[::1] hysteresis,
    const uint8_t[::1] first_bands,
):
    """The row, instant and kind of each crossing, and each row's band.

    `first_bands` has the band of each series' first row, or NO_BAND to go by its value.
    """
    cdef CurveView view = view_of(curve, seasons)
    cdef _CrossingList found = _CrossingList()
    bands_array = np.zeros(len(curve.time), np.uint8)
    cdef uint8_t[::1] bands = bands_array
    cdef size_t level_bytes = levels.shape[2] * sizeof(double)
    cdef Py_ssize_t series, row, stop, season
    cdef const double* in_force
    cdef LevelWalk walk
    cdef CurvePiece piece
    with nogil:
        for series in range(view.n_series):
            walk.hysteresis = hysteresis[series]
            walk.levels = NULL
            walk.band = first_bands[series]
            walk.n_settled = found.rows.size()
            stop = view.offsets[series + 1]
            for row in range(view.offsets[series], stop):
                check_interrupt_at(row)
                season = view.seasons[row] if view.seasons != NULL else 0
                in_force = &levels[series, season, 0]
                if walk.band == NO_BAND or have_changed(in_force, walk.levels, level_bytes):
                    walk.band = band_of(view.value[row], in_force)
                    walk.n_settled = found.rows.size()
                walk.levels = in_force
                bands[row] = walk.band
                if view.joined[row] and not view.is_held:
                    piece = piece_at(&view, row)
                    if may_leave_band(&walk, &piece):
                        walk.row = row
                        walk.start = view.time[row]
                        walk.length = view.time[row + 1] - view.time[row]
                        follow_piece(&walk, &piece, found)
                elif row + 1 < stop and walk.band != NO_BAND:
                    walk.row = row
                    step_to(&walk, view.time[row + 1], view.value[row + 1], found)
    return (
        copy_to_array(found.rows.data(), found.rows.size(), np.int64),
        copy_to_array(found.instants.data(), found.instants.size(), np.int64),
        copy_to_array(found.kinds.data(), found.kinds.size(), np.int32),
        bands_array,
    )


cdef copy_to_array(const void* data, size_t n_items, dtype):
    array = np.empty(n_items, dtype)
    cdef uint8_t[::1] raw = array.view(np.uint8)
    if n_items:
        memcpy(&raw[0], data, raw.shape[0])
    return array


cdef inline bint have_changed(const double* levels, const double* previous, size_t n_bytes) noexcept nogil:
    """Whether a new season has brought other levels."""
    return levels != previous and previous != NULL and memcmp(levels, previous, n_bytes) != 0


cdef inline int band_of(double value, const double* levels) noexcept nogil:
    cdef int band = 0
    if isnan(value):
        return NO_BAND
    while value > levels[band]:
        band += 1
    return band


cdef inline double band_top(const LevelWalk* walk) noexcept nogil:
    """The curve leaves its band once it is above this."""
    return walk.levels[walk.band] + walk.hysteresis


cdef inline double band_bottom(const LevelWalk* walk) noexcept nogil:
    """The curve leaves its band once it is at or under this."""
    if walk.band == 0:
        return -INFINITY
    return walk.levels[walk.band - 1] - walk.hysteresis


cdef inline bint may_leave_band(const LevelWalk* walk, const CurvePiece* piece) noexcept nogil:
    cdef double bulge = (fabs(piece.bend) + fabs(piece.twist)) / 4  # u (1 - u) is at most a quarter
    return (
        max(piece.first, piece.last) + bulge > band_top(walk)
        or min(piece.first, piece.last) - bulge <= band_bottom(walk)
    )


cdef inline int step_to(LevelWalk* walk, int64_t instant, double value, _CrossingList found) except -1 nogil:
    """Crosses at one instant all the levels on the way to a value. NaN leaves the band as it is."""
    while value > band_top(walk):
        cross_up(walk, instant, found)
    while value <= band_bottom(walk):
        cross_down(walk, instant, found)
    return 0


cdef int follow_piece(LevelWalk* walk, const CurvePiece* piece, _CrossingList found) except -1 nogil:
    """Cuts the piece where it turns, and follows each arc to its end."""
    cdef double[2] turns
    cdef int n_turns = find_turns(piece, turns)
    cdef double start = 0
    cdef double stop, end_height
    cdef int arc
    for arc in range(n_turns + 1):
        if arc < n_turns:
            stop = turns[arc]
            end_height = height(piece, stop)
        else:
            stop = 1
            end_height = piece.last
        while end_height > band_top(walk):
            start = find_root(piece, band_top(walk), start, stop, rises=True)
            cross_up(walk, instant_at(walk, start), found)
        while end_height <= band_bottom(walk):
            start = find_root(piece, band_bottom(walk), start, stop, rises=False)
            cross_down(walk, instant_at(walk, start), found)
        start = stop
    return 0


cdef inline int64_t instant_at(const LevelWalk* walk, double u) noexcept nogil:
    """The tick that is nearest to a place in the current piece."""
    return walk.start + min(<int64_t>(u * walk.length + 0.5), walk.length)


cdef inline int cross_up(LevelWalk* walk, int64_t instant, _CrossingList found) except -1 nogil:
    note_crossing(walk, instant, 2 * walk.band, found)
    walk.band += 1
    return 0


cdef inline int cross_down(LevelWalk* walk, int64_t instant, _CrossingList found) except -1 nogil:
    walk.band -= 1
    note_crossing(walk, instant, 2 * walk.band + 1, found)
    return 0


cdef int note_crossing(
    const LevelWalk* walk, int64_t instant, int32_t kind, _CrossingList found
) except -1 nogil:
    cdef int32_t opposite = kind ^ 1  # the same level in the other direction
    cdef bint may_undo = found.rows.size() > walk.n_settled
    if may_undo and found.instants.back() == instant and found.kinds.back() == opposite:
        # There and back in no time: the curve only touched the level.
        found.rows.pop_back()
        found.instants.pop_back()
        found.kinds.pop_back()
    else:
        found.rows.push_back(walk.row)
        found.instants.push_back(instant)
        found.kinds.push_back(kind)
    return 0


cdef inline int find_turns(const CurvePiece* piece, double* turns) noexcept nogil:
    """Writes the places inside the piece where its slope, a u² + b u + c, changes sign, and counts them."""
    cdef double a = -3 * piece.twist
    cdef double b = 2 * (piece.twist - piece.bend)
    cdef double c = piece.last - piece.first + piece.bend
    cdef double discriminant = b * b - 4 * a * c
    if not discriminant > 0:
        return 0
    # This form of the quadratic formula does not subtract nearly equal numbers.
    cdef double q = -(b + copysign(sqrt(discriminant), b)) / 2
    cdef double one = c / q
    cdef double other = q / a if a != 0 else INFINITY
    cdef double u
    cdef int n_turns = 0
    for u in (min(one, other), max(one, other)):
        if 0 < u < 1:
            turns[n_turns] = u
            n_turns += 1
    return n_turns


cdef double find_root(
    const CurvePiece* piece, double level, double low, double high, bint rises
) noexcept nogil:
    """Where an arc meets the level: Newton's method, kept between `low` and `high` by halving."""
    cdef double rise = piece.last - piece.first
    if is_straight(piece):
        return (level - piece.first) / rise
    if low == 0 and piece.first == level:
        return 0
    if high == 1 and piece.last == level:
        return 1
    cdef double u = (low + high) / 2
    cdef double excess, slope, better
    for _ in range(MOST_STEPS):
        excess = height(piece, u) - level
        if (excess > 0) == rises:
            high = u
        else:
            low = u
        slope = rise + piece.bend + u * (2 * (piece.twist - piece.bend) - 3 * piece.twist * u)
        better = u - excess / slope
        if fabs(better - u) < ROOT_TOLERANCE or high - low < ROOT_TOLERANCE:
            return better if low <= better <= high else u
        u = better if low < better < high else (low + high) / 2
    return u
