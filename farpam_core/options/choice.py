"""Options that farpam chose by looking at the data, with its reasons. Imports nothing heavy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from farpam_core.messages import Message

#: A label with such an ending only says that something is over.
ECHO_ENDINGS = (":end", ":normal")


class Decision(NamedTuple):
    """One thing that was settled. It may take several options, or none where the default fits."""

    values: Mapping[str, Any]  #: plain data, as in a TOML file
    reason: Message  #: a sentence for someone who has not read the manual


@dataclass(frozen=True)
class Choice:
    """It never holds an option that was given."""

    decisions: tuple[Decision, ...] = ()

    @property
    def values(self) -> dict[str, Any]:
        return {name: value for each in self.decisions for name, value in each.values.items()}


#: Each of these leaves no choice between records and occurrences.
SETTLE_RECORDS = frozenset({"count_by", "period", "session_gap", "min_support", "min_outer_gap"})
#: Each of these bounds the time that a pattern takes.
SETTLE_WINDOW = frozenset({"window", "max_gap", "max_inner_gap", "session_gap"})
SETTLE_THRESHOLD = frozenset({"min_support", "min_count", "top"})
#: Whoever gives one of these knows how the events are to be mined, and nothing is chosen unasked.
_SETTLE_ALL = (
    SETTLE_RECORDS
    | SETTLE_WINDOW
    | SETTLE_THRESHOLD
    | {"min_events", "min_gap", "clock", "max_length", "min_followed", "engine", "before", "after"}
)

#: With fewer entities, the default support of 10% is two of them, which nearly any pattern of logs has.
FEW_ENTITIES = 20
#: Fewer events than this, in all or for each entity, are taken as they are: they may well be a few cases.
_FEWEST_EVENTS = 200
_FEWEST_PER_ENTITY = 50


def leaves_choice(given: Collection[str]) -> bool:
    """Whether none of these options is one of records, window or threshold."""
    return _SETTLE_ALL.isdisjoint(given)


def are_few_long_logs(n_entities: int, n_events: int) -> bool:
    """Whether support would mean nothing, so that the options are chosen unasked."""
    return n_entities < FEW_ENTITIES and n_events >= max(_FEWEST_EVENTS, _FEWEST_PER_ENTITY * n_entities)
