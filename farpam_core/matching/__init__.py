"""Whether a record contains a pattern, and where.

    patterns       which records contain some patterns, with one occurrence in each
    occurrences    every occurrence of a pattern
    between        the same, where some labels must not come between the steps, or the order must be proven
    _between       the sweep of each record that finds those
    _matcher       the search of one record for one pattern, under any constraints
    _occurrences   runs the matcher on each record, or from each event
    _presence      runs the matcher for many patterns, which share the work on their prefixes

A *witness* is the events that make one occurrence. Kernels take patterns *spelled*: as offsets into one array
of symbols, where a symbol is a label's number, plus JOINED if the event shares a step with the one before it.
"""
