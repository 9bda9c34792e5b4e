"""Posts alerts to Alertmanager's own API. It lets an alert lapse unless that is sent again and again."""

import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from farpam.service.alerts.receivers.posting import post
from farpam.service.alerts.receivers.receiver import Attempt, Receiver
from farpam.service.alerts.wording import description
from farpam_core.times import format_clock_time

_PATH = "/api/v2/alerts"
#: A firing alert stands for this many seconds after a post, so that several posts in a row may fail.
_STANDS_FOR = 300.0


def send(receiver: Receiver, alert: Mapping[str, Any]) -> Attempt:
    return send_all(receiver, [alert])


def send_all(receiver: Receiver, alerts: Sequence[Mapping[str, Any]]) -> Attempt:
    url = urlsplit(receiver.url)
    credentials, _, host = url.netloc.rpartition("@")
    headers = {}
    if credentials:
        headers["Authorization"] = f"Basic {b64encode(unquote(credentials).encode()).decode()}"
    path = url.path.rstrip("/").removesuffix(_PATH) + _PATH
    address = url._replace(netloc=host, path=path).geturl()
    return post(address, [_as_posted(alert) for alert in alerts], headers, receiver.timeout)


def _as_posted(alert: Mapping[str, Any]) -> dict[str, Any]:
    """Its times are by the clock, since those of events may be late, or plain numbers."""
    labels = {"alertname": alert["alert"], "kind": alert["kind"], "severity": alert["severity"]}
    if alert["entity"] is not None:
        labels["entity"] = alert["entity"]
    annotations = {
        "summary": alert["message"],
        "description": description(alert),
        "id": alert["id"],
        "repeats": str(alert["repeats"]),
    }
    ends = time.time() + _STANDS_FOR if alert["state"] == "firing" else time.time()
    return {
        "labels": labels,
        "annotations": annotations,
        "startsAt": alert["raised"],
        "endsAt": format_clock_time(ends),
    }
