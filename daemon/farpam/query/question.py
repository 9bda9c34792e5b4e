"""How a question is declared. Its Python call, command, route and reference pages are all made from that."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from farpam.query.request import Inputs, PageOptions, Request
from farpam.table.table import Table
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options, Spec, specs_of, typed_values
from farpam_core.options.mining import RecordOptions

#: How many rows a table for reading shows when no limit is given.
TABLE_ROWS = 25
FORMATS = ("table", "json", "jsonl", "csv")

#: What a question is asked of: events, from files or the store; the daemon's snapshots; or its other records.
Subject = Literal["events", "snapshots", "store"]
Groups = tuple[type[Options], ...]


@dataclass(frozen=True, kw_only=True)
class Question:
    """Each file of `farpam.questions` has one, as `QUESTION`. Only the first three fields have no default."""

    #: Gives the answer. Its name is the question's, and its docstring the help. It imports what is heavy.
    run: Callable[[Request], Table]
    #: The groups that declare them. Of two options with one name, the later stands. None may have the name of
    #: an option of reading, such as `entity`, `start` or `value`, unless the question takes no files.
    options: Groups
    examples: tuple[str, ...]  #: commands, for `--help`

    of: Subject = "events"
    inherits: Groups = (RecordOptions,)  #: the options that are the job's unless they are given
    without: tuple[str, ...] = ()  #: options of the groups that it does not take
    argument: str | None = None  #: a required option that a command and a call take first, by position
    #: For a question of snapshots that can be asked of files too: the options that only files need.
    #: Its data is then a list, with an item for each file or for each of the `call_arguments`.
    file_options: Groups = ()
    is_paged: bool = True  #: whether `limit` and `offset` choose its rows
    table_rows: int | None = TABLE_ROWS  #: in a table for reading, unless a limit is given; None for all
    formats: tuple[str, ...] = FORMATS

    # For the command.

    command_options: Groups = ()  #: those that it alone takes, such as files to write
    optional_argument: str | None = None  #: an option that may stand before the files
    prints_array: bool = False  #: its JSON is the rows alone

    # For Python.

    call_name: str | None = None  #: if it is not the question's
    call_arguments: tuple[str, ...] | None = None  #: those by position, if not the usual
    call_help: str = ""  #: follows the help, in the docstring alone
    returns: str = "farpam.table.table.Table"  #: the type, for `help` and the stub
    to_python: Callable[[Any], Any] | None = None  #: makes what the call returns, if that is not the table

    # For HTTP.

    uses_readings: bool = False  #: a new reading may change its answer, even one that gives no event
    uses_clock: bool = False  #: so may the passing of time
    to_html: Callable[[Any], str] | None = None  #: makes the answer a page, for `format=html`
    parameter_names: Mapping[str, str] = field(default_factory=dict)  #: by option, where they differ
    #: For a question of snapshots: about how many passes over one it makes, given the options. The daemon
    #: hands a costly question to a worker. Without this, it does not cache the answer.
    n_passes: Callable[[Mapping[str, Any]], int] | None = None

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def help(self) -> Message:
        return Message(inspect.getdoc(self.run) or "")

    @property
    def takes_files(self) -> bool:
        return self.of == "events" or bool(self.file_options)

    @cached_property
    def specs(self) -> dict[str, Spec]:
        """The options that every interface takes, beside those that say where the data is."""
        groups = (*self.options, PageOptions) if self.is_paged else self.options
        return {name: spec for name, spec in specs_of(*groups).items() if name not in self.without}

    @property
    def local_specs(self) -> dict[str, Spec]:
        """`specs` and those that name files, which a command and a call take but HTTP does not."""
        return self.specs | specs_of(*self.file_options)

    def typed(self, values: Mapping[str, Any], specs: Mapping[str, Spec]) -> dict[str, Any]:
        """Checks and converts loose values. `specs` are the options that the interface takes."""
        typed = typed_values(values, specs)
        if self.argument is not None and self.argument not in typed:
            help = Message.verbatim(self.specs[self.argument].help)
            raise OptionError("give `{name}`. {help}", name=self.argument, help=help)
        return typed

    def request(self, inputs: Inputs, values: Mapping[str, Any], **more: Any) -> Request:
        """`values` are typed. `more` has further fields of the request."""
        paging = PageOptions.among(values) if self.is_paged else {}
        given = {name: value for name, value in values.items() if name not in paging}
        return Request(inputs, given, self.inherits, PageOptions(**paging), **more)
