"""Times, durations and rows as the plain data that JSON and the Python calls give."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from farpam_core.times import TICKS, format_time

if TYPE_CHECKING:
    from numpy.typing import NDArray

Row = dict[str, Any]

_SECONDS_IN = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_encode_finite = json.JSONEncoder(allow_nan=False, default=str).encode


def rows_of(columns: Mapping[str, Sequence[Any]]) -> list[Row]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def plain_times(ticks: "NDArray[Any]", dated: bool) -> list[Any]:
    if not dated:
        return plain_durations(ticks)
    return [format_time(each, dated=True) for each in ticks.tolist()]


def plain_durations(ticks: "NDArray[Any]") -> list[Any]:
    """Seconds, or plain numbers. They are whole numbers if they all can be."""
    if (ticks % TICKS).any():
        return list((ticks / TICKS).tolist())
    return list((ticks // TICKS).astype("int64").tolist())


def plain_steps(steps: Sequence[Sequence[str]]) -> list[Any]:
    """Each step of a condition as its label, or as a list if it has several at one time."""
    return [step[0] if len(step) == 1 else list(step) for step in steps]


def time_text(time: Any) -> str:
    """A plain time for reading: in full, as it is no quantity to be rounded."""
    return str(time).removesuffix(".0")


def duration_text(seconds: float, dated: bool) -> str:
    """A plain duration for reading, in at most two units: `40s`, `5m20s`, `3d4h`, or the number."""
    if not dated:
        return f"{seconds:,.6g}"
    if abs(seconds) < 60:
        return f"{seconds:.3g}s"
    rest = round(abs(seconds))
    amounts: list[tuple[int, str]] = []
    for unit, length in _SECONDS_IN.items():
        amount, rest = divmod(rest, length)
        if amount or amounts:
            amounts.append((amount, unit))
    sign = "-" if seconds < 0 else ""
    return sign + "".join(f"{amount}{unit}" for amount, unit in amounts[:2] if amount)


def json_text(value: Any, indent: int | None = None) -> str:
    """Strict JSON in ASCII, so that it is safe in a terminal too. A number that is not finite is null."""
    if indent is None:
        try:
            return _encode_finite(value)
        except ValueError:
            pass  # rare, so it is not looked for first
    return json.dumps(_with_finite_numbers(value), indent=indent, default=str)


def _with_finite_numbers(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _with_finite_numbers(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_finite_numbers, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
