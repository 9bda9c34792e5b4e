cimport cython
from libc.stdint cimport int32_t, int64_t

from farpam_core.data._layout cimport NO_LIMIT, Layout, window_of
from farpam_core.matching._matcher cimport Frontier, Matcher, Matchers, State
from farpam_core.runtime._control cimport Buffer, reserve_array
from farpam_core.runtime.intrinsics cimport expect


cdef struct Run:  # the triples of one label in one record
    int32_t record, start, stop


cdef struct Index:  # the runs of all records, by label
    int32_t* first_run  # per label, and one more
    Run* runs


cdef struct Output:  # one task's
    Buffer buffer
    size_t size  # the bytes in use


@cython.final
cdef class Tasks:
    cdef Layout layout
    cdef Matchers matchers
    cdef Index index
    cdef Output* outputs
    cdef Py_ssize_t n_tasks

    cdef concatenated(self, dtype)


cdef inline void* extend(Output* output, size_t size, Matcher* matcher) except NULL nogil:
    """Makes the output `size` bytes longer, and gives the address of those bytes."""
    cdef char* data = reserve_array[char](&output.buffer, output.size + size, matcher.stack.budget)
    cdef char* added = data + output.size
    output.size += size
    return added


cdef inline int32_t row_of(const Matcher* matcher, int32_t triple) noexcept nogil:
    expect(matcher.timeline.row != NULL, "the layout keeps its rows")
    return matcher.timeline.row[matcher.triples.event[triple]]


cdef inline Frontier start_at(Matcher* matcher, int32_t record, int32_t triple, State* state) noexcept nogil:
    """The frontier of a pattern whose first event is this triple. Its one state is written to `state`."""
    state.last.low = 2 * matcher.triples.earliest[triple]
    state.last.high = 2 * matcher.triples.latest[triple]
    state.first = 0 if window_of(matcher.constraints, record) == NO_LIMIT else state.last.high
    state.skipped = 0
    state.n_used = 1
    state.used = &state.triple
    state.previous = NULL
    state.triple = triple
    return Frontier(states=state, n_states=1, record=record, elapsed=0)
