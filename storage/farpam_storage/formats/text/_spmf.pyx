"""Finds the items of sequences in SPMF's format: `1 2 -1 3 -1 -2` is {1, 2}, then {3}.

With times, each itemset starts with its own: `<0> 1 2 -1 <5> 3 -1 -2`.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

import numpy as np

cdef enum:
    NEWLINE = 10


cdef inline bint is_space(uint8_t byte) noexcept nogil:
    return byte == 32 or byte == 9


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10


cdef inline int64_t read_time(const uint8_t* data, int32_t* at, int64_t most) noexcept nogil:
    """The number in a word such as `<5>`, past which `at` is moved. -1 if it is malformed or above `most`."""
    cdef int64_t time = 0
    cdef int32_t end = at[0] + 1
    while is_digit(data[end]) and time <= most:
        time = 10 * time + (data[end] - 48)
        end += 1
    if end == at[0] + 1 or data[end] != c">" or time > most:
        return -1
    at[0] = end + 1
    return time


def split_items(bytes text, int64_t step, bint has_times, int64_t latest):
    """The items of whole lines, as arrays: start, end, record, and time multiplied by `step`.

    The time is the itemset's position, or with `has_times` the number before it, which is at most `latest`.
    Then the line of each record, from 1, and each bad line with the offset at which it goes wrong.
    """
    if not text.endswith(b"\n"):
        raise ValueError("the last line is not complete")
    cdef const uint8_t* data = text
    cdef int32_t size = len(text), at = 0, start, line = 0, n_items = 0, first_item, set_start
    columns = np.empty((3, size // 2), np.int32)  # pages that are not written to cost nothing
    positions = np.empty(size // 2, np.int64)
    cdef int32_t[::1] starts = columns[0], ends = columns[1], records = columns[2]
    cdef int64_t[::1] times = positions
    cdef int64_t time
    cdef bint is_comment
    cdef vector[int32_t] lines, bad_lines, bad_offsets
    cdef uint8_t last  # the digit of the last marker, or 0 within an itemset
    with nogil:
        while at < size:
            line += 1
            first_item, set_start, time, last = n_items, n_items, step, c"1"
            while is_space(data[at]):
                at += 1
            is_comment = data[at] == c"#" or data[at] == c"%" or data[at] == c"@"
            while True:
                while is_space(data[at]):
                    at += 1
                start = at
                if data[at] == NEWLINE or last == c"2":
                    break
                if has_times and last and data[at] != c"-":
                    time = step * read_time(data, &at, latest)
                    if time < 0:
                        break
                    last = 0
                    continue
                if data[at] == c"-" and (data[at + 1] == c"1" or data[at + 1] == c"2"):
                    at += 2
                else:
                    while is_digit(data[at]):
                        at += 1
                if not is_space(data[at]) and data[at] != NEWLINE:
                    break
                if data[start] == c"-":
                    last = data[start + 1]
                    time += step * (n_items > set_start)
                    set_start = n_items
                else:
                    starts[n_items], ends[n_items] = start, at
                    records[n_items], times[n_items] = lines.size(), time
                    n_items += 1
                    last = 0
            if data[start] == NEWLINE and last:
                if n_items > first_item:
                    lines.push_back(line)
            elif not is_comment:
                n_items = first_item
                bad_lines.push_back(line)
                bad_offsets.push_back(start)
            while data[at] != NEWLINE:
                at += 1
            at += 1
    record_lines = np.empty(lines.size(), np.int32)
    cdef int32_t[::1] numbers = record_lines
    for at in range(numbers.shape[0]):
        numbers[at] = lines[at]
    return *columns[:, :n_items], positions[:n_items], record_lines, list(zip(bad_lines, bad_offsets))
