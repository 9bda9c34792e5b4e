"""Runs the matcher from each event, to count occurrences rather than records.

An occurrence is an event from which the pattern can be completed, in one way or in many.
"""

cimport cython
from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

from farpam_core.runtime._control cimport Mark, close_buffer, poll, take, take_zeroed
from farpam_core.data._layout cimport Layout, Triples
from farpam_core.matching._matcher cimport Frontier, Matcher, Matchers, Slot, State, advance


@cython.final
@cython.no_gc_clear
cdef class Tasks:
    """What the threads share: the runs of each label, and a place for the output of each task."""

    def __init__(self, Layout layout, Py_ssize_t n_tasks):
        self.layout, self.matchers = layout, Matchers(layout, 1)
        self.outputs = <Output*>take_zeroed(&layout.stack, n_tasks * sizeof(Output))
        self.n_tasks = n_tasks
        cdef const Triples* triples = &layout.triples
        cdef int32_t n_labels = layout.timeline.n_labels, record, run, label
        cdef int32_t n_runs = triples.first_run[layout.timeline.n_records]
        cdef int32_t* first = <int32_t*>take_zeroed(&layout.stack, (n_labels + 2) * sizeof(int32_t))
        self.index = Index(first, <Run*>take(&layout.stack, n_runs * sizeof(Run)))
        for run in range(n_runs):
            first[triples.run_label[run] + 2] += 1
        for label in range(n_labels):
            first[label + 2] += first[label + 1]
        for record in range(layout.timeline.n_records):
            for run in range(triples.first_run[record], triples.first_run[record + 1]):
                label = triples.run_label[run]
                self.index.runs[first[label + 1]] = Run(
                    record, triples.run_start[run], triples.run_start[run + 1]
                )
                first[label + 1] += 1

    def __dealloc__(self):
        cdef Py_ssize_t task
        for task in range(self.n_tasks):
            close_buffer(&self.outputs[task].buffer, self.layout.stack.budget)

    cdef joined(self, dtype):
        """Where the output of each task starts, and all of it."""
        cdef Py_ssize_t task
        cdef int64_t[::1] starts = np.zeros(self.n_tasks + 1, np.int64)
        for task in range(self.n_tasks):
            starts[task + 1] = starts[task] + self.outputs[task].size
        cdef uint8_t[::1] data = np.empty(starts[self.n_tasks], np.uint8)
        for task in range(self.n_tasks):
            if self.outputs[task].size:
                memcpy(&data[starts[task]], self.outputs[task].buffer.data, self.outputs[task].size)
        return np.asarray(starts) // np.dtype(dtype).itemsize, np.frombuffer(data.base, dtype)


def find(Layout layout, const int64_t[::1] offsets, const int32_t[::1] symbols):
    """Offsets and rows: for each pattern, the rows of one witness of each occurrence, end to end."""
    cdef Tasks tasks = Tasks(layout, offsets.shape[0] - 1)
    cdef Slot* slots = tasks.matchers.slots
    cdef Py_ssize_t i
    for i in prange(tasks.n_tasks, nogil=True, num_threads=layout.control.n_threads, schedule="dynamic"):
        find_all(
            &slots[threadid()].matcher,
            &tasks.index,
            &symbols[offsets[i]],
            offsets[i + 1] - offsets[i],
            &tasks.outputs[i],
        )
    return tasks.joined(np.int32)


cdef int find_all(
    Matcher* matcher, const Index* index, const int32_t* symbols, int length, Output* output
) except -1 nogil:
    cdef Mark mark = matcher.stack.at
    cdef State start
    cdef const State* state
    cdef Frontier frontier, following
    cdef int32_t* rows
    cdef int32_t run, triple, i
    for run in range(index.first_run[symbols[0]], index.first_run[symbols[0] + 1]):
        for triple in range(index.runs[run].start, index.runs[run].stop):
            poll(matcher.stack.budget)
            frontier = start_at(matcher, index.runs[run].record, triple, &start)
            for i in range(1, length):
                advance(matcher, &frontier, symbols[i], &following)
                frontier = following
                if frontier.n_states == 0:
                    break
            else:
                rows, state = <int32_t*>extend(output, length * sizeof(int32_t), matcher), frontier.states
                for i in range(length - 1, -1, -1):
                    rows[i] = matcher.timeline.row[matcher.triples.event[state.triple]]
                    state = state.previous
            matcher.stack.at = mark
    return 0
