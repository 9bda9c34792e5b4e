"""The default engine.

A `.pxd` file without a `.pyx` holds inline code that is compiled into each module that uses it. That is how
one source for the depth-first engine is built both for any CPU and for AVX2; `dispatch` picks between them.

    _control     budgets, stopping and memory
    _layout      records without their infrequent events, in time order and as sorted triples
    _matcher     does this record contain this pattern, and where; `_matching` runs it over all records
    _levelwise   the FARPAM paper's breadth-first search
    _depthfirst  the default search, which starts from an `_outline` of what may follow what

The depth-first search, from the top down:

    search       walks the pattern tree, with `sharing` among threads and `ranking` for `top`
    candidates   says which extensions to count, and `recording` keeps the counts
    forms        picks how a pattern's state is held:
      hits         stretches of a table that `gathering` made, while it has many labels or nested
                   intervals; `pairs` and `masks` count two steps ahead on it
      lanes        bits over a table once it has few, with `counting` and `shrinking`
      frontiers    the matcher's states, for the rules that a table cannot express
"""
