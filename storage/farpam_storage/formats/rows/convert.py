"""Turns the rows of a table into a batch of events or readings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from farpam_core.messages import Message
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.cells import CellTable
from farpam_storage.formats.inferences import Inferences
from farpam_storage.formats.rows.columns import ColumnFinder, MissingColumnError
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.events import events_of
from farpam_storage.formats.rows.readings import readings_of
from farpam_storage.formats.rows.selection import RowSelection


def convert(table: CellTable, context: ReadContext, inferences: Inferences) -> Batch:
    """The table's events or readings. `inferences` gains what the rows show, even if they raise an error."""
    names = table.names
    if table.is_sparse:
        names = list(dict.fromkeys([*inferences.used_keys, *names]))
    conditions = []
    if context.options.where:
        finder = ColumnFinder(names, is_sparse=table.is_sparse, is_fragment=context.is_fragment)
        conditions = finder.conditions(context.options.where)
    rows = RowSelection(table, context, conditions)
    if not rows.n_rows:
        _remember_keys(table, inferences, [name for column, _ in conditions for name in column])
        return Batch(n_rows=table.n_rows)

    try:
        plan = context.plan(names, is_sparse=table.is_sparse)
    except MissingColumnError as error:
        if table.is_sparse and context.is_fragment:
            return _all_refused(rows, error.message)
        raise
    _remember_keys(table, inferences, plan.used)

    before = replace(inferences)
    conversion = Conversion(rows, plan, context, inferences)
    batch = _batch_of(conversion)
    if conversion.values.has_unclear:  # in a post, a later column may show how an earlier one is written
        inferences.go_back(before, ahead=replace(inferences))
        rows = RowSelection(table, context, conditions)
        batch = _batch_of(Conversion(rows, plan, context, inferences))
    return batch


def _remember_keys(table: CellTable, inferences: Inferences, used: Sequence[str]) -> None:
    """The next objects of the file may lack some of the keys, which must keep their roles."""
    if table.is_sparse:
        inferences.used_keys = tuple(dict.fromkeys([*inferences.used_keys, *used]))


def _all_refused(rows: RowSelection, reason: Message) -> Batch:
    """Posted objects that lack a key are bad rows, as they would be beside one that has it."""
    rows.refuse(np.ones(rows.n_rows, np.bool_), reason)
    absent_column = ("",)  # its cells are empty, so the rejects are no entity's
    rejects = rows.rejects(entity=[absent_column])
    return Batch(rejects=rejects, n_rows=rows.table.n_rows, n_unlisted=rows.n_unlisted)


def _batch_of(conversion: Conversion) -> Batch:
    """Converts the rows, and notes which options had a say, so that any others can be warned of."""
    plan = conversion.plan
    rows = conversion.rows
    if plan.has_readings:
        batch = Batch(readings=readings_of(conversion) or None)
    else:
        batch = events_of(conversion)
        conversion.used_options |= {"start", "end", "id"}
    conversion.raise_if_undecided()
    conversion.used_options |= {"entity", "event", "time", "signal", "value", "where"}
    if plan.has_readings or plan.end or plan.earliest or plan.uncertainty:
        conversion.used_options.add("missing")
    return replace(
        batch,
        rejects=rows.rejects(plan.entity),
        n_rows=rows.table.n_rows,
        n_unlisted=rows.n_unlisted,
        used_options=frozenset(conversion.used_options),
        warnings=tuple(conversion.warnings),
    )
