"""Finding all the frequent patterns.

mine           from events to a result: the threshold, `top`, and cutting back past a limit
engines        one search of some records, by either engine
depthfirst/    the default engine
_levelwise     the FARPAM paper's breadth-first engine
direct/        a search that leaves out the branches with no closed pattern, and when to use it
condense       picking the closed or maximal patterns, with the kernel `_containment`
guide          filters as a guide to the search
ties           whether equal times are why there are too many patterns
incremental/   keeping a result up to date as events come and go
"""
