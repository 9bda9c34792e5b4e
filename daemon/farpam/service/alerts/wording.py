"""What people read of an alert: its message, and the lines around that. Imports nothing heavy."""

from collections.abc import Mapping
from string import Formatter
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.messages import Message

#: The fields that any template may have, each with an example of its value.
COMMON_FIELDS = {"alert": "", "entity": "", "severity": "", "time": "", "message": ""}
#: A description lists at most so many events of a witness.
_MOST_EVENTS = 10


def check_template(template: str, fields: Mapping[str, Any]) -> None:
    """Raises OptionError unless the template can be filled with such fields, and does nothing else."""
    try:
        parts = [(name, format) for _, name, format, _ in Formatter().parse(template) if name is not None]
        unknown = [name for name, format in parts if name not in fields or "{" in (format or "")]
        if not unknown:
            template.format_map(fields)
    except ValueError as error:
        raise OptionError("`message` is no template: {why}", why=Message.verbatim(error)) from None
    if unknown:
        known = Message.verbatim(", ".join(f"{{{each}}}" for each in fields))
        raise OptionError("`message` has no field {name!r}", "use {known}", name=unknown[0], known=known)


def filled(template: str, fields: Mapping[str, Any]) -> str:
    """A value that does not suit its format must not cost the alert, so that gives the usual message."""
    try:
        return template.format_map(fields)
    except (ValueError, TypeError):
        return str(fields["message"])


def title(alert: Mapping[str, Any]) -> str:
    """It holds nothing from the data, since a title may become a header or a subject."""
    state = "resolved" if alert["state"] == "resolved" else alert["severity"]
    return f"[{state.upper()}] {alert['alert']}"


def description(alert: Mapping[str, Any]) -> str:
    """When it happened and on what evidence, to follow the message."""
    lines = [f"Began: {alert['began']}"]
    if alert["state"] == "resolved":
        lines.append(f"Resolved: {alert['resolved']}")
    if alert["repeats"]:
        lines.append(f"Repeats: {alert['repeats']:,}")
    witness = alert["details"].get("witness", [])
    lines += [f"{step['time']} {step['event']}" for step in witness[-_MOST_EVENTS:]]
    return "\n".join(lines)
