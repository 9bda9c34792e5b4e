"""What the questions are built from.

    question         how a question is declared
    request          one asking of a question: its options, settled over the job's, and its inputs
    choosing         the options that are chosen for a few long logs, if none are given
    option_warnings  options that do nothing
    extent           the time that the data covers, and what to say if there is none
    last_heard       when each entity and source last reported, and whether it is silent
    pasting          options within a sentence, to paste into a command or a call
    selection        the filters and the order of a result's patterns
    pattern_table    a selection as a table
    explain          the notes on it
    conditions       the conditions of rules, as data and as text
    forecast_table   forecasts as a table
    model_age        when a prediction model is learned again
    pictures         what the plots share
    sweep_plot       the curves of a sweep
    signal_plot      signals with their bands and events

Only `forecast_table`, `last_heard` and the two plots import anything heavy, so that `--help` is quick.
"""
