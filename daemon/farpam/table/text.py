"""Keeps users' text as text, wherever it is shown."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

#: What could steer a terminal: controls, line separators, marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\ud800-\udfff]")
#: A spreadsheet may skip spaces and controls before the sign, and take the sign's full-width form for it.
_FORMULA = re.compile(r"[\s\x00-\x1f\ufeff]*[-+=@\uff0d\uff0b\uff1d\uff20]|[\t\r]")
_NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?")
_NEEDS_QUOTES = re.compile('[",;\t\r\n]')
_LONGEST_QUOTATION = 80


def visible(text: str) -> str:
    """The text on one line, with anything that a terminal would obey spelled out as an escape."""
    if text.isprintable():  # as nearly all is, and this is quicker than the search
        return text
    return _UNSAFE.sub(lambda unsafe: unsafe[0].encode("unicode_escape").decode(), text)


def shortened(text: str) -> str:
    """At most as much of a row as fits beside other things in a terminal."""
    return text if len(text) <= _LONGEST_QUOTATION else text[: _LONGEST_QUOTATION - 3] + "..."


def shell_word(text: str) -> str:
    """The text as one argument of a command that can be both shown and pasted."""
    if not _UNSAFE.search(text):
        return shlex.quote(text)
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    return "$'" + _UNSAFE.sub(_in_octal, escaped) + "'"


def _in_octal(unsafe: re.Match[str]) -> str:
    return "".join(f"\\{byte:03o}" for byte in unsafe[0].encode(errors="surrogateescape"))


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(values: Mapping[str, Any]) -> str:
    """Options as plain data, as they would be typed in a command."""
    words = []
    for name, value in values.items():
        for each in value if isinstance(value, list) else [value]:
            words.append(flag_of(name))
            if each is not True:
                words.append(shell_word(str(each)))
    return " ".join(words)


def formula_guard(text: str) -> str:
    """An apostrophe if a spreadsheet would run the text as a formula, and otherwise nothing."""
    return "'" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else ""


def csv_cell(text: str) -> str:
    text = formula_guard(text) + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
