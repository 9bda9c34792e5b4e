"""Settles options that come from several places, such as a job and the command line."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from farpam_core.options.declare import Options

SomeOptions = TypeVar("SomeOptions", bound=Options, covariant=True)

#: Options that exclude each other. A layer that gives one drops the other from the layers before it.
_RIVALS = (
    {"min_support", "min_count"},
    {"day_first", "month_first"},
    {"time_format", "time_unit"},
    {"time", "start"},
    {"signal", "value"},
    {"before", "after"},
)


@dataclass(frozen=True)
class Resolved(Generic[SomeOptions]):
    options: SomeOptions
    #: For each option that is not left to its default, the name of the layer that its value came from.
    origins: Mapping[str, str]

    def names_from(self, origin: str) -> list[str]:
        """The options whose values came from this layer."""
        return [name for name, each in self.origins.items() if each == origin]


def resolve(declared: type[SomeOptions], **layers: Mapping[str, Any]) -> Resolved[SomeOptions]:
    """The options from named layers of typed values. A later layer wins, and undeclared names are ignored.

    For example: `resolve(MiningOptions, job=job.values, given={"min_count": 5})`.
    """
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for origin, layer in layers.items():
        taken = declared.among(layer)
        values = overlay(values, taken)
        origins = {name: origin if name in taken else origins[name] for name in values}
    return Resolved(declared(**values), origins)


def overlay(base: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """`base | given`, without the rivals of what is given. The values may be loose or typed."""
    displaced = {name for rivals in _RIVALS if rivals & given.keys() for name in rivals}
    if given.get("count_by") == "occurrences":  # which have no support
        displaced.add("min_support")
    if given.get("before") or given.get("after"):  # which count spans
        displaced.add("count_by")
    kept = {name: value for name, value in base.items() if name not in displaced}
    return kept | dict(given)
