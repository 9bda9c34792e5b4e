"""Finds patterns and rows by what someone typed. There are no errors of syntax.

    leak           a name with this part, in either case; `*` stands for anything
    9              a name with this whole number, or failing that with these digits
    "leak"         the whole name, exactly
    leak -> trip   one, and later the other
    leak & hot     both, unless a name has all of that text
    leak ->        as the first step
    -> trip        as the last step

A row of a table is searched as a pattern of its names, such as its entity and then its label.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from farpam_core.data.arrays import Bools, Int32s
from farpam_core.data.chains import Automaton
from farpam_core.data.events import Texts
from farpam_core.data.labels import NO_LABEL
from farpam_core.data.tree import EMPTY_PATTERN, PatternTree

_ARROW = "->|→"
_QUOTED = r'"(?:[^"\\]|\\.)*"'


class Search:
    """One search, among these names."""

    def __init__(self, text: str, names: Sequence[str]) -> None:
        self._names = names
        steps = self._parts(text, _ARROW)
        self._must_be_last = not steps[0] and bool(steps[-1])
        self._must_be_first = not steps[-1] and bool(steps[0])
        #: For each step and each of its terms, the names that it finds.
        self._found: list[list[Bools]] = []
        for step in filter(None, steps):
            terms = list(filter(None, self._parts(step, "&")))
            if terms:
                self._found.append([self._named(term) for term in terms])

    @property
    def n_terms(self) -> int:
        """A pattern that is found, and has no more events than this, is the very one that was typed."""
        return sum(map(len, self._found))

    def in_tree(self, tree: PatternTree, nodes: Int32s) -> Bools:
        """For each node, whether its pattern is found. The names are the tree's labels."""
        return self._in_paths(tree.parent, tree.symbol, nodes)

    def in_rows(self, symbols: Int32s) -> Bools:
        """The same for patterns as the rows of a matrix. No row is empty; NO_LABEL is passed over."""
        is_symbol = symbols != NO_LABEL
        lengths = is_symbol.sum(axis=1)
        stops = lengths.cumsum(dtype=np.int32)
        parent = np.arange(lengths.sum(), dtype=np.int32) - 1
        parent[stops - lengths] = EMPTY_PATTERN
        return self._in_paths(parent, symbols[is_symbol].astype(np.int32), stops - 1)

    def _in_paths(self, parent: Int32s, symbol: Int32s, nodes: Int32s) -> Bools:
        is_found = np.ones(len(nodes), np.bool_)
        for automaton in self._automata():
            is_found &= automaton.accepts(parent, symbol, nodes)
        return is_found

    def _automata(self) -> Iterator[Automaton]:
        """An automaton takes one term a step, so `a & b -> c` is both `a -> c` and `b -> c`."""
        for place in range(max(map(len, self._found), default=0)):
            steps = [terms[place % len(terms)] for terms in self._found]
            yield Automaton.of(steps, not self._must_be_first, not self._must_be_last)

    def _parts(self, text: str, separator: str) -> list[str]:
        """The text between the separators that are not in quotes; or all of it, if it is part of a name."""
        marks = [each for each in re.finditer(f"{_QUOTED}|({separator})", text) if each[1]]
        if not marks or self._named(text.strip()).any():
            return [text.strip()]
        starts = [0, *(mark.end() for mark in marks)]
        stops = [*(mark.start() for mark in marks), len(text)]
        return [text[start:stop].strip() for start, stop in zip(starts, stops, strict=True)]

    def _named(self, term: str) -> Bools:
        """The names that the strictest reading of a term finds, of those readings that find any."""
        return next(
            (found for found in self._readings(term) if found.any()), np.zeros(len(self._names), bool)
        )

    def _readings(self, term: str) -> Iterator[Bools]:
        if re.fullmatch(_QUOTED, term):
            whole = term[1:-1]
            with suppress(ValueError):  # a printed pattern has escapes, as JSON does
                whole = json.loads(term)
            yield np.array([name == whole for name in self._names], np.bool_)
        elif term.isdecimal():
            yield self._having(rf"(?<!\d){term}(?!\d)")
        elif term.startswith('"') and term.count('"') == 1:  # it is still being typed
            term = term[1:]
        # Each part is taken at its first place, so that many stars cannot take long.
        parts = map(re.escape, _folded(term).split("*"))
        yield self._having(r"\A" + "".join(f"(?>.*?{part})" for part in parts))

    def _having(self, expression: str) -> Bools:
        search = re.compile(expression).search
        return np.array([search(name) is not None for name in self._folded_names], np.bool_)

    @cached_property
    def _folded_names(self) -> list[str]:
        return list(map(_folded, self._names))


def rows_found(text: str | None, *columns: Texts) -> Bools:
    """Which rows of a table the text finds. With no text, it is all of them."""
    n_rows = len(columns[0].codes)
    if text is None:
        return np.ones(n_rows, np.bool_)
    names = Texts.concat(columns)
    return Search(text, names.names).in_rows(names.codes.reshape(len(columns), n_rows).T)


def _folded(text: str) -> str:
    """Without letter case, and with one space for any run of them."""
    return " ".join(text.casefold().split())
