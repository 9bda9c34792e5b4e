# Sharing a depth-first search among threads, at any depth.
#
# A thread posts each big enough list of branches on its board and works through it. A thread with nothing to
# do takes a branch from the oldest list that has some left, and only reads what the owner built. The owner
# waits for its helpers before it releases that memory, and helps others meanwhile.

from libc.stdint cimport int64_t

from farpam_core.runtime.intrinsics cimport atomic_add, atomic_load, atomic_store, expect, lock, unlock


cdef enum:
    BOARD_SIZE = 64  # a thread that has posted so many lists keeps any deeper ones to itself
    NO_BRANCH = -1


cdef struct Branches:  # a list, of which each thread takes the next by its number
    int64_t n, n_taken
    int64_t n_helpers  # the other threads that are using it
    void* frame  # the `Frame` that the branches grow from


cdef struct Board:  # one thread's
    int64_t latch, n_posted
    Branches* posted[BOARD_SIZE]  # the oldest first


cdef inline bint post(Board* board, Branches* branches) noexcept nogil:
    """Offers a list to the other threads, and says whether there was room for it."""
    if board.n_posted == BOARD_SIZE:
        return False
    lock(&board.latch)
    board.posted[board.n_posted] = branches
    atomic_store(&board.n_posted, board.n_posted + 1)
    unlock(&board.latch)
    return True


cdef inline void withdraw(Board* board, const Branches* branches) noexcept nogil:
    """Takes down the list. It gains no helpers after this."""
    expect(board.posted[board.n_posted - 1] == branches, "the newest list is the first to be withdrawn")
    lock(&board.latch)
    atomic_store(&board.n_posted, board.n_posted - 1)
    unlock(&board.latch)


cdef inline int64_t take_branch(Branches* branches) noexcept nogil:
    """The number of a branch that is now the caller's, or NO_BRANCH."""
    cdef int64_t number = atomic_add(&branches.n_taken, 1)
    return number if number < branches.n else NO_BRANCH


cdef inline Branches* offer_help(Board* board) noexcept nogil:
    """A list that may have branches left, or NULL. The caller must `end_help`."""
    cdef Branches* found = NULL
    cdef int64_t i
    if atomic_load(&board.n_posted) == 0:
        return NULL
    lock(&board.latch)
    for i in range(board.n_posted):
        if atomic_load(&board.posted[i].n_taken) < board.posted[i].n:
            found = board.posted[i]
            atomic_add(&found.n_helpers, 1)
            break
    unlock(&board.latch)
    return found


cdef inline void end_help(Branches* branches) noexcept nogil:
    atomic_add(&branches.n_helpers, -1)
