"""What every command that answers with a table shares: opening its inputs, and showing the answer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
from click.core import ParameterSource

from farpam.cli.messages import note, note_warning
from farpam.cli.options import Given
from farpam.cli.output import write_table
from farpam.inputs import LocalInputs
from farpam.query.request import PageOptions
from farpam.table.table import Table
from farpam.table.text import shell_word
from farpam_core.errors import InputError
from farpam_core.messages import Message


@contextmanager
def command_inputs(
    files: Sequence[str], read_options: Given, state: Path | None, config: Path | None, job: str | None
) -> Iterator[LocalInputs]:
    """Their warnings are said at the end, below the answer, where they are seen."""
    if files and click.get_current_context().get_parameter_source("state") is ParameterSource.ENVIRONMENT:
        state = None
    for file in files:
        if file != "-" and Path(file).is_dir():
            raise InputError(
                "{file!r} is a folder",
                "name its files, as in {folder}/*.csv, or give `state` if it is the daemon's",
                file=file,
                folder=shell_word(str(Path(file))),
            )
    with LocalInputs(list(files) or None, read_options, state=state, config=config, job=job) as inputs:
        yield inputs
    for sentence in inputs.warnings:
        note_warning(sentence)


def show_answer(
    table: Table, format: str, paging: PageOptions, table_rows: int | None, *, as_array: bool, is_paged: bool
) -> None:
    """Writes a page of the table, and its notes to standard error.

    Unless a limit is given, a table for reading has its first `table_rows`, and the other formats have all.
    `as_array` leaves the head of the JSON document out. `is_paged` says whether --limit chooses rows.
    """
    is_for_reading = format == "table"
    limit = table_rows if paging.limit is None and is_for_reading else paging.limit
    page = table.page(paging.offset, limit)
    if is_for_reading and table.preface:
        write_table(table.preface, format)
        click.echo()
    write_table(page, format, head=None if as_array or format != "json" else page.head())
    sentences = [*table.notes(), *_about_page(page, format, is_paged), *table.tips]
    if is_for_reading and len(page) and sentences:
        note("")
    note(*sentences)


def _about_page(page: Table, format: str, is_paged: bool) -> Iterator[Message]:
    if len(page) == page.n_rows:
        return
    if page.offset >= page.n_rows:
        yield Message("Showing none, as `offset` skips all {n:,}.", n=page.n_rows)
        return
    if format != "table":
        template = "Showing {shown:,} of {n:,}."
    elif is_paged:
        template = "Showing {shown:,} of {n:,}: `limit=N` shows more, and `format=csv` all."
    else:
        template = "Showing {shown:,} of {n:,}: `format=csv` shows all."
    yield Message(template, shown=len(page), n=page.n_rows)
