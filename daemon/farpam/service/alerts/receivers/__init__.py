"""Where alerts go, and one try to get one there. Imports nothing heavy.

    options       the options that name receivers
    receiver      a receiver, and how a try ends
    webhook       any program that takes JSON
    alertmanager  Prometheus's Alertmanager
    notify        the services that Apprise reaches
    posting       one HTTP post

`send` imports a kind's module when it is needed, since TLS and Apprise are slow to import.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from farpam.service.alerts.receivers.receiver import Attempt, Receiver


def send(receiver: Receiver, alert: Mapping[str, Any]) -> Attempt:
    """Makes one try to tell the receiver of an alert, which is as `farpam alerts` lists it."""
    attempt: Attempt = import_module(f"{__name__}.{receiver.kind}").send(receiver, alert)
    return attempt
