"""The default engine. It counts an extension of a pattern in all records at once, from its parent's state.

Start with `paths`, which says which constraints take which way through the engine, and how to add a
constraint or a way of counting. Then read `tables`, which says what lanes, places and columns are.

A `.pxd` file without a `.pyx` holds inline code that is compiled into each module that uses it. That is how
one source is built for any CPU (`_engine`), for AVX2 and for AVX-512; `dispatch` picks among them.

Before the search:

    paths        chooses the form in which patterns' states are held
    _outline     which events may follow each event, and where each label occurs
    _graph       which labels may frequently follow each label

The search, from the top down:

    _engine      starts the threads, and turns what they found into arrays
    search       walks the pattern tree, with `sharing` among threads and `ranking` for `top`
    guiding      says which branches can pass the filters
    candidates   says which extensions to count
    forms        counts them, in one of the three forms below
    results      stores the counts
    frames       the structs that these share, beside those in `extensions`

The forms:

    hits         HITS: lists of where each label is, while there are many labels or nested intervals
      pairs        counts two steps ahead with bytes
      masks        counts two steps ahead with a bit for each label
    lanes        BITS: bits over a table, once there are few labels
      joining      takes a step whose events overlap
      counting     counts labels among those bits
      shrinking    sifts them into a smaller table
    embeddings   EMBEDDINGS: the ways in which a pattern occurs, for whatever a table cannot express
      dominance    drops those that others beat
      sweeping     counts the labels that can follow them
      matches      deals those events out to the extensions
    segments     how occurrences are counted, on BITS and on EMBEDDINGS

What the first two forms work on:

    tables       the events that a branch can still use, in lanes
    openings     where the lanes of a first table lie in the records
    gathering    makes a table, from which `covering` drops needless lanes
    columns      gives a table a string of bits for each label
    bits         operations on such strings
    label_sets   which labels a table wants, for a vector of events at once
    scratch      one thread's working arrays

Words that are used throughout:

    extension    a pattern with one more event; a *candidate* is one that is yet to be counted
    symbol       that event's label, with JOINED if it is in the same step as the event before it
    take         to use an event for the pattern; those that could then be the next step are *free*
    last event   the last with its label in its record
    go back      a record's events are in order of their ends, so one may be followed by one that stands
                 before it, if the two overlap
    even         of intervals: they begin in the order in which they end
    nested       of intervals: one lies strictly inside another with its label

Many loops filter without a branch: they write each item, and move on with `n += one_if(it is wanted)`.
"""
