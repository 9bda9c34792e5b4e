"""`features`: a sparse matrix of records by patterns."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.query.selection import SelectOptions, select_patterns
from farpam.table.columns import Column, MatrixColumn, NameColumn, TimeColumn
from farpam.table.plain import Row, plain_times
from farpam.table.table import Table
from farpam_core.errors import InputError, OptionError
from farpam_core.messages import counted
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import MiningOptions, RecordOptions, ScopeOptions, SearchOptions
from farpam_core.options.onsets import MatchOptions, OnsetOptions
from farpam_core.options.resolve import resolve
from farpam_core.options.values import choice, path_text, text
from farpam_core.pattern_text import WrittenPattern, pattern_text

if TYPE_CHECKING:
    from farpam_core.data.records import Records
    from farpam_core.data.result import Result

#: The columns of the matrix.
Patterns: TypeAlias = "Result | list[WrittenPattern]"

_NAMES_SHOWN = 3


class CellOptions(Options):
    """What a cell of the matrix holds."""

    values: str = option(
        choice("presence", "occurrences"),
        "presence|occurrences",
        "1 if the record contains the pattern (the default), or its number of non-overlapping occurrences.",
        default="presence",
    )


class FeatureOptions(CellOptions):
    pattern: tuple[str, ...] = option(text, "PATTERN", "A column, such as 'a -> b'.", repeats=True)


class FeatureFileOptions(Options):
    patterns: str | None = option(
        path_text, "FILE", "The columns, as mine or patterns wrote them with --format jsonl."
    )
    output: str | None = option(
        path_text, "FILE", "Write a sparse matrix to this .npz file, for scipy.sparse.load_npz."
    )


class Features(Table):
    """`matrix` is a SciPy CSR array. Its rows are `entities` and `starts`, and its columns `names`."""

    def __init__(self, records: "Records", patterns: Patterns, values: str) -> None:
        self.matrix = matrix_of(records, patterns, values)
        self.patterns = patterns
        self._records = records
        entity = NameColumn("entity", records.entity.codes, names=records.entity.names)
        start = TimeColumn("record", records.start, dated=records.events.dated)
        wide = MatrixColumn("features", self.matrix, headings=partial(names_of, patterns))
        n_found = Column("patterns", self.matrix.indptr[1:] - self.matrix.indptr[:-1])
        super().__init__(
            "rows",
            len(records),
            [entity, start, Column("features", self._cells_by_name)],
            for_csv=[entity, start, wide],
            for_reading=[entity, start, n_found, Column("first", self._cells_by_name, _first_few)],
            about={"values": values, "cutback": None if isinstance(patterns, list) else patterns.cutback},
            options=records.options,
        )

    @cached_property
    def names(self) -> list[str]:
        return names_of(self.patterns)

    @cached_property
    def entities(self) -> list[str]:
        return self._records.entity.tolist()

    @cached_property
    def starts(self) -> list[Any]:
        """When each record begins."""
        return plain_times(self._records.start, self._records.events.dated)

    def about(self) -> Row:
        return {**super().about(), "patterns": self.names}

    def notes(self) -> list[str]:
        shape = f"{counted(self.n_rows, 'record')} by {counted(len(self.patterns), 'pattern')}"
        notes = [f"{shape}, of {self._about['values']}: {counted(self.matrix.nnz, 'cell')} above 0."]
        n_absent = int((self.matrix.sum(axis=0) == 0).sum())
        if n_absent:
            notes.append(f"In no record: {counted(n_absent, 'pattern')}.")
        if self._about["cutback"]:
            notes.append(self._about["cutback"])
        return notes

    def to_pandas(self) -> Any:
        """A data frame of sparse columns, indexed by entity and the record's start."""
        import pandas as pd

        index = pd.MultiIndex.from_arrays([self.entities, self.starts], names=["entity", "record"])
        return pd.DataFrame.sparse.from_spmatrix(self.matrix, index, self.names)

    def save(self, path: str | Path) -> None:
        """A file for `scipy.sparse.load_npz`. `numpy.load` also finds entity, record and pattern in it."""
        import numpy as np

        arrays = {name: getattr(self.matrix, name) for name in ("data", "indices", "indptr", "shape")}
        names: Row = {"entity": self.entities, "record": self.starts, "pattern": self.names}
        with Path(path).open("wb") as file:  # the first two keys are those that SciPy writes
            np.savez(file, format=b"csr", _is_array=True, **arrays, **names)

    def _cells_by_name(self, rows: slice) -> list[dict[str, int]]:
        """For each record, its cells that are above 0."""
        part = self.matrix[rows]
        names = list(map(self.names.__getitem__, part.indices.tolist()))
        values = part.data.tolist()
        return [
            dict(zip(names[start:stop], values[start:stop], strict=True))
            for start, stop in pairwise(part.indptr.tolist())
        ]


def _first_few(cells: dict[str, int]) -> str:
    texts = [name if value == 1 else f"{name} (x{value})" for name, value in cells.items()]
    if len(texts) > _NAMES_SHOWN:
        texts[_NAMES_SHOWN:] = ["..."]
    return ", ".join(texts)


def features(request: Request) -> Table:
    """Make a matrix of records by patterns.

    The patterns are mined from the data, or given, so that new data gets the same columns; then give the same
    window and other constraints too. The filters and `limit` choose columns. CSV has every cell, and JSON
    those above 0.
    """
    output = request.options(FeatureFileOptions).output
    if output is not None and (not output.endswith(".npz") or request.format != "table"):
        raise OptionError("`output` must end in .npz; for text, give only `format` and redirect the output")
    patterns = _given_patterns(request)
    if patterns is None:
        records, patterns = _mined_patterns(request)
    else:
        records = _records_for(patterns, request)
    table = Features(records, patterns, request.options(CellOptions).values)
    if output is None:
        return table
    table.save(output)
    return Table(table.key, 0, [], notes=table.notes())


def _given_patterns(request: Request) -> "Patterns | None":
    from farpam_core.data.result import Result

    passed = request.objects.get("patterns")
    file = request.options(FeatureFileOptions).patterns
    texts = request.options(FeatureOptions).pattern
    if isinstance(passed, Result) and not texts:
        return passed
    if passed is None and file is None and not texts:
        return None
    patterns = [] if file is None else _patterns_in(Path(file))
    if passed is not None:
        patterns += map(WrittenPattern.parse, [passed] if isinstance(passed, str) else passed)
    return patterns + list(map(WrittenPattern.parse, texts))


def _patterns_in(file: Path) -> list[WrittenPattern]:
    patterns = []
    for number, line in enumerate(file.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            patterns.append(WrittenPattern.parse(json.loads(line)["pattern"]))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(
                "{file!r}, line {number}: not a pattern as `format=jsonl` writes it", file=file, number=number
            ) from None
    return patterns


def _mined_patterns(request: Request) -> tuple["Records", "Result"]:
    from farpam_core.analysis.features import check_size
    from farpam_core.analysis.onsets.spans import records_of
    from farpam_core.mining.mine import limits_of, mine_records

    options = request.mining_options()
    filters = request.options(SelectOptions)
    limits = replace(limits_of(options), progress=request.progress)
    records = records_of(request.events(options), options)
    patterns = select_patterns(mine_records(records, options, limits), filters).page
    if not options.counts_occurrences:  # the counts are then the numbers of cells
        check_size(int(patterns.counts.sum(dtype="int64")), limits)
    return records, patterns


def _records_for(patterns: Patterns, request: Request) -> "Records":
    """A result brings its own options along, but for the scope of its events. Those that are given win."""
    from farpam_core.analysis.onsets.spans import records_of

    unused = SearchOptions.among(request.given) | SelectOptions.among(request.given)
    if unused:
        raise OptionError("`{name}` chooses patterns, but they are given", name=next(iter(unused)))
    options: RecordOptions
    if isinstance(patterns, list):
        for pattern in patterns:
            if pattern.absent_labels:
                raise OptionError("a feature cannot ask for an absence, as {text!r} does", text=str(pattern))
        options = request.match_options(MatchOptions)
    else:
        of_result = patterns.options.values_by_name() | ScopeOptions().values_by_name()
        has_one_job = request.inputs.job_name is not None or len(request.inputs.jobs) == 1
        of_job = ScopeOptions.among(request.inherited()) if has_one_job else {}
        options = resolve(RecordOptions, result=of_result, job=of_job, given=request.given).options
        if patterns.options.ties == "together" and options.ties != "together":
            raise OptionError("these patterns have steps of several labels, so they need `ties=together`")
    return records_of(request.events(options), options)


def matrix_of(records: "Records", patterns: Patterns, values: str) -> Any:
    """`values` is the option of that name."""
    from scipy import sparse

    from farpam_core.analysis.features import tabulate
    from farpam_core.matching.patterns import spell_out

    labels: Sequence[str]
    if isinstance(patterns, list):
        labels, offsets, symbols = spell_out([each.steps for each in patterns], records.options.ties)
    else:
        labels = patterns.tree.labels
        offsets, symbols = patterns.tree.spell(patterns.nodes)
    found = tabulate(records, labels, offsets, symbols, occurrences=values == "occurrences")
    # SciPy would widen the far longer array of records to match 64-bit offsets.
    starts = found.offsets.astype("int32") if len(found.values) < 2**31 else found.offsets
    return sparse.csc_array((found.values, found.records, starts), (len(records), len(patterns))).tocsr()


def names_of(patterns: Patterns) -> list[str]:
    if isinstance(patterns, list):
        return list(map(str, patterns))
    return [pattern_text(each.events) for each in patterns]


QUESTION = Question(
    run=features,
    options=(FeatureOptions, MiningOptions, SelectOptions),
    inherits=(MiningOptions, OnsetOptions),
    is_paged=False,
    examples=(
        "farpam features visits.csv --min-support 5% --closed --output train.npz",
        "farpam features new.csv --patterns chosen.jsonl --values occurrences --format csv",
    ),
    command_options=(FeatureFileOptions,),
    call_arguments=("data", "patterns"),
    call_help="""
        `patterns` is a list of patterns, or a result, whose options then hold unless others are given. It may
        come from other data.
    """,
    returns="farpam.questions.features.Features",
)
