"""Posts an alert as it is, in JSON."""

from collections.abc import Mapping
from typing import Any

from farpam.service.alerts.receivers.posting import post
from farpam.service.alerts.receivers.receiver import Attempt, Receiver


def send(receiver: Receiver, alert: Mapping[str, Any]) -> Attempt:
    """A resolution has a key of its own, or a receiver would take it for a repeat of the firing."""
    key = f"{alert['id']}-resolved" if alert["state"] == "resolved" else alert["id"]
    headers = {"Idempotency-Key": key} | dict(header.split("=", 1) for header in receiver.headers)
    return post(receiver.url, alert, headers, receiver.timeout)
