"""Events, records and patterns as arrays.

events     columns of entity, label and time, which `_sorting` puts in order
scope      which events are in a scope, by their entities and times
newest     events from the latest back, sorted only as far as they are asked for
records    events cut into the records that patterns are counted in
labels     which labels are mined, and under what names
periods    the periods that cut an entity's events into records
bins       equal parts of a range of time, for drawing
present    the time from which a horizon is measured
rhythm     for how long an entity may be silent
_layout    records as the kernels want them: in order of time, and of label
tree       patterns as a prefix tree, with the kernel `_tree`
exposure   what a count of occurrences is set against, with the kernel `_exposure`
rates      a count of occurrences over the observed time
result     the patterns that a search found, in order
chains     the globs that a filter has, and which patterns pass them
filters    which patterns of a result to show
search     which patterns and rows have what someone typed
_lines     patterns as lines of text
arrays     the types of arrays, and helpers for them
"""
