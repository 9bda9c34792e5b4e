"""What the daemon's alerts keep in the store.

    raised    the alerts that were raised, and whether they are still firing
    outbox    what their receivers have yet to take
    states    the state of each `[alerts.NAME]`, and renaming or removing all that it keeps
    checks    the entities whose events each has still to look at
    alerted   the occurrences that have had their alert
    recent    the stored events that an alert looks at
    heard     what has been heard of each entity, and under which names

`latest_reports` has each source's latest reports, for the question `entities`.

Functions that read take a `Reader`, and those that write take a `TableWriter`, such as the `Store`.
A write joins the caller's transaction if there is one.
"""
