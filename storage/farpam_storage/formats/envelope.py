"""The columns that a message has beside its payload: its topic and when it arrived. Imports nothing heavy."""

import re

from farpam_storage.formats.options import ReadOptions

ARRIVAL = "@arrival"
#: The column of a payload that is one bare value.
BARE_COLUMN = "value"
_TOPIC_COLUMN = re.compile(r"@topic([1-9][0-9]{0,3})?")


def is_topic_column(name: str) -> bool:
    return _TOPIC_COLUMN.fullmatch(name) is not None


def topic_cell(topic: str, column: str) -> str:
    """What `@topic` or one such as `@topic2` holds. A level that the topic lacks is empty."""
    number = column.removeprefix("@topic")
    if not number:
        return topic
    levels = topic.split("/")
    index = int(number) - 1
    return levels[index] if index < len(levels) else ""


def named_columns(options: ReadOptions) -> list[str]:
    """All the columns that the options name, other than signals."""
    names = [*options.entity, *options.event, *options.time, *options.start, *options.end, *options.id]
    names += [name for name in (options.value, options.lifecycle) if name]
    names += [condition.column for condition in options.where]
    return list(dict.fromkeys(names))


def is_timed_by_arrival(options: ReadOptions) -> bool:
    return ARRIVAL in (*options.time, *options.start, *options.end)
