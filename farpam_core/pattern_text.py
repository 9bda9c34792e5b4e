"""Patterns as people write them: `a -> b & c -> !d`.

`->` goes from one step to the next, `&` joins labels at one time, and `!` marks a last label that must not
follow. A label that could be mistaken for any of that is written in double quotes, as a JSON string.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.options.mining import LONGEST_PATTERN
from farpam_core.options.values import text

_MARK = re.compile(r"->|→|&|\Z")
_SPACES = re.compile(r"\s*")
_QUOTE_IT = "; write an awkward label in double quotes"


@dataclass(frozen=True)
class WrittenPattern:
    steps: tuple[tuple[str, ...], ...]  #: the labels of each step, sorted
    absent: str | None = None  #: the label that must not follow them

    @classmethod
    def parse(cls, value: Any) -> "WrittenPattern":
        """Reads text, or a pattern as a result gives it: a `Pattern`, or a sequence of labels or steps."""
        if isinstance(value, WrittenPattern):
            return value
        value = getattr(value, "events", value)
        if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
            value = pattern_text(
                [list(map(text, step)) if isinstance(step, list | tuple) else text(step) for step in value]
            )
        return _parse(text(value))

    @property
    def labels(self) -> list[str]:
        """Those of the steps, in order."""
        return [label for step in self.steps for label in step]

    @property
    def has_sets(self) -> bool:
        return any(len(step) > 1 for step in self.steps)

    def __str__(self) -> str:
        return pattern_text(self.steps) + ("" if self.absent is None else f" -> !{label_text(self.absent)}")


def pattern_text(steps: Sequence[str | Sequence[str]]) -> str:
    """`a -> b & c`, in a form that `WrittenPattern.parse` reads back."""
    return " -> ".join(
        " & ".join(map(label_text, [step] if isinstance(step, str) else step)) for step in steps
    )


def label_text(label: str) -> str:
    """The label as it is, or in quotes if it would not read back."""
    if label.isprintable() and not re.search(r'->|→|&|\A[!" ]| \Z|\A\Z', label):
        return label
    escaped = (each if each.isprintable() and each not in '"\\' else json.dumps(each)[1:-1] for each in label)
    return '"' + "".join(escaped).replace("\x7f", "\\u007f") + '"'


def _parse(written: str) -> WrittenPattern:
    steps: list[list[str]] = []
    at, mark = 0, "->"
    for _ in range(LONGEST_PATTERN):
        at = _after_spaces(written, at)
        is_absent, is_joined = written.startswith("!", at), mark == "&"
        label, mark, stop = _read_label(written, _after_spaces(written, at + is_absent))
        if is_absent and (mark or is_joined or not steps):
            raise _mistake("'!' can only mark one label at the end, as in 'a -> !b'" + _QUOTE_IT, at)
        if is_joined and label in steps[-1]:
            raise _mistake(f"a step has {label!r} twice", at)
        if is_joined:
            steps[-1].append(label)
        elif not is_absent:
            steps.append([label])
        if not mark:
            return WrittenPattern(tuple(tuple(sorted(step)) for step in steps), label if is_absent else None)
        at = stop
    raise OptionError(f"a pattern can have at most {LONGEST_PATTERN:,} events")


def _read_label(written: str, at: int) -> tuple[str, str, int]:
    """The label that starts here, the mark after it ("" at the end), and where the next label may start."""
    if not written.startswith('"', at):
        mark = _MARK.search(written, at)
        assert mark is not None  # the end of the text is a mark
        if mark.start() == at:
            raise _mistake("a label is missing: write a pattern like 'a -> b -> c'", at)
        return written[at : mark.start()].rstrip(), mark[0], mark.end()
    try:
        label, stop = json.JSONDecoder(strict=False).raw_decode(written, at)
    except json.JSONDecodeError:
        raise _mistake("a quote is not closed, or a backslash within it is not doubled", at) from None
    if (mark := _MARK.match(written, _after_spaces(written, stop))) is None:
        raise _mistake("'->' or '&' must follow a quoted label", stop)
    return label, mark[0], mark.end()


def _after_spaces(written: str, at: int) -> int:
    spaces = _SPACES.match(written, at)
    return spaces.end() if spaces else at


def _mistake(what: str, at: int) -> OptionError:
    return OptionError(f"at character {at + 1} of the pattern, {what}")
