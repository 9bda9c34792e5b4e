"""The command line.

Each module in `commands` is the subcommand of that name, and holds it as `command`. Only the one that is
asked for is imported, and it imports what is heavy inside its function, so that every command starts quickly.
"""

import os
import pkgutil
import sys
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click

from farpam.cli import commands, streams
from farpam.cli.messages import as_typed, note_verbatim
from farpam.table.text import shell_word, visible
from farpam_core.errors import FarpamError, OptionError


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "help":
            args = [*args[1:2], "--help"]
        if args[0] not in (names := self.list_commands(ctx)) and not ctx.resilient_parsing:
            if os.path.isfile(args[0]):  # noqa: PTH113 (a Path raises if the name is too long)
                ctx.fail(f"A command comes before the file, as in: farpam mine {shell_word(args[0])}")
            if near := get_close_matches(args[0], names):  # click suggests only commands that are loaded
                ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Runs the subcommand, and turns what a user can cause into a message and an exit status."""
        try:
            outcome = super().invoke(ctx)
            sys.stdout.flush()
        except click.UsageError as error:
            raise click.UsageError(visible(self._describe_usage(ctx, error)), error.ctx) from None
        except (FarpamError, OSError, MemoryError) as error:
            if isinstance(error, BrokenPipeError) and streams.has_reader_left():
                return None  # it has all that it wants
            command = self.get_command(ctx, ctx.invoked_subcommand or "") or self
            note_verbatim(f"Error: {_describe(error, command)}")
            ctx.exit(2 if isinstance(error, OptionError) else 1)
        return outcome

    def _describe_usage(self, ctx: click.Context, error: click.UsageError) -> str:
        if isinstance(error, click.NoSuchOption) and (owners := self._commands_with(ctx, error.option_name)):
            return f"This command has no {error.option_name}. These do: {', '.join(owners)}."
        return error.format_message()

    def _commands_with(self, ctx: click.Context, flag: str) -> list[str]:
        return [
            name
            for name in self.list_commands(ctx)
            if (command := self.get_command(ctx, name)) and any(flag in each.opts for each in command.params)
        ]


def _describe(error: Exception, command: click.Command) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return as_typed(error.message if isinstance(error, FarpamError) else str(error), command)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="farpam", message="farpam %(version)s")
def cli() -> None:
    """Finds the sequences of events that keep happening, with exact counts.

    \b
    farpam demo                        see it work on a simulated plant
    farpam mine alarms.csv             mine a file once
    farpam run --inbox in --state st   keep mining what arrives in a folder
    """


def main() -> None:
    # Starting a pool for linear algebra, which farpam hardly uses, is a good part of importing NumPy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    streams.prepare_streams()
    try:
        cli(prog_name="farpam")
    except OSError as error:  # --help or --version could not be written, or else a message
        with suppress(OSError):
            note_verbatim(f"Error: {error.strerror}")
        sys.exit(1)
    finally:
        streams.drop_unwritable_output()
