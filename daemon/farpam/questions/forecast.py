"""Proof, and what comes next: `match`, `rules`, `predict` and `backtest`.

The calls in `calls` take anything that `farpam.read` does. The `find_` functions beneath them take events and
parsed options, for the command line and HTTP. Each gives a `Listing`.
"""

from farpam.questions.calls import backtest, match, options_for, predict, rules
from farpam.questions.match import find_matches
from farpam.questions.predict import find_predictions, learn, run_backtest
from farpam.questions.rules import find_rules
from farpam.table.listing import Listing

__all__ = [
    "Listing",
    "backtest",
    "find_matches",
    "find_predictions",
    "find_rules",
    "learn",
    "match",
    "options_for",
    "predict",
    "rules",
    "run_backtest",
]
