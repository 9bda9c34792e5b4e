"""The options of `rules`."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.options.declare import option
from farpam_core.options.mining import SupportOptions, together_ties
from farpam_core.options.onsets import MatchOptions
from farpam_core.options.search import SearchOptions
from farpam_core.options.values import choice, ratio, share, share_or_zero, text, whole

#: In events. Each further one multiplies the rules, and there are rarely enough data to test a longer rule.
LONGEST_RULE = 12
#: The value of `unfold` that lists every rule.
ALL_ROWS = "all"


def _row_or_all(value: Any) -> int | str:
    if value == ALL_ROWS:
        return ALL_ROWS
    try:
        return whole(1)(value)
    except OptionError:
        raise OptionError("must be the number of a row, from 1, or all, not {value!r}", value=value) from None


class RuleOptions(SearchOptions, SupportOptions, MatchOptions):
    """Which rules to list, and in what order."""

    heading = "Rules"

    ties: str = together_ties()
    then: tuple[str, ...] = option(text, "GLOB", "Only what leads to these labels.", repeats=True)
    max_length: int | None = option(
        whole(2, LONGEST_RULE),
        "N",
        "Most events in a rule, with the one that follows. Default: 3, or 2 if that would take long.",
    )
    min_followed: int | None = option(
        whole(1),
        "N",
        "Least number of times that a rule came true. Default: 5, or fewer on very little data.",
    )
    min_support: Decimal | None = option(share, "SHARE", "Least share of the records that contain a rule.")
    min_count: int | None = option(whole(1), "N", "Least number of records that contain a rule.")
    min_confidence: Decimal | None = option(
        share_or_zero,
        "SHARE",
        "Least share of the times that it came true. Default: 0.1, or 0 for given labels.",
    )
    min_lift: float = option(ratio, "RATIO", "Least confidence, as a multiple of chance.", default=0.0)
    sort: str = option(
        choice("evidence", "lead"),
        "evidence|lead",
        "What comes first: telling rules and the surest (the default), or the quickest to follow.",
        default="evidence",
    )
    unfold: int | str | None = option(
        _row_or_all, "ROW|all", "The rules that this row stands for, or all rules with none folded away."
    )

    @property
    def for_counting(self) -> "RuleOptions":
        """Without the options that only choose among the counted rules, or order them."""
        return replace(self, search=None, min_lift=0.0, sort="evidence", unfold=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.before and self.then:
            raise OptionError("give `before` or `then`, not both")
