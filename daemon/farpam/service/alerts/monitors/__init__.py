"""Monitors: how the kinds of alert watch the store. A kind's own is imported only if that kind is in use.

The files:

    base          what all monitors share: which events are news, and what time it is
    occurrences   what those on an entity's events share: checks, and which occurrences are new
    surroundings  the stored events around a change
    findings      what a look at some entities finds
    pairing       which occurrences have had their alert
    patterns      what `match` and `absence` share
    match         a pattern completes
    absence       a label fails to follow a pattern
    prediction    a label becomes likely
    learner       the worker that learns what to predict
    support       a pattern's support rises or falls
"""
