"""How many rows a command shows, and how it says that there are more."""

from farpam.cli.messages import note, note_verbatim
from farpam.table.tables import TABLE_ROWS


def limit_for(format: str, limit: int | None, table_rows: int = TABLE_ROWS) -> int | None:
    """Unless a limit is given, a table has its first rows and the other formats have all."""
    return table_rows if limit is None and format == "table" else limit


def part_shown(n_shown: int, n_rows: int, format: str, offset: int = 0) -> str:
    """A sentence, or nothing if all rows are shown."""
    if n_shown == n_rows:
        return ""
    if offset >= n_rows:
        return f"Showing none, as `offset` skips all {n_rows:,}."
    how = ": --limit N shows more, and --format csv all." if format == "table" else "."
    return f"Showing {n_shown:,} of {n_rows:,}{how}"


def note_under(n_shown: int, format: str, summary: str, *advice: str) -> None:
    """Says the summary, set off from a table, and then each piece of advice that is not empty."""
    if format == "table" and n_shown > 0:
        note("")
    note_verbatim(summary)  # it names no option, and a label in it may look like one
    note(*filter(None, advice))
