"""Finds the closed patterns without listing all frequent ones.

It grows patterns depth first, one event at a time, and leaves out a branch by this rule, which is the
BackScan of BIDE (Wang and Han, 2004), extended to windows and ties:

    If one label can be inserted at one place of a pattern in all its lanes, and that costs no lane any event
    that it could still take, then no pattern that begins with this one is closed.

A *lane* is an occurrence that ends as early as it can, given its first event. It can still take the events
from its end to the end of its window. The rule holds because whatever continues the pattern in a record then
continues the longer pattern too, so the two have the same count. Under each constraint, it means this:

    window, min_outer_gap   A record has a lane for each useful start. A label may be inserted in front only
                            if the window from there still reaches the same events.
    min_gap, ties=strict    The inserted event keeps that distance from both its neighbours.
    ties=any                It may tie with its neighbours, but not with the lane's end: the lane could still
                            take it there.
    ties=together           It may also join a step. To join the last step, it must sort before that step's
                            last label, and be at every time to which that step could still move.

The rule does not hold in these cases, and all frequent patterns are then listed first:

    max_gap, max_inner_gap  The earliest end is not the best one.
    intervals               Events have no one order, so no occurrence is the earliest.
    count_by=occurrences    The longer pattern may need events that the occurrence before it has taken.
    max_length              If a frequent pattern is longer. All that have just that length are then closed.

What the search keeps has every closed pattern, and some others, which `condense` then finds among them.

    search       runs the kernel, and says when it can be run
    _search      walks the pattern tree, on all threads
    pruning      the rule
    lanes        counts a pattern's extensions, and gives each its lanes
    sequences    the distinct records, and for each event which others may precede and follow it
"""
