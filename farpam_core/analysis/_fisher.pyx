"""Fisher's exact test for many tables with the same two groups.

SciPy's takes one table a call, and its p-values underflow where ours must still be put in order.
"""

from libc.math cimport exp, lgamma, log
from libc.stdint cimport int64_t

import numpy as np

cdef double NEGLIGIBLE = 1e-14
cdef double SAME_ODDS = 1e-7  # tables whose probabilities differ only by rounding are equally extreme


cdef struct Margins:
    int64_t n_a, n_b, total
    const double* log_factorial


def log_p_values(const int64_t[::1] counts_a, int64_t n_a, const int64_t[::1] counts_b, int64_t n_b):
    """Two-sided: the probability of all tables that are no more probable than the one seen."""
    result = np.empty(counts_a.shape[0])
    cdef double[::1] log_p = result, log_factorial = np.empty(n_a + n_b + 1)
    cdef Margins margins = Margins(n_a, n_b, 0, &log_factorial[0])
    cdef Py_ssize_t i
    with nogil:
        for i in range(n_a + n_b + 1):
            log_factorial[i] = lgamma(i + 1)
        for i in range(counts_a.shape[0]):
            margins.total = counts_a[i] + counts_b[i]
            log_p[i] = two_sided(&margins, counts_a[i])
    return result


cdef inline double log_choose(const Margins* margins, int64_t n, int64_t k) noexcept nogil:
    return margins.log_factorial[n] - margins.log_factorial[k] - margins.log_factorial[n - k]


cdef inline double log_ways(const Margins* margins, int64_t a) noexcept nogil:
    return log_choose(margins, margins.n_a, a) + log_choose(margins, margins.n_b, margins.total - a)


cdef double two_sided(const Margins* margins, int64_t seen) noexcept nogil:
    cdef int64_t n = margins.n_a + margins.n_b, mode = (margins.total + 1) * (margins.n_a + 1) // (n + 2)
    cdef double own = log_ways(margins, seen)
    if log_ways(margins, mode) <= own + SAME_ODDS:
        return 0
    cdef Margins mirrored = Margins(margins.n_b, margins.n_a, margins.total, margins.log_factorial)
    cdef double tails = upper_tail(margins, mode, own) + upper_tail(&mirrored, margins.total - mode, own)
    return min(0.0, own + log(tails) - log_choose(margins, n, margins.total))


cdef double upper_tail(const Margins* margins, int64_t mode, double own) noexcept nogil:
    """The tables above the mode that are no more probable than `own`, as a multiple of it."""
    cdef int64_t last = min(margins.n_a, margins.total), a = mode + 1, stop = last + 1, middle
    while a < stop:
        middle = (a + stop) >> 1
        if log_ways(margins, middle) <= own + SAME_ODDS:
            stop = middle
        else:
            a = middle + 1
    cdef double term = exp(log_ways(margins, a) - own) if a <= last else 0, tail = 0
    while term > NEGLIGIBLE:
        tail += term
        term *= (margins.n_a - a) / (a + 1.0) * (margins.total - a) / (margins.n_b - margins.total + a + 1)
        a += 1
    return tail
