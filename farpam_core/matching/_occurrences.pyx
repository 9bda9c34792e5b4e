"""Finds witnesses: one in each record that contains a pattern, or one for each event that starts it.

Occurrences that start with the same event count as one. A witness is given as rows of `Records`, so the
layout must have been made with `keep_rows`.
"""

cimport cython
from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

from farpam_core.data._layout cimport Layout, Triples
from farpam_core.matching._matcher cimport Frontier, Matcher, Matchers, Slot, State, advance, contains
from farpam_core.runtime._control cimport Mark, charge, close_buffer, poll, release, take_array, take_zeros


@cython.final
@cython.no_gc_clear
cdef class Tasks:
    """What the threads share: the runs of each label, and a place for the output of each task."""

    def __init__(self, Layout layout, Py_ssize_t n_tasks):
        self.layout = layout
        self.matchers = Matchers(layout, longest_pattern=1)
        self.outputs = take_zeros[Output](&layout.stack, n_tasks)
        self.n_tasks = n_tasks
        index_runs(&self.index, layout)

    def __dealloc__(self):
        cdef Py_ssize_t task
        for task in range(self.n_tasks):
            close_buffer(&self.outputs[task].buffer, self.layout.stack.budget)

    cdef concatenated(self, dtype):
        """Where the output of each task starts, and all the outputs end to end, as items of `dtype`."""
        cdef Py_ssize_t task
        cdef int64_t[::1] starts = np.zeros(self.n_tasks + 1, np.int64)
        for task in range(self.n_tasks):
            starts[task + 1] = starts[task] + self.outputs[task].size
        cdef uint8_t[::1] data = np.empty(starts[self.n_tasks], np.uint8)
        for task in range(self.n_tasks):
            if self.outputs[task].size:
                memcpy(&data[starts[task]], self.outputs[task].buffer.data, self.outputs[task].size)
        return np.asarray(starts) // np.dtype(dtype).itemsize, np.frombuffer(data.base, dtype)


cdef int index_runs(Index* index, Layout layout) except -1:
    """Sorts the runs by label, by counting."""
    cdef const Triples* triples = &layout.triples
    cdef int32_t n_labels = layout.timeline.n_labels
    cdef int32_t n_runs = triples.first_run[layout.timeline.n_records]
    cdef int32_t record, run, label
    index.first_run = take_zeros[int32_t](&layout.stack, n_labels + 1)
    index.runs = take_array[Run](&layout.stack, n_runs)
    cdef int32_t* next_place = take_array[int32_t](&layout.stack, n_labels)
    for run in range(n_runs):
        index.first_run[triples.run_label[run] + 1] += 1
    for label in range(n_labels):
        next_place[label] = index.first_run[label]
        index.first_run[label + 1] += index.first_run[label]
    for record in range(layout.timeline.n_records):
        poll(layout.stack.budget)
        for run in range(triples.first_run[record], triples.first_run[record + 1]):
            label = triples.run_label[run]
            index.runs[next_place[label]] = Run(record, triples.run_start[run], triples.run_start[run + 1])
            next_place[label] += 1
    return 0


def one_per_record(Layout layout, const int32_t[::1] symbols):
    """Which records contain the pattern, and a matrix in which `[r]` is a witness if record r does."""
    cdef int length = symbols.shape[0]
    cdef Py_ssize_t n_records = layout.timeline.n_records
    cdef Matchers matchers = Matchers(layout, length)
    cdef Slot* slots = matchers.slots
    charge(layout.stack.budget, n_records * length * sizeof(int32_t))
    is_contained = np.zeros(n_records, np.bool_)
    witnesses = np.empty((n_records, length), np.int32)
    cdef uint8_t[::1] found = is_contained.view(np.uint8)
    cdef int32_t[:, ::1] rows = witnesses
    cdef Py_ssize_t record
    for record in prange(n_records, nogil=True, num_threads=layout.control.n_threads, schedule="guided"):
        found[record] = find_in_record(&slots[threadid()], record, &symbols[0], length, &rows[record, 0])
    return is_contained, witnesses


cdef int find_in_record(
    Slot* slot, int32_t record, const int32_t* symbols, int length, int32_t* rows
) except -1 nogil:
    cdef int i
    poll(slot.stack.budget)
    if not contains(&slot.matcher, record, symbols, length, slot.witness):
        return False
    for i in range(length):
        rows[i] = row_of(&slot.matcher, slot.witness[i])
    return True


def one_per_start(Layout layout, const int64_t[::1] offsets, const int32_t[::1] symbols):
    """Offsets and rows: for each pattern, a witness for each event that starts it, all end to end."""
    cdef Tasks tasks = Tasks(layout, offsets.shape[0] - 1)
    cdef Slot* slots = tasks.matchers.slots
    cdef Py_ssize_t i
    for i in prange(tasks.n_tasks, nogil=True, num_threads=layout.control.n_threads, schedule="dynamic"):
        find_occurrences(
            &slots[threadid()].matcher,
            &tasks.index,
            &symbols[offsets[i]],
            offsets[i + 1] - offsets[i],
            &tasks.outputs[i],
        )
    return tasks.concatenated(np.int32)


cdef int find_occurrences(
    Matcher* matcher, const Index* index, const int32_t* symbols, int length, Output* output
) except -1 nogil:
    cdef Mark mark = matcher.stack.at
    cdef State start
    cdef Frontier frontier, following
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
            if frontier.n_states:
                write_witness(matcher, frontier.states, length, output)
            release(matcher.stack, mark)
    return 0


cdef inline int write_witness(
    Matcher* matcher, const State* state, int length, Output* output
) except -1 nogil:
    cdef int32_t* rows = <int32_t*>extend(output, length * sizeof(int32_t), matcher)
    cdef int i
    for i in range(length - 1, -1, -1):
        rows[i] = row_of(matcher, state.triple)
        state = state.previous
    return 0
