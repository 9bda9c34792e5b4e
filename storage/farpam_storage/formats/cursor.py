"""What has to be remembered to go on reading a file."""

from dataclasses import dataclass, field
from typing import BinaryIO

import msgpack

from farpam_storage.formats.inferences import Inferences


@dataclass(frozen=True, kw_only=True)
class Cursor:
    """A place between two rows of a file, with what the rows before it have shown."""

    offset: int = 0  #: bytes before it
    line: int = 0  #: lines before it
    in_long_line: bool = False  #: the rest of a line that was too long is still to be skipped
    nul_runs: tuple[int, ...] = ()  #: where the latest runs of NUL bytes before it start
    header: tuple[str, ...] = ()
    delimiter: str = ""
    is_headless: bool = False  #: the file has no header, and `header` is that of an earlier file
    is_under_header: bool = False  #: no row has come since the header
    has_units: bool = False  #: a row of units was under the header
    time_zone: str = ""  #: what a row of units has under the time, if that is a zone
    captions: tuple[int, ...] = ()  #: checksums of the titles and the rows of units
    inferences: Inferences = field(default_factory=Inferences)

    def without_header(self) -> "Cursor":
        """The start of a file that goes on under this one's header."""
        return Cursor(
            header=self.header, delimiter=self.delimiter, time_zone=self.time_zone, is_headless=True
        )

    def pack(self) -> bytes:
        """These keys are on disk. One that is added later must be optional in `unpack`."""
        stored = {
            "offset": self.offset,
            "line": self.line,
            "in_long_line": self.in_long_line,
            "holes": self.nul_runs,
            "header": self.header,
            "delimiter": self.delimiter,
            "is_headless": self.is_headless,
            "is_under_header": self.is_under_header,
            "has_units": self.has_units,
            "time_zone": self.time_zone,
            "captions": self.captions,
            "findings": self.inferences.stored(),
        }
        return bytes(msgpack.packb(stored))

    @classmethod
    def unpack(cls, packed: bytes) -> "Cursor":
        stored = msgpack.unpackb(packed, use_list=False)
        return cls(
            offset=stored["offset"],
            line=stored["line"],
            in_long_line=stored["in_long_line"],
            nul_runs=stored["holes"],
            header=stored["header"],
            delimiter=stored["delimiter"],
            is_headless=stored["is_headless"],
            is_under_header=stored.get("is_under_header", False),
            has_units=stored.get("has_units", False),
            time_zone=stored.get("time_zone", ""),
            captions=stored.get("captions", ()),
            inferences=Inferences.from_stored(stored["findings"]),
        )

    def nul_runs_filled(self, file: BinaryIO) -> bool:
        """Whether NUL bytes that were skipped have become data, so that the file must be read again."""
        for start in self.nul_runs:
            file.seek(start)
            if file.read(1) != b"\0":
                return True
        return False
