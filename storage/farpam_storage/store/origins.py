"""The origin of an event or a reading: the number under which it is stored, so that it can be taken back.

The numbers are part of the format, in the column `giver`:

- above 0, the id of a row of `sources`;
- `DERIVED`, for an event that was derived from readings;
- below 0, the negated id of the tracked file whose unfinished last line gave it.
"""

DERIVED = 0
_POSTED = " (posted)"


def of_unfinished_line(file_id: int) -> int:
    """The origin of what this file's unfinished last line gives."""
    return -file_id


def is_unfinished_line(origin: int) -> bool:
    return origin < 0


def posted(name: str) -> str:
    """The name under which a source's posted rows are stored, so that no import of files replaces them."""
    return name + _POSTED


def configured_name(stored_name: str) -> str:
    """The name of the source to which a row of `sources` belongs, be it for its files or for its posts."""
    return stored_name.removesuffix(_POSTED)
