"""What departs from the usual, with no labels.

Each *detector* learns one side of what is usual, and gives *findings* with scores. It is first run on the
events that it learned from, as a *rehearsal*, which shows how high a usual record scores. Later findings that
score higher are folded into one *anomaly* for each cause.

    model        learning, and finding with what was learned
    setting      what is chosen from the data: how long a record is, and whether the entities are cases
    timeline     the events as the detectors see them
    findings     what a detector is asked, and what it gives
    thresholds   how high a finding must score
    causes       one anomaly for each cause

The detectors:

    new_labels   a label never seen
    rates        far more events than usual, or far fewer
    silences     no event for far longer than usual
    sequences    a usual sequence that broke off, came in another order or took too long
    cases        a case unlike the others
    mixes        a machine's period with an unusual mix of labels
    peers        a machine unlike its peers
    signals      a signal's `extreme` and `silent`

What they are built on:

    event_series the events of each entity, or of all, as a whole or by label
    norms        how many events such a series usually has
    rhythm       the daily and weekly rhythm
    waits        how long something usually takes
"""
