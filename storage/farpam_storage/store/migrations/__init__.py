"""The steps that make the store's tables, in the order of `schema.STEPS`.

A released step is never edited: add another. Each spells out its own SQL and numbers, and imports nothing
from farpam, so that no later change to the code can change what it does. SQLite keeps the text of a CREATE
statement, so even the comments inside one stay as they are.

    create_store      1: events, readings, rejects and the inbox's files
    create_alerts     2: alerts
    bound_rejects     3: rejects that are only counted, and failing sources
    find_holes        4: the options of series are spelled out
    key_alerts        5: which occurrences have had their alert
    journal_readings  6: conditions, and the journal of readings
    follow_episodes   7: alerts that fire and are resolved, and their deliveries

The docstring of the package `store` translates the names on disk that differ from those in Python.
"""
