"""Tells what a file seems to be, when it cannot be read as the format that its name says."""

import re
from codecs import BOM_UTF8
from typing import BinaryIO

from farpam_storage.formats import streams
from farpam_storage.formats.batch import FileError, UndecidedError

#: How much of a file's start is looked at.
_HEAD_BYTES = 1 << 16

_COMMENTS = rb"(?:[ \t]*+(?:[#%@].*+)?\r?\n)*+"
#: A measurement with its tags, its fields, and a time.
_INFLUX_LINE = rb'(?:[^\s\\]|\\.)++ (?:[^\s=\\]|\\.)++=[-0-9"tfTF].* [0-9]{10,19}\r?(?:\n|\Z)'
#: What the start of a file matches, the formats that it could then be read as, and what to tell the user.
_SIGNS = (
    (rb"PAR1\x15", ("parquet",), "the file is Parquet: give input_format=parquet"),
    (rb"(?s)PK\x03\x04.*xl/", ("xlsx",), "the file is a workbook: give input_format=xlsx"),
    (
        rb"PK\x03\x04",
        ("xlsx",),
        "the file is a zip archive: unpack it, or if it is a spreadsheet save it as CSV",
    ),
    (
        rb"\xd0\xcf\x11\xe0",
        (),
        "the file is an old or encrypted workbook: save it as .xlsx without a password",
    ),
    (rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd", (), "the file is compressed, and not with gzip: unpack it"),
    (rb"(?s)\s*(?=<).*?<(?:\w+:)?trace[\s>]", ("xes",), "the file is XES: give input_format=xes"),
    (rb"\s*<\?xml", ("xes",), "the file is XML, of which only XES is read: export it as CSV"),
    (
        rb'\s*+\[?\s*+\{\s*+".*+\s*+(?:["{}\]]|\Z)',
        ("json", "jsonl"),
        "the file is JSON: give input_format=json",
    ),
    (
        _COMMENTS + rb"[ \t]*+[<0-9][-<>0-9 \t]*[ \t]-2[ \t]*+\r?(?:\n|\Z)",
        ("spmf",),
        "the file is in SPMF's format: give input_format=spmf",
    ),
    (
        _COMMENTS + _INFLUX_LINE,
        (),
        "the file is in InfluxDB's line protocol, which is not read: "
        'have Telegraf write it with data_format = "json", or export it from InfluxDB as CSV',
    ),
)
_DELIMITER_OR_DATE = re.compile(rb"[,;|\t]|[0-9][-/:][0-9]")
_SEQUENCES = (
    "If each line is a sequence of labels, give input_format=sequences, "
    "and `delimiter` unless spaces separate the labels"
)


def explained(error: FileError, file: BinaryIO, format: str) -> FileError:
    """The error from reading the file as `format`, or a better one if the file looks like something else."""
    if format in ("parquet", "xlsx") and streams.is_gzip(file):
        return FileError("Parquet and workbooks cannot be read from gzip: unpack the file")
    head = next(streams.all_blocks(file, _HEAD_BYTES), b"").removeprefix(BOM_UTF8)
    for sign, formats, message in _SIGNS:
        if re.match(sign, head):
            return error if format in formats else FileError(message)
    if format == "csv" and isinstance(error, UndecidedError) and _may_be_sequences(head):
        return UndecidedError(f"{error}. {_SEQUENCES}")
    return error


def _may_be_sequences(head: bytes) -> bool:
    """A table of events has digits for its times. It also has delimiters, dates, or rows of one width."""
    lines = head.strip().splitlines()
    if not re.search(rb"[0-9]", head):
        return len(lines) > 1
    widths = {len(line.split()) for line in lines} - {0}
    return len(widths) > 1 and not _DELIMITER_OR_DATE.search(head)
