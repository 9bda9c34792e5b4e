"""Forecasts from rules, and their backtest.

model        learns a model from records, and predicts with it
backtest     scores a model on events that it has not seen
forecaster   the model's arrays, and running them over records
conditions   the moments at which records complete the conditions of rules
moments      the times at which records have events
_forecasts   the kernel of `forecaster`, and with `completions.pxi` that of `conditions`
"""
