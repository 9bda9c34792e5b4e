"""Patterns as people write them: `a -> !x -> b & c -> !d`.

`->` or `→` goes from one step to the next, and `&` joins labels at one time. `!` marks a label that must not
come between two steps, or a last label that must not follow. A label that could be mistaken for any of that
is written in double quotes, as a JSON string.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.mining import LONGEST_PATTERN
from farpam_core.options.values import text

#: What ends a label. At the end of the text it is empty.
_SEPARATOR = re.compile(r"->|→|&|\Z")
_SPACES = re.compile(r"\s*")
#: A label that holds a separator, begins with `!`, a quote or a space, ends with a space, or is empty.
_NEEDS_QUOTES = re.compile(r'->|→|&|\A[!" ]| \Z|\A\Z')


@dataclass(frozen=True)
class WrittenPattern:
    """A pattern that a user gave. Its labels need not be among the events."""

    steps: tuple[tuple[str, ...], ...]  #: the labels of each step, sorted
    absent: str | None = None  #: the label that must not follow them
    #: For each gap between steps, the labels that must not come there, sorted. Empty if no gap has any.
    between: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def parse(cls, value: Any) -> "WrittenPattern":
        """Takes text, or a pattern as a result gives it: a `Pattern`, or a sequence of labels or steps."""
        if isinstance(value, WrittenPattern):
            return value
        value = getattr(value, "events", value)  # the steps of a `Pattern`
        if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
            value = pattern_text([_labels_of_step(step) for step in value])
        return _parse(text(value))

    @property
    def labels(self) -> list[str]:
        """The labels of all steps, in order."""
        return [label for step in self.steps for label in step]

    @property
    def absent_labels(self) -> list[str]:
        """The labels marked `!`, in order."""
        labels = [label for gap in self.between for label in gap]
        if self.absent is not None:
            labels.append(self.absent)
        return labels

    @property
    def has_sets(self) -> bool:
        """Whether some step has several labels."""
        return any(len(step) > 1 for step in self.steps)

    def __str__(self) -> str:
        parts = []
        for step, absent in zip_longest(self.steps, self.between, fillvalue=()):
            parts.append(_step_text(step))
            parts += [f"!{label_text(label)}" for label in absent]
        if self.absent is not None:
            parts.append(f"!{label_text(self.absent)}")
        return " -> ".join(parts)


def _labels_of_step(step: Any) -> list[str]:
    if isinstance(step, list | tuple):
        return [text(label) for label in step]
    return [text(step)]


def pattern_text(steps: Sequence[str | Sequence[str]]) -> str:
    """`a -> b & c`, in a form that `WrittenPattern.parse` reads back."""
    return " -> ".join(map(_step_text, steps))


def _step_text(step: str | Sequence[str]) -> str:
    if isinstance(step, str):
        return label_text(step)
    return " & ".join(map(label_text, step))


def label_text(label: str) -> str:
    """The label as it is, or in quotes if it would not read back."""
    if label.isprintable() and not _NEEDS_QUOTES.search(label):
        return label
    return '"' + "".join(map(_escaped, label)) + '"'


def _escaped(character: str) -> str:
    """The character as it stands in a JSON string, with no escape for a printable one beyond ASCII."""
    if character.isprintable() and character not in '"\\':
        return character
    if character == "\x7f":  # JSON allows it as it is, but it cannot be seen
        return "\\u007f"
    return json.dumps(character)[1:-1]


class _Token(NamedTuple):
    """A label in the text of a pattern, with what the marks around it say."""

    label: str
    start: int  #: its place in the text, or that of its `!`
    is_absent: bool  #: it comes after `!`
    joins_step: bool  #: it comes after `&`


def _parse(written: str) -> WrittenPattern:
    steps: list[list[str]] = []
    absences: list[list[_Token]] = []  # those after each step
    for token in _tokens(written):
        if token.is_absent and not steps:
            raise _misplaced_absence(token, "a pattern cannot begin with '!'")
        if token.joins_step and (token.is_absent or absences[-1]):
            raise _misplaced_absence(token, "a label marked '!' stands alone, as in 'a -> !b -> !c -> d'")
        if token.is_absent:
            absences[-1].append(token)
        elif token.joins_step:
            if token.label in steps[-1]:
                raise _syntax_error(token.start, "a step has {label!r} twice", label=token.label)
            steps[-1].append(token.label)
        else:
            steps.append([token.label])
            absences.append([])
    *gaps, at_end = absences
    if len(at_end) > 1:
        raise _misplaced_absence(at_end[1], "'!' can only mark one label at the end, as in 'a -> !b'")
    between = tuple(tuple(sorted({token.label for token in gap})) for gap in gaps)
    return WrittenPattern(
        steps=tuple(tuple(sorted(step)) for step in steps),
        absent=at_end[0].label if at_end else None,
        between=between if any(between) else (),
    )


def _misplaced_absence(token: _Token, mistake: str) -> OptionError:
    return _syntax_error(token.start, mistake + "; write an awkward label in double quotes")


def _tokens(written: str) -> Iterator[_Token]:
    at = 0
    joins_step = False
    for _ in range(LONGEST_PATTERN):
        start = _skip_spaces(written, at)
        is_absent = written.startswith("!", start)
        label_start = _skip_spaces(written, start + 1) if is_absent else start
        read_label = _quoted_label if written.startswith('"', label_start) else _bare_label
        label, separator = read_label(written, label_start)
        yield _Token(label, start, is_absent, joins_step)
        if separator[0] == "":
            return
        at = separator.end()
        joins_step = separator[0] == "&"
    raise OptionError("a pattern can have at most {most:,} events", most=LONGEST_PATTERN)


def _bare_label(written: str, at: int) -> tuple[str, re.Match[str]]:
    """The label that begins at this place, and the separator after it."""
    separator = _SEPARATOR.search(written, at)
    assert separator is not None  # the end of the text always matches
    if separator.start() == at:
        raise _syntax_error(at, "a label is missing: write a pattern like 'a -> b -> c'")
    return written[at : separator.start()].rstrip(), separator


def _quoted_label(written: str, at: int) -> tuple[str, re.Match[str]]:
    """The label whose opening quote is at this place, and the separator after it."""
    try:
        label, stop = json.JSONDecoder(strict=False).raw_decode(written, at)
    except json.JSONDecodeError:
        raise _syntax_error(at, "a quote is not closed, or a backslash within it is not doubled") from None
    separator = _SEPARATOR.match(written, _skip_spaces(written, stop))
    if separator is None:
        raise _syntax_error(stop, "'->' or '&' must follow a quoted label")
    return label, separator


def _skip_spaces(written: str, at: int) -> int:
    spaces = _SPACES.match(written, at)
    return spaces.end() if spaces else at


def _syntax_error(at: int, template: str, **fields: Any) -> OptionError:
    mistake = Message(template, **fields)
    return OptionError("at character {number} of the pattern, {mistake}", number=at + 1, mistake=mistake)
