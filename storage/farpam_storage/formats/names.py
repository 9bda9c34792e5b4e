"""What a file's name says about it."""

import re
from dataclasses import dataclass
from functools import lru_cache

_FORMAT_OF_EXTENSION = {
    **dict.fromkeys(("csv", "tsv", "tab", "psv", "txt", "log", "dat"), "csv"),
    **dict.fromkeys(("jsonl", "ndjson"), "jsonl"),
    **dict.fromkeys(("msgpack", "mpk"), "msgpack"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("xlsx", "xlsm"), "xlsx"),
    "json": "json",
    "spmf": "spmf",
    "xes": "xes",
}
_EXTENSIONS = "|".join(_FORMAT_OF_EXTENSION)
#: What the rotation of a log may add to its name: a number or a date.
_ROTATION = r"(?:[-._][0-9][-._0-9T]*)?"
_DATA_FILE = re.compile(
    rf"(?P<stem>.+)\.(?P<extension>{_EXTENSIONS}){_ROTATION}(?:\.gz{_ROTATION})?", re.IGNORECASE | re.DOTALL
)


def printable(text: str) -> str:
    """Text that can be stored and shown. Lone surrogates, from a file's name or a JSON key, are escaped."""
    return text.encode(errors="backslashreplace").decode()


def record_prefix(path: str) -> str:
    """What goes before the number of a record that has no name, to keep those of different files apart."""
    return printable(path).removesuffix(".gz") + ":"


@dataclass(frozen=True)
class FileName:
    """`a.csv`, `a.csv.1`, `a.csv.1.gz` and `a.csv-20260101` all have the stem `a` and the format `csv`."""

    stem: str  #: what `@file` stands for
    format: str | None  #: None if the name is not that of a data file

    @staticmethod
    @lru_cache(maxsize=64)
    def parse(path: str) -> "FileName":
        name = printable(path.rpartition("/")[2])
        match = _DATA_FILE.fullmatch(name)
        if match is None:
            return FileName(name, format=None)
        return FileName(match["stem"], _FORMAT_OF_EXTENSION[match["extension"].casefold()])
