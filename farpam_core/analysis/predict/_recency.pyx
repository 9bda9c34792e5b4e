"""How long ago and how often some labels came, at chosen moments. One sweep over the rows serves them all."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

#: The age of what has not come within the memory.
NEVER = 1e30


def describe_labels(
    moments,
    const int64_t[:, ::1] clocks,
    const int32_t[::1] place_of_label,
    Py_ssize_t n_places,
    const int64_t[::1] asked,
    const int64_t[::1] oldest,
    const int64_t[:, ::1] span_starts,
    float[:, ::1] matrix,
):
    """Fills the first columns of the matrix, which has a row for each of the `asked` moments. They rise.

    Each label with a place below `n_places` gets its age on each of the clocks, and its count in each
    span. Other labels have the place `n_places`. For each asked moment, `oldest` is the first moment within
    the memory, and a row of `span_starts` the first within a span, which is no longer than the memory.
    """
    cdef const int32_t[::1] label = moments.records.label
    cdef const int32_t[::1] of_row = moments.of_row
    cdef const int64_t[::1] first_row = moments.first_row
    cdef Py_ssize_t n_clocks = clocks.shape[0]
    cdef Py_ssize_t n_spans = span_starts.shape[0]
    cdef float never = NEVER

    # A count in a span is the rows that have entered, less those that have left the span.
    cdef int32_t[::1] last = np.full(n_places + 1, -1, np.int32)
    cdef int32_t[::1] n_entered = np.zeros(n_places + 1, np.int32)
    cdef int32_t[:, ::1] n_left = np.zeros((n_spans, n_places + 1), np.int32)
    cdef int64_t[::1] left_until = np.zeros(n_spans, np.int64)
    cdef int64_t entered_until = 0
    cdef int64_t moment, row
    cdef Py_ssize_t i, clock, span, place
    cdef float* cells
    with nogil:
        for i in range(asked.shape[0]):
            moment = asked[i]
            if first_row[oldest[i]] > entered_until:  # the rows between bear on no asked moment
                entered_until = first_row[oldest[i]]
                for span in range(n_spans):
                    left_until[span] = entered_until
                    for place in range(n_places):
                        n_left[span, place] = n_entered[place]

            for row in range(entered_until, first_row[moment + 1]):
                place = place_of_label[label[row]]
                last[place] = of_row[row]
                n_entered[place] += 1
            entered_until = first_row[moment + 1]
            for span in range(n_spans):
                for row in range(left_until[span], first_row[span_starts[span, i]]):
                    n_left[span, place_of_label[label[row]]] += 1
                left_until[span] = first_row[span_starts[span, i]]

            for place in range(n_places):
                cells = &matrix[i, place * (n_clocks + n_spans)]
                for clock in range(n_clocks):
                    cells[clock] = never
                    if last[place] >= oldest[i]:
                        cells[clock] = clocks[clock, moment] - clocks[clock, last[place]]
                for span in range(n_spans):
                    cells[n_clocks + span] = n_entered[place] - n_left[span, place]
