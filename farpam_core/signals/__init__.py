"""Turns sensor readings into events.

    options     how that is to be done
    readings    readings as columns, in any order
    series      sorts them into one series for each entity and signal
    holes       finds the intervals in which nothing is known of a series
    curves      draws a curve through each series; `splines` has the mathematics of the cubic one
    levels      says where the levels of each series are
    crossings   finds where a curve passes its levels, or a state changes
    conditions/ finds where a series without levels leaves what is normal for it
    derive      does all of that for a batch of readings
    summary     what a user should know about each signal
    histories   single series, with what a plot of them needs
    overview    each series over a range of time, reduced for a chart
    _kernels    the compiled loops, each in the .pxi file that is named after its subject

A signal holds either numbers or *states*, which are texts. A *band* is the range between two neighbouring
levels, and is numbered by how many levels lie under it.

A curve depends only on the readings nearby, so a store can derive part of a series again and get, to the
tick, what a batch would. Nothing is imported here, so that `options` is quick to load.
"""
