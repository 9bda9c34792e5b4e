"""The tables in which the inbox keeps its progress. `farpam_storage.inbox` has no SQL, and calls these.

    tracking.py    tracked files, the paths of the inbox, and the headers of rotated logs
    tails.py       what the unfinished last line of a file gave
    sources.py     the sources, with the options that each was imported with
    savepoints.py  undoing a part of a transaction

The functions that write are called inside the writer's transaction.
"""
