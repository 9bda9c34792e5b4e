# A step on BITS under ties=together, where times are even intervals.
#
# Which event of a label is best for a step depends on the labels that join it later. So the choice is left
# open: the state has the *times* at which the step can be, as the places of the events that end then.

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from farpam_core.data._layout cimport is_joined
from farpam_core.mining.depthfirst._outline cimport BESIDE, OVERLAP
from farpam_core.mining.depthfirst.bits cimport beyond_first
from farpam_core.mining.depthfirst.lanes cimport Lanes, OpenStep, bits_of, spread, take_first_with_shifts
from farpam_core.mining.depthfirst.scratch cimport Scratch, new_bits
from farpam_core.mining.depthfirst.tables cimport Column, ColumnPointer, Table
from farpam_core.runtime._control cimport take_array
from farpam_core.runtime.vectors cimport Words, as_words, vectors_for


cdef inline int extend_open_step(
    Scratch* scratch, const Lanes* old, int32_t symbol, Column* column, Lanes* new
) except -1 nogil:
    """Like `extend_lanes`."""
    cdef const Table* table = old.table
    cdef Py_ssize_t n_words = table.n_words
    cdef OpenStep step = OpenStep(usable=old.free, times=old.free, columns=NULL, n_columns=0)
    if is_joined(symbol):
        step = old.step
    scratch.paths.stepped_among_overlaps = True

    cdef Column** columns = take_array[ColumnPointer](scratch.stack, step.n_columns + 1)
    if step.n_columns:
        memcpy(columns, step.columns, step.n_columns * sizeof(ColumnPointer))
    columns[step.n_columns] = column
    cdef const uint64_t* events = bits_of(scratch, table, column)
    cdef uint64_t* times = spread(scratch, n_words, step.usable, events, table.bound[OVERLAP], NULL)
    cdef Py_ssize_t word
    for word in range(n_words):
        times[word] &= step.times[word]
    step = OpenStep(step.usable, times, columns, step.n_columns + 1)

    new[0] = old[0]
    new.step = step
    new.free = free_after(scratch, table, &step)
    new.beside = under_way(scratch, table, &step)
    return 0


cdef inline uint64_t* free_after(
    Scratch* scratch, const Table* table, const OpenStep* step
) except NULL nogil:
    """If the step is complete, it is best at its first time, with each label's first event from there on."""
    cdef uint64_t* usable = new_bits(scratch, table.n_words)
    cdef uint64_t carry = 0
    cdef Words times
    cdef Py_ssize_t i
    for i in range(vectors_for(table.n_words)):
        times = as_words(step.times)[i]
        times |= beyond_first(times, as_words(table.inside)[i], &carry)
        as_words(usable)[i] = as_words(step.usable)[i] & times

    cdef uint64_t* free = step.usable
    for i in range(step.n_columns):
        free = take_first_with_shifts(scratch, table, usable, bits_of(scratch, table, step.columns[i]), free)
    return free


cdef inline uint64_t* under_way(Scratch* scratch, const Table* table, const OpenStep* step) except NULL nogil:
    """The usable events that have begun and not ended at one of the step's times."""
    # Of times that lie side by side, the last reaches furthest.
    cdef uint64_t* run_ends = new_bits(scratch, table.n_words)
    cdef Py_ssize_t word
    for word in range(table.n_words):
        run_ends[word] = ~(step.times[word] >> 1)
    cdef uint64_t* result = spread(scratch, table.n_words, step.times, run_ends, NULL, table.bound[BESIDE])
    for word in range(table.n_words):
        result[word] = (result[word] | step.times[word]) & step.usable[word]
    return result
