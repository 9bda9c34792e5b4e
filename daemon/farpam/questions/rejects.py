"""`rejects`: the rows that the daemon could not import."""

from farpam.query.question import Question
from farpam.query.request import NewestOptions, Request
from farpam.table.plain import Row
from farpam.table.table import RowTable, Table
from farpam.table.text import shortened
from farpam_core.messages import Message, counted
from farpam_core.options.declare import flag


class RejectOptions(NewestOptions):
    past: bool = flag("List instead those of files that were removed or revised since.")


def rejects(request: Request) -> Table:
    """List the rows that the daemon could not import, and why.

    In JSON over HTTP, "matching" counts those that can be listed, and "rejected" also those whose text was
    not kept. "past" counts those of files that were removed or revised since.
    """
    from farpam_storage.store import rejects as stored

    options = request.options(RejectOptions)
    reader = request.inputs.reader()

    def fetch(rows: slice) -> list[Row]:
        limit = rows.stop - rows.start
        listed = stored.listed(reader, limit, newest=options.newest, offset=rows.start, is_past=options.past)
        return [reject.row() for reject in listed]

    n_listed = stored.n_listed(reader, is_past=options.past)
    n_current = reader.n_rejects()
    n_past = reader.n_rejects(is_past=True)
    n_rejected = n_past if options.past else n_current
    notes = []
    if n_listed < n_rejected:
        n_unlisted = n_rejected - n_listed
        notes.append(f"Of {counted(n_rejected, 'rejected row')}, {n_unlisted:,} are counted but not kept.")
    if not n_rejected:
        notes.append("There are no past rejects." if options.past else "No rows were rejected.")
    if n_past and not options.past:
        rows = counted(n_past, "bad row")
        notes.append(Message("Files that were removed or revised since had {rows}: see `past`.", rows=rows))
    table = RowTable(
        "rejects",
        n_listed,
        fetch,
        for_csv=["file", "line", "text", "reason", "time"],
        for_reading=["time", "file", "line", "reason", "text"],
        shown={"line": "d", "text": shortened},
        about={"rejected": n_current, "past": n_past},
        notes=notes,
    )
    table.tips += [f"The file {each.file!r} is {each.kind}: {each.reason}" for each in reader.notices()]
    return table


QUESTION = Question(
    run=rejects,
    of="store",
    options=(RejectOptions,),
    examples=("farpam rejects --state st --format csv > rejects.csv",),
    prints_array=True,
    call_name="list_rejects",
    returns="list[dict[str, Any]]",
    to_python=list,
)
