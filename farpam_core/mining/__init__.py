"""Finding all the frequent patterns.

mine           from events to a result: the threshold, `top`, and cutting back past a limit
engines        one search of some records, by either engine
depthfirst/    the default engine
_levelwise     the FARPAM paper's breadth-first engine
condense       closed and maximal patterns, with the kernel `_containment`
incremental/   keeping a result up to date as events come and go
"""
