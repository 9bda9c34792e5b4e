"""The origin of an event or a reading: the number under which it is stored, so that it can be taken back.

The numbers are part of the format, in the column `giver`:

- above 0, the id of a row of `sources`;
- `DERIVED`, for an event that was derived from readings;
- below 0, the negated id of the stream (a file's content) whose unfinished last line gave it.
"""

DERIVED = 0


def of_unfinished_line(stream: int) -> int:
    """The origin of what this stream's unfinished last line gives."""
    return -stream


def is_unfinished_line(origin: int) -> bool:
    return origin < 0
