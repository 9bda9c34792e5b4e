"""Forecasts: how likely a label is within the window, from all that an entity has lately done.

    moments     the times at which records have events, and how far a forecast looks from them
    targets     what is forecast: a label, or the onsets of some
    features    the evidence at a moment, as numbers (kernel: `_recency`)
    selection   the labels and the mined patterns that bear on a target
    sampling    the moments to learn from
    examples    the rows to learn from, with variants that a log may lack
    boosting    LightGBM's trees, and their calibration
    model       learns a forecaster for each target
    forecasts   runs a model over records
    reasons     the evidence that weighed most in a forecast
    backtest    scores a model on events that it has not seen

A *moment* is a time at which a record has events. Forecasts are made at moments, from the events up to them.
A *condition* is a label or a pattern, and its *age* is the time since a record last completed it.
"""
