"""Forecasts from rules, and their backtest.

    model        learns a model from records, and predicts with it
    backtest     scores a model on events that it has not seen
    forecaster   the model's arrays, and running them over records
    conditions   the moments at which records complete the conditions of rules
    moments      the times at which records have events
    _forecasts   the kernel of `forecaster`, and with `completions.pxi` that of `conditions`

A *moment* is a time at which a record has events. Forecasts are made at moments, and a label comes at one.

A rule is *open* from a moment at which its condition is completed until its label comes, the window passes,
or the condition is completed again. How long it has been open says much about whether it will still come
true, so that time is sorted into `N_AGES` *ages*. A *cell* is a rule at one age.

Of the cells that are open for a label at a moment, the one with the highest score is *chosen* to make the
forecast.
"""
