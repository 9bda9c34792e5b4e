"""Holds the messages that have come from a broker, and turns them into posts."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage

from farpam.service.sources._mqtt_connection import WINDOW
from farpam.service.sources._mqtt_topics import TopicFilters
from farpam_core.times import TICKS
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.envelope import is_timed_by_arrival
from farpam_storage.formats.inputs.messages import Delivery, read_messages
from farpam_storage.formats.raw.limits import MIB
from farpam_storage.formats.text.payloads import LONGEST_PAYLOAD
from farpam_storage.sources import Source

#: No more is read from the broker while this many bytes of topics and payloads wait, or WINDOW messages.
_MOST_BYTES = 4 * MIB
#: A retained message that is older than this many ticks is history.
_FRESH = 5 * 60 * TICKS


class Post(NamedTuple):
    batch: Batch
    is_news: bool


class Intake:
    """Some messages, in the order in which they came."""

    def __init__(self) -> None:
        self.n_messages = 0
        self.packet_ids: list[int] = []  #: of those that the broker wants acknowledged
        self._live: list[Delivery] = []
        self._retained: list[Delivery] = []
        self._n_bytes = 0

    @property
    def is_full(self) -> bool:
        return self.n_messages >= WINDOW or self._n_bytes >= _MOST_BYTES

    def add(self, message: MQTTMessage, number: int, arrival: int) -> None:
        self.n_messages += 1
        if message.qos:
            self.packet_ids.append(message.mid)
        try:
            topic = message.topic
        except UnicodeDecodeError:  # which a broker must not pass on, and no filter matches
            return
        delivery = Delivery(number, topic, bytes(message.payload[: LONGEST_PAYLOAD + 1]), arrival)
        self._n_bytes += len(topic) + len(delivery.payload)
        if message.retain:
            self._retained.append(delivery)
        else:
            self._live.append(delivery)

    def posts(self, source: Source, filters: TopicFilters, dated: bool | None) -> list[Post]:
        """What is to be stored. `dated` is the store's kind of time."""

        def read(deliveries: Sequence[Delivery]) -> Batch:
            topics = {delivery.topic for delivery in deliveries}
            wanted_topics = set(filter(filters.match, topics))
            wanted = [delivery for delivery in deliveries if delivery.topic in wanted_topics]
            return read_messages(wanted, source.read, changes=source.signals.changes, dated=dated)

        # These come first: a message that was both queued and retained is news, unless it is stored already.
        posts = [Post(read(self._live), is_news=True)]
        # Nothing tells when a retained message without a time was sent, and each subscribing brings it again.
        if self._retained and not is_timed_by_arrival(source.read):
            posts += _by_age(read(self._retained))
        return [post for post in posts if _has_content(post.batch)]


def _by_age(retained: Batch) -> list[Post]:
    """The old rows as history, with the rejects, and the others as news. Plain numbers show no age."""
    fresh_from = int(time.time() * TICKS) - _FRESH
    events = retained.events
    is_fresh = (events.latest >= fresh_from) & events.dated
    old = replace(retained, events=events.take(~is_fresh))
    fresh = Batch(events.take(is_fresh), completed=retained.completed)
    readings = retained.readings
    if readings is not None:
        is_fresh = (readings.time >= fresh_from) & readings.dated
        old = replace(old, readings=readings.take(~is_fresh) or None)
        fresh = replace(fresh, readings=readings.take(is_fresh) or None)
    return [Post(old, is_news=False), Post(fresh, is_news=True)]


def _has_content(batch: Batch) -> bool:
    return bool(batch.events or batch.readings or batch.n_rejected or batch.warnings)
