"""The options of `predict` and `backtest`."""

from decimal import Decimal

from farpam_core.errors import OptionError
from farpam_core.options.declare import option
from farpam_core.options.mining import RecordOptions, together_ties
from farpam_core.options.onsets import MatchOptions
from farpam_core.options.rules import LONGEST_RULE
from farpam_core.options.values import positive_duration, share, share_or_zero, text, whole
from farpam_core.times import Duration

#: By default, a forecast is listed if it has at least this probability.
_LISTED_PROBABILITY = 0.1
#: By default, a forecast with at least this probability is a warning.
WARNING_PROBABILITY = Decimal("0.5")


class ModelOptions(RecordOptions):
    """What a model forecasts, and from what evidence."""

    heading = "Forecasts"

    ties: str = together_ties()
    then: tuple[str, ...] = option(text, "GLOB", "Forecast only these labels, each alone.", repeats=True)
    before: tuple[str, ...] = option(
        text, "GLOB", "Forecast the onsets of these labels, taken as one.", repeats=True
    )
    lead: Duration | None = option(
        Duration.parse, "DURATION", "An onset that is closer than this does not count: too late to act on."
    )
    quiet: Duration | None = option(
        Duration.parse,
        "DURATION",
        "An onset is a label's first event after more than this time without one. Default: the window.",
    )
    memory: Duration | None = option(
        positive_duration, "DURATION", "How far back the evidence may reach. Default: about 100 windows."
    )
    max_length: int | None = option(
        whole(2, LONGEST_RULE),
        "N",
        "Most events in a mined pattern, with the target; 2 uses no patterns. Default: as for rules.",
    )
    min_followed: int | None = option(
        whole(1), "N", "Least number of times that a mined pattern came true. Default: as for rules."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("lead", "quiet"):
            if getattr(self, name) is not None and not self.before:
                raise OptionError("`{name}` needs `before`", name=name)
        if self.before:
            self._check_onsets()
        if self.clock == "position" and self.memory is not None and self.memory.has_unit:
            raise OptionError("under `clock=position`, `memory` is a number of positions")

    def _check_onsets(self) -> None:
        if self.then:
            raise OptionError("give `before` or `then`, not both")
        if self.window is None or not self.window.ticks or self.clock != "time":
            raise OptionError("`before` needs a `window` of time, to say how far to look ahead")
        if self.lead is not None and self.lead.ticks >= self.window.ticks:
            raise OptionError("`lead` must be shorter than `window`: both are counted back from the onset")

    @property
    def for_onsets(self) -> MatchOptions:
        """The same options as `mine --before` has them: the window ahead of a forecast is the lookback."""
        shared = {name: getattr(self, name) for name in RecordOptions.specs()}
        shared |= {"window": None, "horizon": None, "uncertainty": ()}
        if self.include:
            shared["include"] = self.include + self.before
        return MatchOptions(
            **shared, before=self.before, lookback=self.window, lead=self.lead, quiet=self.quiet
        )


class PredictOptions(ModelOptions):
    """Also which forecasts are wanted, and which events are learned from."""

    heading = "Forecasts"

    min_probability: Decimal | None = option(
        share_or_zero,
        "SHARE",
        "Least probability of a forecast. Default: 0.1, and 0.5 for a backtest's warnings.",
    )
    learn_until: str | None = option(text, "TIME", "Learn only from the events up to this time.")
    learn_share: Decimal = option(
        share,
        "SHARE",
        "The earlier share of the events that a backtest learns on. Default: 0.7.",
        default=Decimal("0.7"),
    )

    @property
    def listed_probability(self) -> float:
        return _LISTED_PROBABILITY if self.min_probability is None else float(self.min_probability)
