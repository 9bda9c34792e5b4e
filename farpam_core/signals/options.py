"""The options that say how readings become events."""

import math
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options, flag, option
from farpam_core.options.values import choice, positive_duration, text, whole
from farpam_core.times import TICKS, Duration

#: The band that a signal is in fits one byte, in which the store keeps it.
_MOST_LEVELS = 250
_LEAST_SENSITIVITY = 0.01
_MOST_SENSITIVITY = 100


def names_signal(glob: str, signal: str) -> bool:
    """Whether a name or glob stands for the signal. As in headers, case and outer spaces do not count."""
    glob = glob.strip().casefold()
    signal = signal.strip().casefold()
    return glob == signal or fnmatchcase(signal, glob)


@dataclass(frozen=True)
class Amounts:
    """Numbers in a signal's own unit, for the signals that match `glob`, or for all."""

    numbers: tuple[float, ...]
    glob: str | None = None

    @classmethod
    def parse(cls, value: Any) -> "Amounts":
        glob, _, numbers = text(value).rpartition("=")
        return cls(tuple(map(_amount, numbers.split(","))), glob or None)

    def __str__(self) -> str:
        numbers = ",".join(map(repr, self.numbers))
        return numbers if self.glob is None else f"{self.glob}={numbers}"


def _amount(written: str) -> float:
    """A number, or a rate such as 2/h, which is held per second."""
    number, _, unit = written.partition("/")
    try:
        seconds = Duration.parse(f"1{unit.strip()}").ticks / TICKS
        amount = float(number) / seconds
    except ValueError:
        amount = math.nan
    if not math.isfinite(amount):
        raise OptionError(
            "{value!r} is not a number such as 80, -0.5 or, for a derivative, 2/h", value=written
        )
    return amount


def _hysteresis(value: Any) -> Amounts:
    amounts = Amounts.parse(value)
    if len(amounts.numbers) > 1 or amounts.numbers[0] < 0:
        raise OptionError("must be one number that is not negative, not {value!r}", value=value)
    return amounts


def _sensitivity(value: Any) -> Amounts:
    amounts = Amounts.parse(value)
    if len(amounts.numbers) > 1 or not _LEAST_SENSITIVITY <= amounts.numbers[0] <= _MOST_SENSITIVITY:
        raise OptionError(
            "must be one number from {least} to {most}, not {value!r}",
            least=_LEAST_SENSITIVITY,
            most=_MOST_SENSITIVITY,
            value=value,
        )
    return amounts


def _max_hole(value: Any) -> Duration | str:
    if value in ("auto", "none"):
        return str(value)
    try:
        return positive_duration(value)
    except OptionError as error:
        raise OptionError("{problem}; it may also be auto or none", problem=error.message) from None


def _numbers_for(given: tuple[Amounts, ...], signal: str) -> list[float]:
    """The numbers that are given for the signal by name or glob, or else those that are given for all."""
    named = [each for each in given if each.glob is not None and names_signal(each.glob, signal)]
    chosen = named or [each for each in given if each.glob is None]
    return [number for each in chosen for number in each.numbers]


def unmatched(given: tuple[Amounts, ...], signals: list[str]) -> list[str]:
    """The names and globs that stand for none of the signals."""
    globs = dict.fromkeys(each.glob for each in given if each.glob is not None)
    return [glob for glob in globs if not any(names_signal(glob, signal) for signal in signals)]


class SignalOptions(Options):
    """How readings become events. Only `changes` affects how a file is read."""

    heading = "Readings to events"

    sensitivity: tuple[Amounts, ...] = option(
        _sensitivity,
        "[SIGNAL=]N",
        "2 halves the margin of the normal band, for more conditions; 0.5 doubles it. Default: 1.",
        repeats=True,
    )
    on_delay: Duration | None = option(
        Duration.parse, "DURATION", "A condition must last this long to be an event. Default: three readings."
    )
    learn_span: Duration | None = option(
        positive_duration,
        "DURATION",
        "Learn the normal band, or quantiles, from this much of a signal's start, and then keep them.",
    )
    levels: tuple[Amounts, ...] = option(
        Amounts.parse,
        "[SIGNAL=]A,B",
        "Fixed levels whose crossings are the events; for all signals or those that match.",
        repeats=True,
    )
    quantiles: int | None = option(
        whole(1, _MOST_LEVELS),
        "N",
        "Learn N levels that split a signal's time equally, and give their crossings in place of conditions.",
    )
    derivative: bool = flag("Use a signal's rate of change, per second, and not its value.")
    interpolate: str = option(
        choice("linear", "cubic", "bracket", "hold"),
        "linear|cubic|bracket|hold",
        "Time a crossing on a straight line (the default), on a spline, as between its two readings, "
        "or at the second of them.",
        default="linear",
    )
    seasonal: bool = flag("Learn quantiles for each calendar month.")
    max_hole: Duration | Literal["auto", "none"] = option(
        _max_hole,
        "DURATION|auto|none",
        "A signal with no reading for this long is silent, and a crossing in that hole is at its end. "
        "Default: auto, which goes by the cadence.",
        default="auto",
    )
    hysteresis: tuple[Amounts, ...] = option(
        _hysteresis,
        "[SIGNAL=]AMOUNT",
        "A signal has crossed a level once it is this far past it.",
        repeats=True,
    )
    bands: bool = flag("Give the starts and ends of stays between levels, and not crossings.")
    changes: tuple[str, ...] = option(
        text, "COLUMN", "A column or signal of states (name or glob): each change is an event.", repeats=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        needs_quantiles = (self.levels and self.seasonal) or (self.has_levels_for_all and self.learn_span)
        if self.quantiles is None and needs_quantiles:
            raise OptionError("`learn_span` and `seasonal` say how levels are learned", "give `quantiles`")

    @property
    def has_levels_for_all(self) -> bool:
        """Whether no signal of numbers gives conditions, whatever its name."""
        return bool(self.quantiles) or any(each.glob is None for each in self.levels)

    def warnings(self) -> list[Message]:
        """A sentence for each option that is for conditions, or for crossings, where there are none."""
        given = self.non_default()
        if self.has_levels_for_all:
            template = "`{name}` is not used: it is for conditions, and every signal has levels."
            return [Message(template, name=name) for name in ("sensitivity", "on_delay") if name in given]
        if self.levels:
            return []
        unused: list[str] = [name for name in ("seasonal", "hysteresis", "bands") if name in given]
        if self.interpolate == "cubic" or (self.interpolate == "bracket" and not self.changes):
            unused.append("interpolate")
        template = "`{name}` is not used: it is for crossings, which need `levels` or `quantiles`."
        return [Message(template, name=name) for name in unused]

    def levels_of(self, signal: str) -> list[float]:
        """The signal's fixed levels, from the lowest."""
        levels = sorted(set(_numbers_for(self.levels, signal)))
        if len(levels) > _MOST_LEVELS:
            raise OptionError(
                "`levels` gives {signal!r} {n_levels} levels; the most is {most}",
                signal=signal,
                n_levels=len(levels),
                most=_MOST_LEVELS,
            )
        return levels

    def quantiles_of(self, signal: str) -> int:
        """How many levels the signal learns."""
        if self.levels_of(signal):
            return 0
        return self.quantiles or 0

    def gives_conditions(self, signal: str) -> bool:
        """Whether a signal of numbers has no levels, fixed or learned."""
        return not self.quantiles and not self.levels_of(signal)

    def chooses_method_of(self, signal: str) -> bool:
        """Whether they ask for the signal's crossings or conditions, and do not leave that to the default."""
        return not self.gives_conditions(signal) or bool(_numbers_for(self.sensitivity, signal))

    def hysteresis_of(self, signal: str) -> float:
        """The last amount that is given for the signal, or 0."""
        amounts = _numbers_for(self.hysteresis, signal)
        return amounts[-1] if amounts else 0.0

    def sensitivity_of(self, signal: str) -> float:
        """The last that is given for the signal, or 1."""
        amounts = _numbers_for(self.sensitivity, signal)
        return amounts[-1] if amounts else 1.0

    def for_numbers(self, signal: str) -> "SignalOptions":
        """Only the options that affect one signal of numbers."""
        if self.gives_conditions(signal):
            return SignalOptions(
                sensitivity=(Amounts((self.sensitivity_of(signal),)),),
                on_delay=self.on_delay,
                learn_span=self.learn_span,
                derivative=self.derivative,
                interpolate="hold" if self.interpolate == "hold" else "linear",
                max_hole=self.max_hole,
            )
        own_levels = self.levels_of(signal)
        hysteresis = self.hysteresis_of(signal)
        quantiles = self.quantiles_of(signal)
        return replace(
            self,
            sensitivity=(),
            on_delay=None,
            levels=(Amounts(tuple(own_levels)),) if own_levels else (),
            quantiles=quantiles or None,
            learn_span=self.learn_span if quantiles else None,
            seasonal=self.seasonal and quantiles > 0,
            hysteresis=(Amounts((hysteresis,)),) if hysteresis else (),
            changes=(),
        )

    def for_states(self) -> "SignalOptions":
        """Only the options that affect a signal of states."""
        return SignalOptions(interpolate=self.interpolate, max_hole=self.max_hole)
