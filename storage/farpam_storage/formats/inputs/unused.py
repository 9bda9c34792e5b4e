"""Finds the read options that were given and did nothing to an input."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from farpam_core.errors import OptionError
from farpam_core.messages import Mention, Message
from farpam_core.signals.options import SignalOptions
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.names import FileName
from farpam_storage.formats.options import FORMATS, ReadOptions, gives_readings


class _Formats(NamedTuple):
    names: tuple[str, ...]
    description: str


#: The options that are for some formats only.
_FOR_FORMATS = {
    "delimiter": _Formats(("csv", "sequences"), "delimited text"),
    "header": _Formats(("csv",), "delimited text"),
    "skip_lines": _Formats(("csv", "jsonl", "json", "xlsx", "spmf", "sequences"), "files of lines or sheets"),
    "encoding": _Formats(("csv", "jsonl", "json", "spmf", "sequences", "xes"), "text files"),
    "sheet": _Formats(("xlsx",), "workbooks"),
    "input_format": _Formats(FORMATS, "files"),
}
#: What each of the others needs, if it is more than rows with columns.
_FOR_CELLS = {
    **dict.fromkeys(("day_first", "month_first", "year_first"), "dates like 03/04/26"),
    **dict.fromkeys(("start", "end", "id"), "events in rows with columns"),
    "lifecycle": "events in rows with one time each",
    "time_format": "times that are written as text",
    "time_unit": "times that are written as numbers",
    "timezone": "dates",
    "repeated_hour": "local times in a `timezone` whose clocks change",
    "decimal": "numbers that are written as text",
    "rename": "signals of those names",
    "missing": "readings, ends and intervals",
}


def options_for_formats(options: ReadOptions, paths: Iterable[str]) -> frozenset[str]:
    """The options that the formats of these files take. A name that says no format is that of text."""
    formats = {options.input_format or FileName.parse(path).format or "csv" for path in paths}
    return frozenset(name for name, taking in _FOR_FORMATS.items() if not formats.isdisjoint(taking.names))


def ignored_options(options: ReadOptions, paths: Sequence[str], batch: Batch) -> list[Message]:
    """A sentence for each option that is given and that none of the files used. `batch` is what they gave."""
    if not batch.used_options:  # no row was read
        return []
    return not_used(options.non_default(), batch.used_options | options_for_formats(options, paths))


def not_used(given: Iterable[str], used: frozenset[str]) -> list[Message]:
    """A sentence for each of the given names that is a read option and is not among those used."""
    sentences = []
    for name in given:
        if name in ReadOptions.specs() and name not in used and name != "skip_bad_rows":
            template = "{option} is not used: it is for {need}, and the input has none."
            sentences.append(Message(template, option=_as_subject(name), need=_need_of(name)))
    return sentences


def _as_subject(option: str) -> Message:
    """An option at the start of a sentence, where even a name with an underscore keeps its backticks."""
    return Message.of_segments([Mention(option, None, f"`{option}`")])


def _need_of(option: str) -> Message:
    if option in _FOR_FORMATS:
        return Message(_FOR_FORMATS[option].description)
    return Message(_FOR_CELLS.get(option, "rows with columns"))


def check_signal_options(options: ReadOptions, signals: SignalOptions) -> None:
    """Refuses options for readings where no column is taken to hold readings."""
    given = signals.non_default()
    if given and not gives_readings(options, signals):
        first = _as_subject(next(iter(given)))
        raise OptionError("{first} is for readings", "name them with `signal` or `value`", first=first)
