# Which constraints take which path through the engine. tests/mining/test_paths.py checks that each one runs.
#
# `choose_plan` picks the form in which the search starts. The first line that applies decides:
#
#     constraints                                 events                          first form
#     -----------------------------------------   -----------------------------   ----------
#     max_inner_gap                               any                             EMBEDDINGS
#     only an order, perhaps with a window, or    nested, and lanes have already  EMBEDDINGS
#     only ties=strict                            branched too much
#                                                 any others                      HITS
#     max_gap, or ties=together                   exact, and none can go back     BITS
#     min_gap, or ties=strict with a window       exact, and none can go back     HITS
#     min_gap, max_gap, or a window of 0          any others                      EMBEDDINGS
#     ties=together                               even intervals                  BITS
#     ties=strict with a window                   intervals that are not nested   BITS
#     any others                                  any others                      EMBEDDINGS
#
# Occurrences are counted on BITS in place of HITS or BITS, if there is a window, no intervals are nested, and
# ties=together has exact times. Otherwise they are counted on EMBEDDINGS.
#
# A pattern's extensions keep its form, except that HITS turn into BITS once few extensions are frequent. And
# the patterns that begin with a label are on EMBEDDINGS if its windows overlap too much to have a lane each.
# Within a form, `PathsTaken` lists the ways of doing the work, each with what leads to it.
#
# To add a constraint:
#
# 1. Give it to `MatchConstraints`, the matcher and tests/twin.py, and make `is_order_only` false under it.
#    EMBEDDINGS share the matcher's `can_step` and `step_interval`, but have their own `beats`.
# 2. Name it in `needs_embeddings` below. Otherwise HITS or BITS are chosen, and they silently ignore it. They
#    can learn it later, if it can be put as bounds on what may follow each event (see `Outline.bound`).
# 3. It must still hold when an occurrence loses its first or last event, as all pruning relies on that. If
#    losing one from the middle can break it, name it in `has_max_gap` and in the options'
#    `parts_are_frequent`, and give it a finite bound in `greatest_gap`.
# 4. Add it to `random_constraints` in tests/samples.py, and its line of the table above to test_paths.py.
#
# To add a way of counting, choose it in `prepare_hits` or `count_hits` for HITS, or in `count_among` for
# BITS. It sets each `Extension.count`, or else `Frame.pair_counts`. Only a count that is truly below `needed`
# may come out too low. Give the way a field in `PathsTaken`: test_paths.py then fails until it has a case.

from farpam_core.data._layout cimport (
    NO_LIMIT, MatchConstraints, Timeline, has_max_gap, has_window, is_order_only
)


cdef enum Form:  # how a pattern's state is held
    HITS
    BITS
    EMBEDDINGS


cdef struct Plan:
    Form first_form
    bint counts_occurrences
    # A label can come next in a record exactly if its last event there can. Then a record is one lane, and
    # counting last events counts records. A window, a max_gap or nested intervals rule this out.
    bint counts_last_events
    # Some event may be followed by one that is before it in the timeline, as the two overlap.
    bint can_go_back
    bint has_edge_lanes  # see `openings`


cdef struct PathsTaken:  # by one thread; each is set by the code that it names
    bint started_as_hits
    bint started_as_bits
    bint started_as_embeddings
    bint left_wide_windows  # to EMBEDDINGS, for a first label whose lanes would take too much memory

    # Making a table, in `gathering`:
    bint copied_plainly  # any later event may follow an event, and no other
    bint copied_with_overlaps  # an event may also be followed by a few of those before it
    bint copied_with_bounds  # gaps, ties, or overlaps that are wider or uneven under a window
    bint dropped_covered_lanes  # HITS without `counts_last_events`

    # HITS, in `forms` and `hits`:
    bint hits_became_bits  # few frequent extensions, and no nesting among them
    bint counted_pairs_by_bytes  # `counts_last_events`, where the lanes are short and full
    bint counted_pairs_by_masks  # not `counts_last_events`, with up to 64 labels
    bint counted_hits_by_last_events  # otherwise, with `counts_last_events`
    bint counted_hits_by_records  # otherwise, without it

    # A step on BITS, in `lanes`:
    bint stepped_plainly  # any later event may follow an event, and no other
    bint stepped_with_shifts  # overlaps, ties or min_gap
    bint stepped_within_gap  # max_gap
    bint stepped_beside  # ties=together
    bint stepped_among_overlaps  # ties=together, where times are intervals; in `joining`

    # Counting on BITS, in `counting`:
    bint counted_by_place  # few free events for the number of labels
    bint counted_listed_places  # otherwise, for a rare label among many
    bint counted_columns_by_last_events  # otherwise, with `counts_last_events`
    bint counted_columns_by_records  # otherwise, without it
    bint counted_segments_by_place  # like `counted_by_place`, for occurrences
    bint counted_segments_by_column  # otherwise, for those extensions that are in enough lanes
    bint counted_with_checkpoints  # on a long table, to give up early on labels that fall behind

    # A smaller table for BITS, in `shrinking`:
    bint shrank_by_sifting  # few labels, on a CPU with `pext`
    bint shrank_by_rebuilding  # otherwise


cdef inline bint needs_embeddings(const MatchConstraints* constraints) noexcept nogil:
    """Whether some constraint is beyond HITS and BITS, whatever the events are."""
    return constraints.max_inner_gap != NO_LIMIT


cdef inline Plan choose_plan(
    const MatchConstraints* constraints, const Timeline* timeline, bint may_branch, bint counts_occurrences
) noexcept nogil:
    """Without `may_branch`, nested intervals are left to EMBEDDINGS."""
    cdef Plan plan
    plan.counts_occurrences = counts_occurrences
    cdef bint allows_no_time_between = not constraints.strict and constraints.min_gap == 0
    plan.can_go_back = timeline.has_overlap and (allows_no_time_between or not timeline.is_exact)
    cdef bint has_time_limit = constraints.max_gap != NO_LIMIT or has_window(constraints)
    plan.counts_last_events = not (has_time_limit or timeline.has_nesting or counts_occurrences)

    plan.first_form = form_for_records(constraints, timeline, plan.can_go_back, may_branch)
    if counts_occurrences and plan.first_form != EMBEDDINGS:
        plan.first_form = BITS if lanes_show_occurrences(constraints, timeline) else EMBEDDINGS
    plan.has_edge_lanes = constraints.strict and has_window(constraints) and not timeline.is_exact
    return plan


cdef inline Form form_for_records(
    const MatchConstraints* constraints, const Timeline* timeline, bint can_go_back, bint may_branch
) noexcept nogil:
    cdef bint has_gap = constraints.min_gap != 0 or has_max_gap(constraints)
    # Strict order without a window only asks that each event ends after every earlier one has begun.
    cdef bint has_more_than_order = constraints.together or has_gap or has_window(constraints)
    if needs_embeddings(constraints):
        return EMBEDDINGS
    if is_order_only(constraints) or not has_more_than_order:
        return EMBEDDINGS if timeline.has_nesting and not may_branch else HITS
    if timeline.is_exact and not can_go_back:
        return BITS if has_max_gap(constraints) or constraints.together else HITS
    if has_gap or timeline.has_nesting or constraints.window == 0:
        return EMBEDDINGS
    return EMBEDDINGS if constraints.together and not timeline.is_even else BITS


cdef inline bint lanes_show_occurrences(
    const MatchConstraints* constraints, const Timeline* timeline
) noexcept nogil:
    """Whether each opening can have a short lane, in which a label's first free event ends an occurrence."""
    cdef bint has_open_steps = constraints.together and not timeline.is_exact
    return has_window(constraints) and not timeline.has_nesting and not has_open_steps


cdef inline bint is_greedy(const Plan* plan) noexcept nogil:
    """Whether a label's first free event in a lane is the best to take. That is what HITS rely on."""
    return plan.first_form == HITS


cdef inline bint compares_lanes(const Plan* plan) noexcept nogil:
    """Whether a record may have several lanes, of which `covering` drops those that add nothing."""
    return is_greedy(plan) and not plan.counts_last_events
