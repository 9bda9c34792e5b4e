"""The rows in the payload of one message, which is JSON or one bare value."""

from typing import Any

from farpam_core.errors import InputError
from farpam_core.messages import Message
from farpam_storage.formats.envelope import BARE_COLUMN
from farpam_storage.formats.objects import rows_within
from farpam_storage.formats.raw.limits import LONGEST_LINE
from farpam_storage.formats.text.json_lines import DECODER, DECODER_FAILURES, json_problem

#: A longer payload is a bad row, so no more of it than one further byte need be kept.
LONGEST_PAYLOAD = LONGEST_LINE

_TOO_LONG = Message("the payload is longer than 1 MiB")
_NOT_UTF8 = Message("the payload is not UTF-8 text: if it is other text, give `encoding`")
_NOT_TEXT = Message("the payload holds bytes that are not text: check `encoding`")


def payload_text(payload: bytes, encoding: str | None) -> str:
    """Raises InputError. The NUL that programs in C send after a string is no part of the text."""
    if len(payload) > LONGEST_PAYLOAD:
        raise InputError(_TOO_LONG)
    try:
        text = payload.decode(encoding or "utf-8")
    except UnicodeError:
        raise InputError(_NOT_TEXT if encoding else _NOT_UTF8) from None
    text = text.removeprefix("\N{BYTE ORDER MARK}").rstrip("\0").strip()
    if "\0" in text:
        raise InputError(_NOT_TEXT)
    return text


def payload_rows(text: str) -> list[Any]:
    """Each row is a dict, unless it is bad. Raises InputError for what starts like JSON and is not."""
    if not text:
        return []
    if text == "null":
        return [{BARE_COLUMN: None}]
    if text[0] not in '{["':
        return [{BARE_COLUMN: text}]
    try:
        value = DECODER.decode(text)
    except DECODER_FAILURES as error:
        raise InputError("the payload is not JSON: {problem}", problem=json_problem(error)) from None
    if isinstance(value, str):
        return [{BARE_COLUMN: value}]
    members = rows_within(value)
    return [value] if members is None else members
