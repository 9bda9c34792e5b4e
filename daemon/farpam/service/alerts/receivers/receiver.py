"""A receiver of alerts, and how a try to reach it ends. Imports nothing heavy."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from farpam_core.messages import Message


@dataclass(frozen=True)
class Receiver:
    """Tables that name equal receivers share their turns and their pauses."""

    kind: Literal["webhook", "alertmanager", "notify"]
    #: Tells it from the other receivers of its table, in the store and the status. It holds no secret.
    name: str
    url: str = field(repr=False)
    headers: tuple[str, ...] = field(repr=False)  #: each as NAME=VALUE
    timeout: float  #: for one try, in seconds
    takes_resolutions: bool


class Attempt(NamedTuple):
    outcome: Literal["sent", "refused", "not taken"]  #: as the outbox defines them
    error: Message | None = None  #: why it was not sent, in words that quote neither address nor response
    retry_after: float = 0.0  #: the seconds for which the receiver asks to be left alone
