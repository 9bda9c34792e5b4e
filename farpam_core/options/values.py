"""Parsers of one option's value. Each takes text, or what Python or TOML gives, and raises OptionError."""

import math
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from numbers import Number
from os import PathLike
from typing import Any
from zoneinfo import ZoneInfoNotFoundError

from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.times import TICKS, Duration
from farpam_core.timezones import find_zone

_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,30})(\.0*)?")
_BYTE_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([KMGT]?)(?:I?B)?")
_BYTES_IN = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}
#: Sizes are smaller than this, so that the kernels can add them in 64 bits.
_BYTE_LIMIT = 2**62
#: Shares are larger than this, so that they are quick to turn into exact fractions.
_SHARE_LIMIT = Decimal("1e-30")
_ZERO_SHARE = re.compile(r"0(\.0*)?%?")


def text(value: Any) -> str:
    """Numbers and dates are taken too, since TOML makes them of what is written without quotes."""
    if isinstance(value, bool) or not isinstance(value, str | Number | date | PathLike):
        raise OptionError("needs one text, not {value!r}", value=value)
    return str(value)


def path_text(value: Any) -> str:
    written = text(value)
    if not written or "\0" in written:
        raise OptionError("must be a path, not {value!r}", value=value)
    return written


def boolean(value: Any) -> bool:
    word = str(value).lower()
    if word not in ("true", "false", "1", "0"):
        raise OptionError("must be true or false, not {value!r}", value=value)
    return word in ("true", "1")


def whole(least: int, most: int = 2**31 - 1) -> Callable[[Any], int]:
    """A parser of whole numbers within these bounds. It takes `1_000` and `1000.0` too."""

    def parse(value: Any) -> int:
        written = re.sub(r"(?<=[0-9])_", "", str(value).strip())
        digits = _WHOLE_NUMBER.fullmatch(written)
        if not digits or not least <= int(digits[1]) <= most:
            raise OptionError(
                "must be a whole number from {least} to {most:,}, not {value!r}",
                least=least,
                most=most,
                value=value,
            )
        return int(digits[1])

    return parse


def choice(*words: str) -> Callable[[Any], str]:
    """A parser that takes one of these words."""

    def parse(value: Any) -> str:
        if value not in words:
            allowed = Message.verbatim(f"{', '.join(words[:-1])} or {words[-1]}")
            raise OptionError("must be {allowed}, not {value!r}", allowed=allowed, value=value)
        return str(value)

    return parse


def ratio(value: Any) -> float:
    """A finite number that is not negative."""
    try:
        number = float(text(value))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise OptionError("must be a number such as 1.5, not {value!r}", value=value)
    return number


def share(value: Any) -> Decimal:
    """A share of a whole, held as written so that 0.07 of 100 is exactly 7."""
    written = str(value).strip()
    try:
        number = Decimal(written[:-1]) / 100 if written.endswith("%") else Decimal(written)
        if _SHARE_LIMIT < number <= 1:
            return number
    except ArithmeticError:  # what `Decimal` raises for text that is no number
        pass
    raise OptionError("must be a share above 0 and up to 1, such as 0.05 or 5%, not {value!r}", value=value)


def share_or_zero(value: Any) -> Decimal:
    return Decimal(0) if _ZERO_SHARE.fullmatch(str(value).strip()) else share(value)


def byte_size(value: Any) -> int:
    size = _BYTE_SIZE.fullmatch(str(value).strip().upper())
    n_bytes = int(float(size[1]) * _BYTES_IN[size[2]]) if size else 0
    if not 0 < n_bytes < _BYTE_LIMIT:
        raise OptionError("must be a size such as 500MB or 4GB, not {value!r}", value=value)
    return n_bytes


def positive_duration(value: Any) -> Duration:
    duration = Duration.parse(value)
    if duration.ticks == 0:
        raise OptionError("must be longer than 0")
    return duration


def seconds(value: Any) -> float:
    """A length of wall-clock time. A plain number is in seconds."""
    return Duration.parse(value).ticks / TICKS


def positive_seconds(value: Any) -> float:
    return positive_duration(value).ticks / TICKS


def zone_name(value: Any) -> str:
    try:
        return str(find_zone(str(value)))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise OptionError(
            "{value!r} is not a time zone such as UTC, Europe/Dublin or UTC-05:00", value=value
        ) from None
