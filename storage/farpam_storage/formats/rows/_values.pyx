"""Parses columns of cells as numbers and as dates. Cell i is `data[starts[i]:ends[i]]`, in UTF-8.

The two parsers are in files of their own, and are compiled as one module to keep the build short.
"""

from libc.stdint cimport uint8_t

cdef enum:
    LOWER_CASE = 32  # the bit that makes an ASCII letter small


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c"0" <= byte <= c"9"


include "_numbers.pxi"
include "_dates.pxi"
