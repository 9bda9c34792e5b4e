"""The option that finds rows of an answer. `farpam_core.data.search` says how."""

from farpam_core.options.declare import Options, option
from farpam_core.options.values import text


class SearchOptions(Options):
    heading = "Filters"

    search: str | None = option(
        text,
        "TEXT",
        "Only rows with this part of a name, in any case. Also '\"whole\"', 'a -> b' and '-> last'.",
    )
