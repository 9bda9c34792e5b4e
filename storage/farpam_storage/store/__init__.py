"""The SQLite store. `writer.Store` is its one writer, and any process may open a `reader.Reader`.

The modules are in layers, listed here from the top. Each imports only from the layers below its own.

    writer           `Store`: holds the lock, and offers posting, settling, retention and forgetting
    upkeep/          retention, forgetting and backups
    alerts/          raised alerts, and what each alert keeps between runs
    files/           what the inbox remembers of its files
    rejects          the rows that could not be read
    failing_sources  the sources of which nearly all rows are rejected
    table_writer     transactions, and adding events and readings within them
    forgotten        keeps forgotten entities out
    mentions         finds their names in text
    reader           `Reader`: what any process may look up
    scoped           selects the events of a scope
    series/          sensor readings, and the events that are derived from them
    events           the table of events
    given            which of the configuration's sources gave an event
    buckets          the cuts of time by which that table is clustered
    log              the change log, which replicas follow
    rows             moves many rows at a time between arrays and SQLite
    database         connections, and SQLite's errors
    schema           the version of the tables
    origins          the numbers that say where an event or a reading came from
    migrations/      the SQL that makes the tables

A file's last line is *unfinished*, a *tail*, while it lacks a line break. It is stored at once, and taken
back if it grows. It and its events are *provisional* until the file is rotated or removed.

Some names in the SQL differ from those in Python, because names on disk never change:

    stream         a tracked file, which keeps its id whatever its name; in a column, that id
    place          a path of the inbox, for one of its sources
    stretch        a bucket
    giver          an origin; so is `source` in the tables of readings
    span           an event's width: its latest time minus its earliest
    reading        in `sources` and `places`, the read options
    reading_spans  the extents: the first and last time of each origin's readings in each series
"""
