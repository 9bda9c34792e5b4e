# One thread's working arrays. Each has one meaning. Unless it says otherwise, whoever uses an array first
# sets the entries that it will read, and leaves the others with whatever they held.

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t, uint64_t

from farpam_core.mining.depthfirst._graph cimport Graph
from farpam_core.mining.depthfirst._outline cimport Outline, Tally, code_of
from farpam_core.mining.depthfirst.extensions cimport Match
from farpam_core.mining.depthfirst.label_sets cimport LabelSet, open_label_set
from farpam_core.mining.depthfirst.paths cimport PathsTaken
from farpam_core.mining.depthfirst.segments cimport Segments
from farpam_core.mining.depthfirst.tables cimport Column, ColumnPointer, Hit, Table
from farpam_core.runtime._control cimport Buffer, Stack, take_array, take_zeros
from farpam_core.runtime.intrinsics cimport WORD_BITS, expect
from farpam_core.runtime.vectors cimport N_WORDS, as_words, vectors_for, zero_words


cdef enum:
    N_MARKERS = 2  # the ends of a lane and of a record, which are numbered as labels after the real ones


cdef struct HitCursor:  # where one label's next hit goes
    Hit* at
    # The least start of its hits in the last lane that it was in, plus 1. So this is beyond the start of the
    # current lane exactly if the label has been seen there.
    int32_t least


cdef struct MatchCursor:  # for one label, while matches are listed
    int32_t wanted_from  # the first embedding for which more are wanted; INT32_MAX between uses
    int32_t n
    Match* at  # where the next goes


cdef struct Scratch:
    const Outline* outline
    const Graph* graph
    Stack* stack
    PathsTaken paths
    LabelSet wanted  # of the events that are being picked out; empty between uses

    # Per code:
    uint32_t* code_counts  # how many such events there are

    # Per label:
    uint8_t* is_listed  # whether it is in a list that is being made; all zero between uses
    Tally* tallies  # how many records have it
    Column** column_of  # its column in the newest table
    uint64_t* word_bits  # its places in the word that is being filled
    uint32_t* next_slot  # where its next place goes, in the lists of rare labels' places
    int32_t* last_follow  # the FOLLOW of its last event so far
    HitCursor* cursors
    uint32_t* row_start  # where its bytes begin, for `pairs`
    uint8_t* mask_bit  # which bit stands for it, for `masks`
    Segments* segments
    MatchCursor* match_cursors

    Buffer found  # the matches of the embeddings that were counted last


cdef inline int open_scratch(
    Scratch* scratch, const Outline* outline, const Graph* graph, Stack* stack
) except -1 nogil:
    cdef Py_ssize_t n_labels = outline.timeline.n_labels + N_MARKERS
    cdef Py_ssize_t n_codes = code_of(n_labels, is_last=False)
    scratch.outline = outline
    scratch.graph = graph
    scratch.stack = stack
    open_label_set(&scratch.wanted, n_labels, stack)
    scratch.code_counts = take_zeros[uint32_t](stack, n_codes)
    scratch.is_listed = take_zeros[uint8_t](stack, n_labels)
    scratch.tallies = take_zeros[Tally](stack, n_labels)
    scratch.column_of = take_zeros[ColumnPointer](stack, n_labels)
    scratch.word_bits = take_zeros[uint64_t](stack, n_labels)
    scratch.next_slot = take_array[uint32_t](stack, n_labels)
    scratch.last_follow = take_array[int32_t](stack, n_labels)
    scratch.cursors = take_array[HitCursor](stack, n_labels)
    scratch.row_start = take_array[uint32_t](stack, n_labels)
    scratch.mask_bit = take_array[uint8_t](stack, n_labels)
    scratch.segments = take_zeros[Segments](stack, n_labels)
    scratch.match_cursors = take_array[MatchCursor](stack, n_labels)
    cdef Py_ssize_t label
    for label in range(n_labels):
        scratch.match_cursors[label] = MatchCursor(wanted_from=INT32_MAX, n=0, at=NULL)
    return 0


cdef inline int32_t lane_end_label(const Scratch* scratch) noexcept nogil:
    return scratch.outline.timeline.n_labels


cdef inline int32_t record_end_label(const Scratch* scratch) noexcept nogil:
    return scratch.outline.timeline.n_labels + 1


cdef inline int32_t lane_end_code(const Scratch* scratch) noexcept nogil:
    return code_of(lane_end_label(scratch), is_last=False)


cdef inline int32_t record_end_code(const Scratch* scratch) noexcept nogil:
    return code_of(record_end_label(scratch), is_last=False)


cdef inline uint64_t* new_bits(Scratch* scratch, Py_ssize_t n_words) except NULL nogil:
    """It is filled up to a whole vector with zeros. Every string of bits is, so loops can go by vectors."""
    cdef Py_ssize_t n_vectors = max(vectors_for(n_words), 1)
    cdef uint64_t* bits = take_array[uint64_t](scratch.stack, n_vectors * N_WORDS)
    as_words(bits)[n_vectors - 1] = zero_words()
    return bits


cdef inline uint64_t* zero_bits(Scratch* scratch, Py_ssize_t n_words) except NULL nogil:
    return take_zeros[uint64_t](scratch.stack, vectors_for(n_words) * N_WORDS)


cdef inline int32_t* per_place(Scratch* scratch, Py_ssize_t n_places) except NULL nogil:
    """A number for each place of a table. Loops that go by vectors or by words may touch some more."""
    return take_array[int32_t](scratch.stack, n_places + WORD_BITS)


cdef inline Table* new_table(Scratch* scratch, const int32_t* labels, int32_t n_labels) except NULL nogil:
    """A table with no places yet, and an empty column for each of these labels."""
    cdef Table* table = take_zeros[Table](scratch.stack, 1)
    cdef int32_t i
    table.columns = take_array[Column](scratch.stack, n_labels)
    table.n_columns = n_labels
    for i in range(n_labels):
        expect(0 <= labels[i] < scratch.outline.timeline.n_labels, "a column is for a label of the layout")
        table.columns[i] = Column(label=labels[i], n_places=0, n_hits=0, bits=NULL, places=NULL, hits=NULL)
        scratch.column_of[labels[i]] = &table.columns[i]
    return table


cdef inline void count_places(Scratch* scratch, Table* table) noexcept nogil:
    """Sets `n_places` of each column, from the table's codes."""
    cdef uint32_t* code_counts = scratch.code_counts
    cdef const int32_t* code = table.code
    cdef int32_t label
    cdef Py_ssize_t i
    for i in range(table.n_columns):
        label = table.columns[i].label
        code_counts[code_of(label, is_last=False)] = 0
        code_counts[code_of(label, is_last=True)] = 0
    for i in range(table.n_places):
        code_counts[code[i]] += 1
    for i in range(table.n_columns):
        label = table.columns[i].label
        table.columns[i].n_places = (
            code_counts[code_of(label, is_last=False)] + code_counts[code_of(label, is_last=True)]
        )
