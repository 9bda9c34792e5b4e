"""The algorithms behind the questions, each under the name that its users know. Arrays in, arrays out.

    match        the records that contain a pattern, with a witness in each
    features     the matrix of records by patterns (kernel: `_features`)
    diff         what changed between two results
    sweep        how many patterns there are under each of several settings
    trend        a pattern's support over time
    timeline     when each label came
    serious      which labels sound like faults
    compare/     the patterns that tell two groups of records apart
    surprise/    patterns ranked by how far they exceed chance
    onsets/      the spans before or after the onsets of some labels
    around       the patterns of those spans
    rules/       what follows what
    predict/     forecasts, and their backtest
    anomalies/   what departs from the usual
    alarms/      the health of an alarm log
    statistics   the tests and bounds that several of them share (kernel: `_fisher`)

Among the folders, imports run one way: predict and alarms -> rules -> onsets.
"""
