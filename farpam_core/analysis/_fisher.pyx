"""Fisher's exact test for many two-by-two tables with the same two groups.

SciPy's takes one table a call, and its p-values underflow where ours must still be put in order.
"""

from libc.math cimport exp, lgamma, log
from libc.stdint cimport int64_t

import numpy as np

from farpam_core.runtime._control cimport Control, Stack, close_stack, open_stack, poll, take_array
from farpam_core.runtime.intrinsics cimport expect

cdef double NEGLIGIBLE = 1e-14  # a tail is summed until its terms are this small, beside the table seen
cdef double ROUNDING = 1e-7  # tables whose log probabilities are this close are equally extreme


cdef struct Margins:  # given these, a table is fixed by its count in the first group
    int64_t n_a, n_b  # the sizes of the groups
    int64_t total  # the two counts together
    const double* log_factorial  # from 0 to n_a + n_b


def log_p_values(
    Control control, const int64_t[::1] counts_a, int64_t n_a, const int64_t[::1] counts_b, int64_t n_b
):
    """The logarithm of each two-sided p-value: that of all tables no more probable than the one seen."""
    result = np.empty(counts_a.shape[0])
    cdef double[::1] log_p = result
    cdef double* log_factorial
    cdef Margins margins
    cdef Py_ssize_t i
    cdef Stack stack
    open_stack(&stack, &control.budget)
    try:
        with nogil:
            log_factorial = take_array[double](&stack, n_a + n_b + 1)
            for i in range(n_a + n_b + 1):
                log_factorial[i] = lgamma(i + 1)
            for i in range(counts_a.shape[0]):
                poll(stack.budget)
                expect(0 <= counts_a[i] <= n_a and 0 <= counts_b[i] <= n_b, "a count is within its group")
                margins = Margins(n_a, n_b, counts_a[i] + counts_b[i], log_factorial)
                log_p[i] = two_sided(&margins, counts_a[i])
    finally:
        close_stack(&stack)
    return result


cdef inline double log_choose(const Margins* margins, int64_t n, int64_t k) noexcept nogil:
    return margins.log_factorial[n] - margins.log_factorial[k] - margins.log_factorial[n - k]


cdef inline double log_ways(const Margins* margins, int64_t a) noexcept nogil:
    """The logarithm of the number of ways to have `a` of the total in the first group."""
    return log_choose(margins, margins.n_a, a) + log_choose(margins, margins.n_b, margins.total - a)


cdef double two_sided(const Margins* margins, int64_t seen) noexcept nogil:
    cdef int64_t n = margins.n_a + margins.n_b
    cdef int64_t mode = (margins.total + 1) * (margins.n_a + 1) // (n + 2)  # the most probable table
    cdef double log_seen = log_ways(margins, seen)
    if log_ways(margins, mode) <= log_seen + ROUNDING:
        return 0
    # The lower tail is the upper one with the groups swapped.
    cdef Margins swapped = Margins(margins.n_b, margins.n_a, margins.total, margins.log_factorial)
    cdef double upper = upper_tail(margins, mode, log_seen)
    cdef double lower = upper_tail(&swapped, margins.total - mode, log_seen)
    return min(0.0, log_seen + log(upper + lower) - log_choose(margins, n, margins.total))


cdef double upper_tail(const Margins* margins, int64_t mode, double log_seen) noexcept nogil:
    """The probability of the tables above the mode that are no more probable than the one seen.

    It is given as a multiple of that one's probability, so that it does not underflow.
    """
    cdef int64_t last = min(margins.n_a, margins.total)
    cdef int64_t a = mode + 1
    cdef int64_t stop = last + 1
    cdef int64_t middle
    while a < stop:  # a binary search for the first such table
        middle = (a + stop) >> 1
        if log_ways(margins, middle) <= log_seen + ROUNDING:
            stop = middle
        else:
            a = middle + 1
    if a > last:
        return 0
    cdef double term = exp(log_ways(margins, a) - log_seen)
    cdef double tail = 0
    while term > NEGLIGIBLE:
        tail += term
        # The ratio of the next hypergeometric probability to this one.
        term *= (margins.n_a - a) / (a + 1.0) * (margins.total - a) / (margins.n_b - margins.total + a + 1)
        a += 1
    return tail
