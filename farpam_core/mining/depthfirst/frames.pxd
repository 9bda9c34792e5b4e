# What the parts of the depth-first search share.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from farpam_core.mining.depthfirst._graph cimport Graph
from farpam_core.mining.depthfirst._outline cimport Outline
from farpam_core.mining.depthfirst.embeddings cimport Embeddings
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.mining.depthfirst.guiding cimport Guide, Progress
from farpam_core.mining.depthfirst.lanes cimport Lanes
from farpam_core.mining.depthfirst.paths cimport Form
from farpam_core.mining.depthfirst.ranking cimport Ranking
from farpam_core.mining.depthfirst.scratch cimport Scratch
from farpam_core.mining.depthfirst.sharing cimport Board, Branches
from farpam_core.runtime._control cimport Budget, Stack
from farpam_core.runtime.intrinsics cimport CACHE_LINE


cdef enum Goal:
    FIND  # the frequent patterns
    FIND_WITH_BORDER  # and also the extensions that were counted and are not frequent
    RECOUNT  # the patterns of a `KnownTree`


cdef struct KnownTree:  # patterns that were found with their border, and whose counts are to be changed
    const int32_t* first_child  # per node, and one more
    const int32_t* symbol
    const uint8_t* is_inner  # not on the border, so it may be part of a longer pattern in the tree
    int32_t* count
    int32_t weight  # what each record or occurrence adds to a count
    int64_t* cut  # NULL, or per node the time after which its occurrences count


cdef struct Search:  # shared by all threads
    Goal goal
    Outline outline
    Graph graph
    Budget* budget
    Ranking ranking  # holds the threshold
    int max_length  # longer patterns are not looked for
    int longest  # finding a longer one is an error
    Guide guide
    KnownTree known  # for RECOUNT
    int n_threads
    Searcher* searchers  # per thread


cdef struct Searcher:  # one thread's
    Search* search
    Stack stack  # for the states of the patterns on its way down
    Stack nodes  # for the patterns that it finds
    Scratch scratch
    int64_t n_nodes
    int64_t n_unreported  # patterns that have not yet been counted against the budget
    int32_t border_peak  # for RECOUNT, the highest count that it has left on the border
    int n_helping  # the branches of other threads that it is in, one within the other
    char padding[CACHE_LINE]  # other threads keep reading the board
    Board board


cdef struct Frame:  # a pattern, with its state and its extensions
    int length
    int32_t n_extensions
    Extension* extensions  # by symbol; first those to be counted, and then only the frequent ones
    const int32_t* order  # NULL, or in which order to take the extensions
    Form form
    # NULL, unless it has counted two steps ahead. Then entry `i * n_extensions + j` is the count of the
    # pattern followed by extension i and then by extension j.
    const int32_t* pair_counts
    Lanes lanes  # on BITS; on HITS only its table is used
    Embeddings embeddings  # on EMBEDDINGS
    Progress progress  # with a guide
    uint64_t in_reach  # with a guide; see `states_in_reach`
    Branches branches


cdef inline bint is_root(const Frame* frame) noexcept nogil:
    """Whether it is the empty pattern. That has no state: its extensions start from the outline."""
    return frame.length == 0
