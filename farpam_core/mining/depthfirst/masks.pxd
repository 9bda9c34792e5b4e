# Counting two steps ahead with a bit for each label, for tables of few labels and several lanes to a record.

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from farpam_core.mining.depthfirst._outline cimport FOLLOW, label_of
from farpam_core.mining.depthfirst.scratch cimport Scratch, record_end_code
from farpam_core.mining.depthfirst.tables cimport Table, marker_of
from farpam_core.runtime._control cimport Mark, poll, release, take_array, take_zeros
from farpam_core.runtime.intrinsics cimport all_bits_if, expect


cdef enum:
    MOST_IN_MASK = 64
    BYTE_BITS = 8
    RECORDS_PER_FLUSH = 128  # so that a count never overflows its byte
    LANES_PER_POLL = 64


cdef struct Followers:  # of one label
    # Byte b of word k counts the records in which column 8b + k follows it. So adding a mask to all 64 counts
    # takes one shift and one addition for each word.
    uint64_t counts[BYTE_BITS]
    uint64_t seen  # the columns that have been counted in `record`
    int32_t record
    int32_t last_place  # of the label's last event so far; -1 before its first


cdef inline int32_t* count_pairs_by_masks(Scratch* scratch, const Table* table) except NULL nogil:
    """In how many records each column can be taken after each, laid out as in `Frame.pair_counts`."""
    cdef Py_ssize_t n = table.n_columns
    expect(n <= MOST_IN_MASK, "each column has a bit in a mask")
    cdef int32_t* counts = take_zeros[int32_t](scratch.stack, n * n)
    cdef Mark mark = scratch.stack.at
    cdef Followers* followers = take_zeros[Followers](scratch.stack, n)
    cdef uint64_t* ahead = take_array[uint64_t](scratch.stack, table.longest + 1)
    cdef Py_ssize_t lane, i
    for i in range(n):
        scratch.mask_bit[table.columns[i].label] = i
        followers[i].last_place = -1

    cdef int32_t record = 1  # no `Followers.record` is this yet
    for lane in range(table.n_lanes):
        if lane % LANES_PER_POLL == 0:
            poll(scratch.stack.budget)
        add_lane(table, lane, record, scratch.mask_bit, ahead, followers)
        if table.code[marker_of(table, lane)] == record_end_code(scratch):
            record += 1
            if record % RECORDS_PER_FLUSH == 0:
                flush_counts(followers, n, counts)
    flush_counts(followers, n, counts)
    release(scratch.stack, mark)
    return counts


cdef inline void add_lane(
    const Table* table,
    Py_ssize_t lane,
    int32_t record,
    const uint8_t* mask_bit,
    uint64_t* ahead,
    Followers* followers,
) noexcept nogil:
    """Counts the pairs in this lane that have not yet been seen in its record.

    `ahead` is scratch: for each place from the lane's start, the columns that occur from there on.
    """
    cdef Py_ssize_t start = table.lane_start[lane]
    cdef Py_ssize_t n_events = marker_of(table, lane) - start
    cdef const int32_t* code = table.code + start
    cdef const int32_t* follow = table.bound[FOLLOW]
    cdef uint64_t mask = 0
    cdef Py_ssize_t i
    ahead[n_events] = 0
    for i in range(n_events - 1, -1, -1):
        mask |= 1ULL << mask_bit[label_of(code[i])]
        ahead[i] = mask

    cdef uint64_t own_bit, repeats, seen
    cdef Py_ssize_t column, first
    cdef Followers* own
    for i in range(n_events):
        column = mask_bit[label_of(code[i])]
        own_bit = 1ULL << column
        own = &followers[column]
        first = i + 1 if follow == NULL else follow[start + i] - start
        # The event itself may lie among those that can follow it, so its label needs another, on either side.
        repeats = ahead[max(first, i + 1)] | all_bits_if(own.last_place >= start + first)
        mask = (repeats & own_bit) | (ahead[first] & ~own_bit)

        seen = own.seen & all_bits_if(own.record == record)
        own.seen = seen | mask
        own.record = record
        own.last_place = start + i
        add_mask(own, mask & ~seen)


cdef inline void add_mask(Followers* followers, uint64_t mask) noexcept nogil:
    cdef uint64_t lowest_of_each_byte = 0x0101010101010101ULL
    cdef Py_ssize_t k
    for k in range(BYTE_BITS):
        followers.counts[k] += (mask >> k) & lowest_of_each_byte


cdef inline void flush_counts(Followers* followers, size_t n, int32_t* counts) noexcept nogil:
    """Adds the bytes to `counts`, and clears them."""
    cdef size_t first, second, word, shift
    for first in range(n):
        for second in range(n):
            word = second % BYTE_BITS
            shift = second - word  # column 8b + k is in byte b, which starts at bit 8b
            counts[first * n + second] += <uint8_t>(followers[first].counts[word] >> shift)
        memset(followers[first].counts, 0, sizeof(followers[first].counts))
