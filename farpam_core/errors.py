"""The errors that a user can cause. Each names the cause and what to change."""

from copy import copy
from typing import Any, Self

from farpam_core.messages import Mention, Message, joined


class FarpamError(Exception):
    """A failure that the command line shows without a traceback.

    `cause` and `remedy` are each a `Message`, or the template of one that `fields` fill:

        raise InputError("there is no column {name!r}", "give `time`", name=name)
    """

    def __init__(self, cause: str, remedy: str | None = None, /, *, option: str | None = None, **fields: Any):
        self.cause = _as_message(cause, fields)
        self.remedy = None if remedy is None else _as_message(remedy, fields)
        self.option = option  #: the name of the option whose value is wrong, if that is the cause
        self.place = ""  #: where the error is in a configuration, such as "farpam.toml: [jobs.daily] "
        super().__init__(self.cause, self.remedy)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles keep the fields, whatever arguments a subclass takes."""
        return Exception.__new__, (type(self), *self.args), vars(self)

    @property
    def message(self) -> Message:
        """The place, option, cause and remedy as one sentence."""
        clauses = [self.cause]
        if self.option is not None:
            clauses.insert(0, Message.of_segments([Mention(self.option, None, self.option)]))
        if self.remedy is not None:
            clauses.append(self.remedy)
        return Message.of_segments([self.place, *joined(": ", clauses).segments])

    def __str__(self) -> str:
        return str.__str__(self.message)  # a plain `str`, without the segments

    def of_option(self, name: str) -> Self:
        """The same error, blamed on the value of this option."""
        error = copy(self)
        error.option = name
        return error

    def in_configuration(self, place: str) -> Self:
        """The same error, with `place` in front of any place that it has: a file before a table."""
        error = copy(self)
        error.place = place + self.place
        return error

    def in_input(self, where: Message) -> Self:
        """The same error, with the file or the line in front of its cause."""
        error = copy(self)
        error.cause = joined(": ", [where, self.cause])
        return error


def _as_message(text: str, fields: dict[str, Any]) -> Message:
    return text if isinstance(text, Message) else Message(text, **fields)


class OptionError(FarpamError, ValueError):
    """An option is unknown, malformed, or does not suit the data or another option."""


class InputError(FarpamError, ValueError):
    """The data cannot be read as it stands."""


class LimitError(FarpamError):
    """The complete answer does not fit a limit on patterns, memory, time or search states."""

    def because(self, reason: Message, remedy: Message | None = None) -> Self:
        """The same error, with a clause after its cause, and perhaps a remedy to try before its own."""
        error = copy(self)
        error.cause = joined("; ", [self.cause, reason])
        if remedy is not None:
            error.remedy = joined("; or ", [remedy, self.remedy]) if self.remedy else remedy
        return error


class TooManyPatternsError(LimitError):
    """The complete answer has more than `max_patterns` patterns."""


class TooLongError(LimitError):
    """A frequent pattern has more events than the search allows."""


class TimeLimitError(LimitError):
    """Mining was still running at its deadline."""


class TooManyLanesError(LimitError):
    """Nested intervals need too many lanes in the depth-first engine. Its slower embeddings may still do."""
