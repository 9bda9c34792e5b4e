"""Monitors: how the kinds of alert watch the store. A kind's own is imported only if that kind is in use.

The files:

    base          what all monitors share: which events are news, and what time it is
    catching_up   when rows may still be on their way
    news          new events, in the form in which many monitors can each pick out a few
    history       what a replay gives in place of a store
    occurrences   what those on an entity's events share: checks, and which occurrences are new
    surroundings  the stored events around a change
    findings      what a look at some entities finds
    pairing       which occurrences have had their alert
    patterns      what `match` and `absence` share
    match         a pattern completes
    absence       a label fails to follow a pattern
    prediction    a label becomes likely
    anomaly       something departs from the usual
    learner       the worker that learns a model of the store
    support       a pattern's support rises or falls
    states        what those that judge the present state share
    limit         a signal is past a limit
    runs          where readings pass a limit and come back
    silence       an entity has stopped reporting
    gaps          the gaps that matter to a silence
    rate          an entity has too many events
"""
