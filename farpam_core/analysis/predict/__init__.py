"""Predictions from rules, and their backtest."""
