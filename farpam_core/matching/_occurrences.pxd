cimport cython
from libc.stdint cimport int32_t, int64_t

from farpam_core.runtime._control cimport Buffer, reserve
from farpam_core.data._layout cimport NO_LIMIT, Layout, window_of
from farpam_core.matching._matcher cimport Frontier, Matcher, Matchers, Span, State


cdef struct Run:  # the triples of one label in one record
    int32_t record, start, stop


cdef struct Index:
    int32_t* first_run  # per label, and one more
    Run* runs


cdef struct Output:  # one task's
    Buffer buffer
    size_t size


@cython.final
cdef class Tasks:
    cdef Layout layout
    cdef Matchers matchers
    cdef Index index
    cdef Output* outputs
    cdef Py_ssize_t n_tasks

    cdef joined(self, dtype)


cdef inline void* extend(Output* output, size_t size, Matcher* matcher) except NULL nogil:
    output.size += size
    return <char*>reserve(&output.buffer, output.size, matcher.stack.budget) + output.size - size


cdef inline Frontier start_at(Matcher* matcher, int32_t record, int32_t triple, State* state) noexcept nogil:
    cdef Span span = Span(2 * matcher.triples.earliest[triple], 2 * matcher.triples.latest[triple])
    cdef int64_t first = 0 if window_of(matcher.rules, record) == NO_LIMIT else span.high
    state[0] = State(span, first, 0, 1, &state.triple, NULL, triple)
    return Frontier(state, 1, record, 0)
