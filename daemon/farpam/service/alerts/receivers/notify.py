"""Sends an alert through Apprise, which is an extra."""

import logging
import threading
from collections.abc import Mapping
from functools import cache
from typing import Any

from farpam.service.alerts.receivers.posting import attempt_of
from farpam.service.alerts.receivers.receiver import Attempt, Receiver
from farpam.service.alerts.wording import description, title
from farpam_core.errors import OptionError
from farpam_core.messages import Message

try:
    import apprise
    from apprise.plugins.pagerduty import NotifyPagerDuty, PagerDutyAction
    from requests.adapters import HTTPAdapter
except ImportError:
    raise OptionError("`notify` needs Apprise", "in farpam's folder, run pip install '.[notify]'") from None

_TYPE_OF_SEVERITY = {
    "info": apprise.NotifyType.INFO,
    "warning": apprise.NotifyType.WARNING,
    "critical": apprise.NotifyType.FAILURE,
}
#: With no images, a reader's program fetches nothing from Apprise's site.
_ASSET = apprise.AppriseAsset(
    app_id="farpam", app_desc="farpam", app_url="", image_url_mask="", image_url_logo="", image_path_mask=""
)

#: On a thread that is sending, `answers` lists how its HTTP requests have ended.
_sending = threading.local()


def check(receiver: Receiver) -> None:
    """Raises OptionError if Apprise does not take the address. It connects nowhere."""
    _service(receiver)


def send(receiver: Receiver, alert: Mapping[str, Any]) -> Attempt:
    service = _service(receiver)
    is_resolved = alert["state"] == "resolved"
    if isinstance(service, NotifyPagerDuty):  # so that a resolution closes the incident, and pages nobody
        service.dedup = alert["id"]
        service.action = PagerDutyAction.MAP
    answers = _note_answers(service)
    services = apprise.Apprise(asset=_ASSET)
    services.add(service)
    with services.notify(
        title=title(alert),
        body=f"{alert['message']}\n{description(alert)}",
        notify_type=apprise.NotifyType.SUCCESS if is_resolved else _TYPE_OF_SEVERITY[alert["severity"]],
        body_format=apprise.NotifyFormat.TEXT,
        interpret_escapes=False,
        timeout=receiver.timeout,
    ) as result:
        if result:
            return Attempt("sent")
        cause = Message("timed out") if result.timeout_count else Message("it was not reached, or said no")
    failures = [answer for answer in answers if answer.error]
    return failures[-1] if failures else Attempt("not taken", cause)


def _service(receiver: Receiver) -> Any:
    _prepare_apprise()
    service = apprise.Apprise.instantiate(receiver.url, asset=_ASSET)
    if service is None or not service.enabled:
        name = Message.verbatim(receiver.name)
        raise OptionError(
            "{name}: Apprise does not take this address", "see its page on the service", name=name
        )
    return service


def _note_answers(service: Any) -> list[Attempt]:
    """A list that is filled as the service sends, on whichever thread Apprise has it do that."""
    answers: list[Attempt] = []
    plain_send = service.send

    def noting_send(*arguments: Any, **options: Any) -> Any:
        _sending.answers = answers
        try:
            return plain_send(*arguments, **options)
        finally:
            del _sending.answers

    service.send = noting_send
    return answers


@cache
def _prepare_apprise() -> None:
    """Keeps its messages, which quote addresses, out of the log, and lets `_note_answers` hear of responses.

    Apprise says only whether it succeeded. The status and Retry-After are seen only in Requests, beneath it.
    """
    logging.getLogger("apprise").propagate = False
    plain_send = HTTPAdapter.send

    def noting_send(*arguments: Any, **options: Any) -> Any:
        response = plain_send(*arguments, **options)
        if hasattr(_sending, "answers"):
            _sending.answers.append(attempt_of(response.status_code, response.headers.get("Retry-After", "")))
        return response

    HTTPAdapter.send = noting_send  # type: ignore[method-assign]
