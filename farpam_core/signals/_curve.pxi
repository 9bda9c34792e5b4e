# How the loops see a `Curve` of curves.py. A part of _kernels.pyx.

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

import numpy as np


cdef struct CurveView:  # points into arrays that the caller keeps alive
    Py_ssize_t n_series
    const int64_t* offsets
    const int64_t* time
    const double* value
    const uint8_t* joined  # a piece leads from this row to the next
    const double* shape  # the bend and the twist of each row's piece, or NULL if all are straight
    const uint8_t* seasons  # the month of each row, or NULL if levels are not seasonal
    bint is_held  # each piece is flat, and ends in a step


# A curve between two of its rows, as a function of u, which runs from 0 to 1.
# It is the straight line plus u (1 - u) (bend + twist u), so its ends are exact whatever the rounding.
cdef struct CurvePiece:
    double first
    double last
    double bend
    double twist


cdef CurveView view_of(curve, const uint8_t[::1] seasons) except *:
    cdef const int64_t[::1] offsets = curve.offsets
    cdef const int64_t[::1] time = curve.time
    cdef const double[::1] value = curve.value
    cdef const uint8_t[::1] joined = curve.joined.view(np.uint8)
    cdef const double[:, ::1] shape = curve.shape
    cdef CurveView view
    memset(&view, 0, sizeof(view))
    view.n_series = offsets.shape[0] - 1
    view.offsets = &offsets[0]
    view.is_held = curve.is_held
    if time.shape[0]:
        view.time = &time[0]
        view.value = &value[0]
        view.joined = &joined[0]
    if shape.shape[0]:
        view.shape = &shape[0, 0]
    if seasons.shape[0]:
        view.seasons = &seasons[0]
    return view


cdef inline CurvePiece piece_at(const CurveView* curve, Py_ssize_t row) noexcept nogil:
    cdef CurvePiece piece = CurvePiece(first=curve.value[row], last=curve.value[row + 1], bend=0, twist=0)
    if curve.shape != NULL:
        piece.bend = curve.shape[2 * row]
        piece.twist = curve.shape[2 * row + 1]
    return piece


cdef inline bint is_straight(const CurvePiece* piece) noexcept nogil:
    return piece.bend == 0 and piece.twist == 0


cdef inline double height(const CurvePiece* piece, double u) noexcept nogil:
    return piece.first + u * (piece.last - piece.first + (1 - u) * (piece.bend + piece.twist * u))
