"""Tables whose columns have types: data frames, dicts of columns, and what Parquet and workbooks give."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from functools import cached_property, partial
from typing import Any

from farpam_core.data.arrays import Floats
from farpam_storage.formats.batch import FileError
from farpam_storage.formats.cells import BATCH_ROWS, SAMPLE_ROWS, Cells, Column, Moments, Table
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.rows.columns import numbered_repeats
from farpam_storage.formats.rows.convert import Job

#: Gives the first SAMPLE_ROWS values of all the columns of an input, in use or not.
FirstRows = Callable[[], Mapping[str, Any]]


class _FrameTable(Table):
    """Each column is a list of Python values or an Arrow array."""

    def __init__(self, columns: Mapping[str, Any], lines: Sequence[int], first_rows: FirstRows) -> None:
        self._columns, self._lines = columns, lines
        self._first_rows = first_rows
        self.names, self.n_rows = list(columns), len(lines)

    def cells(self, column: Column) -> Cells:
        return _cells(self._columns[column[0]])

    def floats(self, column: Column) -> Floats | None:
        values = self._columns.get(column[0], [])
        return None if isinstance(values, list) else _arrow().floats_of(values)

    def moments(self, column: Column) -> Moments | None:
        values = self._columns.get(column[0], [])
        return None if isinstance(values, list) else _arrow().moments_of(values)

    def sample(self) -> dict[str, list[str]]:
        columns = {name: _cells(values) for name, values in self._first_rows().items()}
        return {name: [cells[row] for row in range(len(cells))] for name, cells in columns.items()}

    def locate(self, row: int) -> tuple[int, str]:
        return self._lines[row], ",".join(cells[row] for cells in self._all_cells)

    @cached_property
    def _all_cells(self) -> list[Cells]:
        return [self.cells((name,)) for name in self.names]


def _cells(values: Any) -> Cells:
    return Cells.of(values) if isinstance(values, list) else _arrow().cells_of(values)


def _arrow() -> Any:
    from farpam_storage.formats.typed import arrow

    return arrow


def used_names(names: Sequence[str], job: Job) -> list[str]:
    """Those of a table's columns that the job reads, in the table's order."""
    used = set(job.plan(names).used)
    return [name for name in names if name in used]


def column_parts(
    columns: Mapping[str, Any], lines: Sequence[int], first_rows: FirstRows
) -> Iterator[InputPart]:
    """The rows of columns that are lists or Arrow arrays. `lines` has the number of each row."""
    for start in range(0, len(lines), BATCH_ROWS):
        rows = slice(start, start + BATCH_ROWS)
        some = {name: values[rows] for name, values in columns.items()}
        yield InputPart(_FrameTable(some, lines[rows], first_rows))


def frame_parts(data: Any, job: Job) -> Iterator[InputPart]:
    """The rows of a dict of columns, a pandas data frame, or anything that Arrow can take as a table."""
    if isinstance(data, Mapping):
        pairs = list(data.items())
    elif type(data).__module__.startswith("pandas"):
        has_dates = data.index.dtype.kind == "M" or data.index.inferred_type == "period"
        is_dated = has_dates and "time" not in data.columns
        levels = enumerate(name or ("time" if is_dated else None) for name in data.index.names)
        pairs = [
            (name, data.index.get_level_values(level)) for level, name in levels if name and name not in data
        ]
        pairs += data.items()
    elif type(data).__module__.startswith("polars"):  # Arrow would get the addresses of objects such as UUIDs
        pairs = [(column.name, column) for column in data if column.dtype.is_object()]
        pairs += _arrow().columns_of(data.drop(name for name, _ in pairs))
    else:
        pairs = _arrow().columns_of(data)
    names = numbered_repeats([str(name).strip() for name, _ in pairs])
    all_columns = dict(zip(names, (values for _, values in pairs), strict=True))
    columns = {name: _column(name, all_columns[name]) for name in used_names(names, job)}
    if len(lengths := {len(values) for values in columns.values()}) > 1:
        listed = ", ".join(f"{name!r} has {len(values)}" for name, values in columns.items())
        raise FileError(f"the columns differ in length: {listed}")
    return column_parts(columns, range(1, max(lengths, default=0) + 1), partial(_first_rows, all_columns))


def _first_rows(columns: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _column(name, getattr(values, "iloc", values)[:SAMPLE_ROWS])
        for name, values in columns.items()
        if _is_column(values) and hasattr(values, "__getitem__")
    }


def _is_column(values: Any) -> bool:
    return isinstance(values, Sized) and not isinstance(values, str | bytes | Mapping | set)


def _column(name: str, values: Any) -> Any:
    if isinstance(values, list | tuple | range):
        return list(values)
    if not _is_column(values):
        raise FileError(f"the column {name!r} must be a list or an array, not {type(values).__name__}")
    return _arrow().array_of(values)
