"""Keeps a source to its present topics, although its session at the broker outlives any configuration."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from paho.mqtt.matcher import MQTTMatcher

from farpam_storage.state import StateError, make_private_folder, replacing

#: What makes a subscription a shared one. It is no part of the topics that match.
_SHARING = re.compile(r"^\$(share/[^/]+|queue)/")


class TopicFilters:
    """Tells the messages that are wanted from those of a subscription that the session had earlier."""

    def __init__(self, filters: Sequence[str]) -> None:
        self._matcher = MQTTMatcher()  # type: ignore[no-untyped-call]
        for each in filters:
            self._matcher[_SHARING.sub("", each)] = True

    def match(self, topic: str) -> bool:
        return any(self._matcher.iter_match(topic))  # type: ignore[no-untyped-call]


class SubscriptionFile:
    """The filters that a session may have. A broker does not list them, and ends one only by its name.

    Without the file, the broker goes on sending the messages of an old filter, and they are dropped.
    """

    def __init__(self, state: Path, source: str) -> None:
        self._path = state / "mqtt" / source / "topics.json"  # `replacing` allows one writer in a folder

    def read(self) -> list[str]:
        try:
            filters = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            return []
        if not isinstance(filters, list):
            return []
        return [each for each in filters if isinstance(each, str) and each]

    def write(self, filters: Sequence[str]) -> None:
        if self.read() == list(filters):
            return
        with suppress(OSError, StateError):
            make_private_folder(self._path.parent.parent)
            make_private_folder(self._path.parent)
            with replacing(self._path) as file:
                file.write(json.dumps(filters).encode())
