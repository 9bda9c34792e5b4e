"""The names of columns: how messages show them, and how they are compared."""

import re
import unicodedata
from functools import lru_cache

from farpam_core.messages import Message, Quotation

#: What is longer than this is no name, but a title or data, and a message shows only its start.
_LONGEST_NAME = 500


def quoted_name(name: str) -> Message:
    """The name of a column as a message shows it, ready to paste into a command."""
    if name.isprintable() and "'" not in name and len(name) <= _LONGEST_NAME:
        text = f"'{name}'"  # `repr` would double each backslash
    else:
        text = repr(name[:_LONGEST_NAME])
    return Message.of_segments([Quotation(name, text)])


def words_of(name: str) -> list[str]:
    """The words of `start_date`, `Start Date` or `StartDate`."""
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)


@lru_cache(4096)
def search_key(name: str) -> str:
    """The name without its letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))
