"""`surprise`: the patterns that matter most, with their near-copies folded away."""

from typing import Any

from farpam.api import select
from farpam_core.analysis.surprise.ranking import Ranking, rank
from farpam_core.data.result import Result
from farpam_core.errors import OptionError


def surprise(result: Result, **filters: Any) -> Ranking:
    """The rows of `sort="surprise"` with their numbers, among the patterns that pass the filters."""
    if unused := filters.keys() & {"sort", "unfold", "limit", "offset"}:
        raise OptionError(
            f"`{min(unused)}` has no part in a ranking: slice its rows, or ask for `folded(row)`"
        )
    return rank(select(result, **filters))
