"""Turns text in any encoding into the UTF-8 that the parsers take. An encoding of None is UTF-8."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import cast

from farpam_core.messages import Message
from farpam_storage.formats.batch import FileError
from farpam_storage.formats.raw.streams import joined_blocks

#: What stands for bytes that are not in the encoding. The NUL makes a bad row, which shows the question mark.
_PLACEHOLDER = "\0?"
_PLACEHOLDERS = re.compile(f"(?:{re.escape(_PLACEHOLDER)})+")
_ERROR_HANDLER = "farpam.placeholder"
_MARKS_AFTER_NEWLINE = re.compile(b"\n(?:%b)+" % codecs.BOM_UTF8)


def _give_placeholder(error: UnicodeError) -> tuple[str, int]:
    return _PLACEHOLDER, cast(UnicodeDecodeError, error).end


codecs.register_error(_ERROR_HANDLER, _give_placeholder)


def keeps_lines(encoding: str | None) -> bool:
    """Whether lines can be found in the bytes and decoded one by one, as they cannot in UTF-16."""
    return without_byte_order_marks("\r\n".encode(encoding or "utf-8")) == b"\r\n"


def utf8_blocks(blocks: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    """The blocks in UTF-8. Raises FileError at bytes that are not in the encoding."""
    try:
        for text in codecs.iterdecode(blocks, encoding or "utf-8"):
            yield text.encode()
    except UnicodeError:
        raise _wrong_encoding(Message("the text"), encoding) from None


def utf8_document(blocks: Iterable[bytes], encoding: str | None) -> bytes:
    """All of `utf8_blocks` at once, without byte-order marks."""
    return without_byte_order_marks(joined_blocks(utf8_blocks(blocks, encoding)))


def utf8_with_placeholders(data: bytes, encoding: str | None) -> bytes:
    """The data in UTF-8, with a NUL and a question mark for each run of bytes that is not in the encoding."""
    text = data.decode(encoding or "utf-8", _ERROR_HANDLER)
    if "\0" in text:
        text = _PLACEHOLDERS.sub(_PLACEHOLDER, text)
    return text.encode(errors="replace")


def check_utf8(lines: bytes, first_line: int) -> None:
    """Raises FileError at the first of the lines that is not UTF-8."""
    if lines.isascii():
        return
    try:
        lines.decode()
    except UnicodeDecodeError as error:
        line = first_line + lines.count(b"\n", 0, error.start)
        raise _wrong_encoding(Message("line {line}", line=line), encoding=None) from None


def _wrong_encoding(what: Message, encoding: str | None) -> FileError:
    return FileError(
        "{what} is not {encoding}",
        "give `encoding`, such as cp1252 or utf-16",
        what=what,
        encoding=Message.verbatim((encoding or "utf-8").upper()),
    )


def without_byte_order_marks(lines: bytes) -> bytes:
    """UTF-8 without the marks at the start of any line. Files that were joined have one at each joint."""
    if lines.isascii() or codecs.BOM_UTF8 not in lines:
        return lines
    return _MARKS_AFTER_NEWLINE.sub(b"\n", b"\n" + lines).removeprefix(b"\n")
