"""A limit on a signal, as people write it: `heat > 90`. Imports nothing heavy."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.options.values import text

_WRITTEN = re.compile(r"(?P<signal>[^<>]*[^<>=\s])\s*(?P<sign>[<>]=?)(?P<number>[^<>]+)")
#: Each takes the limit first, and then the value.
_FROM_THE_LIMIT = {">": operator.lt, ">=": operator.le, "<": operator.gt, "<=": operator.ge}
_WORDS = {">": "above", ">=": "at or above", "<": "below", "<=": "at or below"}


@dataclass(frozen=True)
class Bound:
    signal: str  #: a name or a glob
    sign: str
    number: float

    @classmethod
    def parse(cls, value: Any) -> "Bound":
        parts = _WRITTEN.fullmatch(text(value).strip())
        try:
            number = float(parts["number"]) if parts else math.nan
        except ValueError:
            number = math.nan
        if parts is None or not math.isfinite(number):
            raise OptionError("must be like 'heat > 90' or 'flow <= 1.5', not {value!r}", value=value)
        return cls(parts["signal"], parts["sign"], number)

    @property
    def is_upper(self) -> bool:
        return self.sign.startswith(">")

    @property
    def in_words(self) -> str:
        return f"{_WORDS[self.sign]} {self.number:.15g}"

    @cached_property
    def is_passed_by(self) -> Callable[[Any], Any]:
        """Tests a value, or an array of them."""
        return partial(_FROM_THE_LIMIT[self.sign], self.number)

    def __str__(self) -> str:
        return f"{self.signal} {self.sign} {self.number:.15g}"
