# What the parts of the depth-first search share.

from libc.stdint cimport int32_t, int64_t, uint8_t

from farpam_core.runtime._control cimport Budget, Stack
from farpam_core.mining.depthfirst._outline cimport Outline
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.frontiers cimport Frontiers, Scanner
from farpam_core.mining.depthfirst.lanes cimport Lanes
from farpam_core.mining.depthfirst.ranking cimport Ranking
from farpam_core.mining.depthfirst.sharing cimport Board, Branches
from farpam_core.mining.depthfirst.tables cimport Bench


cdef enum Form:  # how a pattern's state is held; its extensions keep to it, or go from HITS to BITS
    HITS
    BITS
    FRONTIERS


cdef struct Node:  # a pattern that was found
    int32_t symbol, count
    Node* children  # NULL, or after a header whose `count` says how many there are; by symbol


cdef struct Guide:  # a tree whose counts are to be changed, in place of finding patterns
    const int32_t* first_child  # per node from -1, and one more
    const int32_t* symbol
    const uint8_t* is_inner  # not on the border, so it may be part of a longer pattern in the tree
    int32_t* count
    int32_t sign


cdef struct Job:
    Outline outline
    Budget* budget
    Ranking ranking  # holds the threshold
    int max_length, longest
    bint keeps_border  # the extensions that were counted and are not frequent are recorded too
    Guide guide  # if its sign is not 0
    int n_workers
    void* workers


cdef struct Worker:
    Job* job
    Stack stack, nodes
    Bench bench
    Scanner scanner
    int64_t n_nodes, n_unreported
    int32_t border_peak
    int n_helping
    char padding[64]
    Board board


cdef struct Frame:  # a pattern whose frequent extensions are known
    int length
    int32_t n_frequent
    Extension* frequent  # by symbol
    const int64_t* order  # NULL, or in which order to take them, in the low halves
    Form form
    const int32_t* pair_counts  # NULL, or for each frequent extension the counts of its own
    Lanes lanes
    Frontiers frontiers
    Branches branches
