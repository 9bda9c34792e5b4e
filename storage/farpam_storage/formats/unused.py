"""Finds the options of reading that did nothing to an input."""

from collections.abc import Iterable, Sequence

from farpam_core.errors import OptionError
from farpam_core.signals.options import SignalOptions
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.names import FileName
from farpam_storage.formats.options import FORMATS, ReadOptions, gives_readings

#: The options that are for some formats only: which, and what those are called.
_FOR_FORMATS = {
    "delimiter": (("csv", "sequences"), "delimited text"),
    "header": (("csv",), "delimited text"),
    "skip_lines": (("csv", "jsonl", "json", "xlsx", "spmf", "sequences"), "files of lines or sheets"),
    "encoding": (("csv", "jsonl", "json", "spmf", "sequences", "xes"), "text files"),
    "sheet": (("xlsx",), "workbooks"),
    "input_format": (FORMATS, "files"),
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
    "missing": "readings, ends and intervals",
}


def options_for_formats(options: ReadOptions, paths: Iterable[str]) -> frozenset[str]:
    """The options that the formats of these files take. A name that says no format is that of text."""
    formats = {options.input_format or FileName.parse(path).format or "csv" for path in paths}
    return frozenset(name for name, (taking, _) in _FOR_FORMATS.items() if not formats.isdisjoint(taking))


def ignored_options(options: ReadOptions, paths: Sequence[str], batch: Batch) -> list[str]:
    """A sentence for each option that is given and that none of the files used. `batch` is what they gave."""
    if not batch.used_options:  # no row was read
        return []
    return not_used(options.non_default(), batch.used_options | options_for_formats(options, paths))


def not_used(given: Iterable[str], used: frozenset[str]) -> list[str]:
    """A sentence for each of the given names that is an option of reading and is not among those used."""
    sentences = []
    for name in given:
        if name in ReadOptions.specs() and name not in used and name != "skip_bad_rows":
            need = (
                _FOR_FORMATS[name][1] if name in _FOR_FORMATS else _FOR_CELLS.get(name, "rows with columns")
            )
            sentences.append(f"`{name}` is not used: it is for {need}, and the input has none.")
    return sentences


def check_signal_options(options: ReadOptions, signals: SignalOptions) -> None:
    """Refuses options for readings where no column is read as readings."""
    given = signals.non_default()
    if given and not gives_readings(options, signals):
        raise OptionError(f"`{next(iter(given))}` is for readings: name them with `signal` or `value`")
