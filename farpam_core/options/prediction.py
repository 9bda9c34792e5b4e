"""The options of `rules`, which lists rules, and of `predict`, which applies them."""

from decimal import Decimal

from farpam_core.errors import OptionError
from farpam_core.options.declare import option
from farpam_core.options.mining import RecordOptions, SupportOptions, strict_ties
from farpam_core.options.onsets import MatchOptions
from farpam_core.options.values import choice, ratio, share, share_or_zero, text, whole

#: In events. Each further one multiplies the rules, and there are rarely enough data to test a longer rule.
LONGEST_RULE = 12


class LearningOptions(RecordOptions):
    """Which rules to learn, for either question."""

    heading = "Rules"

    ties: str = strict_ties()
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


class RuleOptions(SupportOptions, MatchOptions, LearningOptions):
    """Which of the learned rules to list, and in what order."""

    heading = "Rules"

    ties: str = strict_ties()  # again, since `MatchOptions` comes first and has the usual default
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

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.before and self.then:
            raise OptionError("give `before` or `then`, not both")


class PredictOptions(LearningOptions):
    """What to predict, and how to test it."""

    heading = "Rules"

    min_probability: Decimal | None = option(
        share, "SHARE", "Least probability of a prediction. Default: 0.1, and 0.5 for a backtest's warnings."
    )
    learn_share: Decimal = option(
        share,
        "SHARE",
        "The earlier share of the events that a backtest learns on. Default: 0.7.",
        default=Decimal("0.7"),
    )
