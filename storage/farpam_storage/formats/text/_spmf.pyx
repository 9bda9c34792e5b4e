"""Finds the items of sequences in SPMF's format: `1 2 -1 3 -1 -2` is {1, 2}, then {3}.

With times, each itemset starts with its own: `<0> 1 2 -1 <5> 3 -1 -2`.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from collections import namedtuple

import numpy as np

cdef enum:
    TAB = 9
    NEWLINE = 10
    SPACE = 32
    MALFORMED_TIME = -1

cdef enum SequenceState:
    BETWEEN_ITEMSETS  # at the start, or after -1
    IN_ITEMSET
    FINISHED  # after -2

SpmfItems = namedtuple(
    "SpmfItems",
    [
        "starts",  # where the text of each item starts
        "ends",
        "records",  # the record of each item, from 0
        "times",  # the time of each item
        "record_lines",  # the line of each record, from 1
        "faults",  # for each bad line, its number and the offset at which it goes wrong
    ],
)


cdef struct SpmfScan:
    const uint8_t* data  # ends in a newline, which stops every loop
    int64_t step
    bint has_times
    int64_t latest
    # The fields of SpmfItems, and how many of them are written.
    int32_t* starts
    int32_t* ends
    int32_t* records
    int64_t* times
    int32_t n_items
    int32_t at  # where the last line ended, or went wrong


cdef inline bint is_space(uint8_t byte) noexcept nogil:
    return byte == SPACE or byte == TAB


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c"0" <= byte <= c"9"


cdef inline int32_t after_spaces(const uint8_t* data, int32_t at) noexcept nogil:
    while is_space(data[at]):
        at += 1
    return at


cdef inline int64_t read_time(const uint8_t* data, int32_t* at, int64_t latest) noexcept nogil:
    """The number in a word such as `<5>`, past which `at` is moved. MALFORMED_TIME if it is over `latest`."""
    cdef int64_t time = 0
    cdef int32_t first_digit = at[0] + 1
    cdef int32_t end = first_digit
    while is_digit(data[end]) and time <= latest:
        time = 10 * time + (data[end] - c"0")
        end += 1
    if end == first_digit or data[end] != c">" or time > latest:
        return MALFORMED_TIME
    at[0] = end + 1
    return time


cdef inline bint read_sequence(SpmfScan* scan, int32_t at, int32_t record) noexcept nogil:
    """Adds the items of the line at `at`, if it is good. Leaves `scan.at` at its newline, or at its fault."""
    cdef const uint8_t* data = scan.data
    cdef int32_t n_items = scan.n_items
    cdef int32_t itemset_start = n_items
    cdef int64_t time = scan.step
    cdef SequenceState state = BETWEEN_ITEMSETS
    cdef int32_t word_start
    cdef bint is_marker
    while True:
        at = after_spaces(data, at)
        word_start = at
        if data[at] == NEWLINE or state == FINISHED:
            break
        if scan.has_times and state == BETWEEN_ITEMSETS and data[at] != c"-":
            time = read_time(data, &at, scan.latest)
            if time == MALFORMED_TIME:
                break
            time *= scan.step
            state = IN_ITEMSET
            continue
        is_marker = data[at] == c"-" and (data[at + 1] == c"1" or data[at + 1] == c"2")
        if is_marker:
            at += 2
        else:
            while is_digit(data[at]):
                at += 1
        if not is_space(data[at]) and data[at] != NEWLINE:
            break
        if is_marker:
            state = FINISHED if data[word_start + 1] == c"2" else BETWEEN_ITEMSETS
            if n_items > itemset_start:  # an empty itemset takes no position
                time += scan.step
            itemset_start = n_items
        else:
            scan.starts[n_items] = word_start
            scan.ends[n_items] = at
            scan.records[n_items] = record
            scan.times[n_items] = time
            n_items += 1
            state = IN_ITEMSET
    scan.at = word_start
    if data[word_start] != NEWLINE or state == IN_ITEMSET:
        return False
    scan.n_items = n_items
    return True


def split_items(bytes text, *, int64_t step, bint has_times, int64_t latest):
    """The items in whole lines, as SpmfItems. Each line that has items is a record.

    An item's time is `step` times its itemset's position, from 1. With `has_times`, it is `step` times the
    number before the itemset, which may be at most `latest`.
    """
    if not text.endswith(b"\n"):
        raise ValueError("the last line is not complete")
    cdef int32_t size = len(text)
    # An item takes at least a digit and a space. Pages that are never written to cost no memory.
    cdef int32_t capacity = size // 2 + 1
    columns = np.empty((3, capacity), np.int32)
    times = np.empty(capacity, np.int64)
    cdef int32_t[:, ::1] columns_view = columns
    cdef int64_t[::1] times_view = times
    cdef SpmfScan scan
    scan.data = text
    scan.step = step
    scan.has_times = has_times
    scan.latest = latest
    scan.starts = &columns_view[0, 0]
    scan.ends = &columns_view[1, 0]
    scan.records = &columns_view[2, 0]
    scan.times = &times_view[0]
    scan.n_items = 0

    cdef vector[int32_t] record_lines, bad_lines, bad_offsets
    cdef int32_t at = 0
    cdef int32_t line = 0
    cdef int32_t n_before
    cdef bint is_comment
    with nogil:
        while at < size:
            line += 1
            at = after_spaces(scan.data, at)
            is_comment = scan.data[at] == c"#" or scan.data[at] == c"%" or scan.data[at] == c"@"
            if not is_comment:
                n_before = scan.n_items
                if not read_sequence(&scan, at, record_lines.size()):
                    bad_lines.push_back(line)
                    bad_offsets.push_back(scan.at)
                elif scan.n_items > n_before:
                    record_lines.push_back(line)
                at = scan.at
            while scan.data[at] != NEWLINE:
                at += 1
            at += 1
    starts, ends, records = columns[:, :scan.n_items]
    return SpmfItems(
        starts=starts,
        ends=ends,
        records=records,
        times=times[:scan.n_items],
        record_lines=as_array(record_lines),
        faults=list(zip(bad_lines, bad_offsets)),
    )


cdef as_array(vector[int32_t]& numbers):
    array = np.empty(numbers.size(), np.int32)
    cdef int32_t[::1] view = array
    cdef size_t index
    for index in range(numbers.size()):
        view[index] = numbers[index]
    return array
