"""The option that finds rows of an answer. `farpam_core.data.search` says how."""

import re
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.values import text

#: Each term is a pass over all the names, and an automaton has room for no more steps.
_MOST_TERMS = 31


def most_terms_in(search: str) -> int:
    """It may have fewer, since a name can hold an arrow or an ampersand."""
    return 1 + len(re.findall("->|→|&", search))


def _search(value: Any) -> str:
    search = text(value)
    if most_terms_in(search) > _MOST_TERMS:
        raise OptionError("can have at most {most} parts", most=_MOST_TERMS)
    return search


class SearchOptions(Options):
    heading = "Filters"

    search: str | None = option(
        _search,
        "TEXT",
        "Only rows with this part of a name, in any case. Also '\"whole\"', 'a -> b' and '-> last'.",
    )
