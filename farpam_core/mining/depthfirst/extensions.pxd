# What the search hands to `lanes` and `frontiers` to be counted.

from libc.stdint cimport int32_t

from farpam_core.mining.depthfirst.tables cimport Column


cdef struct Extension:  # a pattern with one more event
    int32_t symbol
    int32_t count
    Column* column  # on lanes: its label's
    int32_t* holders  # on frontiers, if it is frequent: which of them can take it
    Py_ssize_t node  # where it is recorded: the address of a `Node`, or a place in the guide
