"""Puts the pieces of an input end to end as they are read, so that no row is in memory twice.

Keeping all the pieces until the end would double the memory, and for good: the allocator seldom gives so many
small arrays back to the system.
"""

from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from itertools import chain, groupby
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.events import Events, Texts
from farpam_core.signals.readings import Readings

_Rows = TypeVar("_Rows", Events, Readings)


def join_pieces(pieces: Iterable[_Rows]) -> _Rows | None:
    """What `concat` gives for these events or readings, or None if there are no rows."""
    filled = (piece for piece in pieces if len(piece))
    runs = [_join_alike(alike) for _, alike in groupby(filled, key=_shape)]  # as a rule, there is one
    return runs[0].concat(runs) if runs else None


def _shape(piece: _Rows) -> tuple[bool, list[str]]:
    return piece.dated, list(_columns(piece))


def _columns(piece: _Rows) -> dict[str, Any]:
    """By the name of its field, each column that has an array of its own."""
    values = {field.name: getattr(piece, field.name) for field in fields(piece)}
    if isinstance(piece, Events) and piece.latest is piece.earliest:
        del values["latest"]
    return {name: value for name, value in values.items() if isinstance(value, Texts | np.ndarray)}


def _join_alike(pieces: Iterator[_Rows]) -> _Rows:
    """Joins one or more pieces that have the same `_shape`."""
    first = next(pieces)
    second = next(pieces, None)
    if second is None:
        return first
    growing = {
        name: _GrowingTexts(column) if isinstance(column, Texts) else _GrowingArray(column)
        for name, column in _columns(first).items()
    }
    for piece in chain([second], pieces):
        for name, column in growing.items():
            column.extend(getattr(piece, name))
    columns: dict[str, Any] = {name: column.finish() for name, column in growing.items()}
    if isinstance(first, Events):
        columns.setdefault("latest", columns["earliest"])
    return replace(first, **columns)


class _GrowingArray:
    """It is kept in a `bytearray`, since the system enlarges a big one without copying it."""

    def __init__(self, first: NDArray[Any]) -> None:
        self._type = first.dtype
        self._bytes = bytearray()
        self.extend(first)

    def extend(self, values: NDArray[Any]) -> None:
        self._bytes += np.ascontiguousarray(values, self._type).data

    def finish(self) -> NDArray[Any]:
        return np.frombuffer(self._bytes, self._type)


class _GrowingTexts:
    """The pieces of one file mostly share a list of names, and their codes then stay as they are."""

    def __init__(self, first: Texts) -> None:
        self._codes = _GrowingArray(first.codes)
        self._shared_names = first.names
        self._numbers: dict[str, int] | None = None  # of all the names, once a piece has had its own list

    def extend(self, texts: Texts) -> None:
        if self._numbers is None and texts.names is not self._shared_names:
            so_far = self.finish()
            self._numbers = {}
            self._codes = _GrowingArray(so_far.numbered(self._numbers))
        self._codes.extend(texts.codes if self._numbers is None else texts.numbered(self._numbers))

    def finish(self) -> Texts:
        names = self._shared_names if self._numbers is None else list(self._numbers)
        return Texts(self._codes.finish(), names)
