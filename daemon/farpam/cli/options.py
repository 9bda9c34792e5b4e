"""Options for Click, made from the groups that declare them."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from farpam.cli.messages import note_warning
from farpam.query.question import FORMATS
from farpam.table.text import flag_of
from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, Spec

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]

#: The options that were given, as loose values.
Given = dict[str, Any]


class DeclaredOption(click.Option):
    """One declared option. It only collects text, which its group then checks."""

    def __init__(self, name: str, spec: Spec, heading: str | None = None) -> None:
        is_flag = spec.metavar is None
        help = spec.help
        if spec.repeats and "Repeat" not in help:
            help += " Repeatable."
        super().__init__(
            [flag_of(name), _key(name)],
            metavar=spec.metavar,
            help=help,
            is_flag=is_flag or None,  # False would make the value optional, and refuse -200
            multiple=not is_flag,
            callback=None if spec.repeats or is_flag else _last,
        )
        self.heading = heading or spec.heading


def _key(name: str) -> str:
    """Keeps a declared option apart from a command's own arguments, whatever they are called."""
    return f"declared_{name}"


def _last(_: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
    """As is usual, the last one wins. But many options repeat, so the user may have meant them all."""
    if len(set(values)) > 1:
        note_warning(f"{parameter.opts[0]} takes one value, so only {values[-1]!r} is used.")
    return values[-1] if values else None


def given_values(names: Collection[str], values: Mapping[str, Any]) -> Given:
    """Those of these declared options that were given. `values` is what Click has collected."""
    collected = {name: values.get(_key(name)) for name in names}
    return {name: value for name, value in collected.items() if value not in (None, False, ())}


class Command(click.Command):
    """A command whose help lists its options under their headings."""

    def invoke(self, ctx: click.Context) -> Any:
        _warn_of_overruled_state(ctx)
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {Options.heading: []}
        for parameter in self.get_params(ctx):
            record = parameter.get_help_record(ctx)
            if isinstance(parameter, click.Option) and record is not None:
                sections.setdefault(getattr(parameter, "heading", Options.heading), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def _warn_of_overruled_state(ctx: click.Context) -> None:
    """$FARPAM_STATE wins over the `state` of --config, and nothing on the command line shows that."""
    if ctx.get_parameter_source("state") is not ParameterSource.ENVIRONMENT or ctx.params.get("files"):
        return
    path = ctx.params.get("config")
    if path is None or not path.is_file():  # a pipe can be read only once
        return
    from farpam.service.config import load_config

    used = ctx.params["state"]
    with suppress(OptionError, OSError):  # for the command to report, if it needs the file
        named = load_config(path).state
        if named is not None and named.resolve() != used.resolve():
            note_warning(f"the state folder in {str(path)!r} is not used: $FARPAM_STATE is {str(used)!r}.")


def subcommand(function: Function) -> Command:
    """Makes the command of a module in `commands`. Its docstring is its help."""
    return click.command(cls=Command)(function)


def options(
    declared: type[Options],
    into: str,
    heading: str | None = None,
    *,
    only: Collection[str] = (),
    without: Collection[str] = (),
) -> Decorator:
    """Adds the options of a group, by default under its own headings. The argument `into` gets those given.

    An option that two groups share appears once and goes to both. Several uses may fill one `into`.
    """
    names = [name for name in (only or declared.specs()) if name not in without]

    def decorate(function: Function) -> Function:
        parameters = list(getattr(function, "__click_params__", []))
        present = {parameter.name for parameter in parameters}
        new_names = [name for name in names if _key(name) not in present]

        @functools.wraps(function)
        def with_given(**values: Any) -> Any:
            values[into] = values.get(into, {}) | given_values(names, values)
            for name in new_names:
                del values[_key(name)]
            return function(**values)

        added = [DeclaredOption(name, declared.specs()[name], heading) for name in new_names]
        with_given.__dict__["__click_params__"] = parameters + added[::-1]  # Click reverses them
        return with_given

    return decorate


def format_option(formats: Sequence[str] = FORMATS) -> Decorator:
    return click.option(
        "--format",
        type=click.Choice(formats),
        default="table",
        help="A table, the default, is for reading. The others are for programs, and give every row.",
    )


files_argument: Decorator = click.argument(
    "files", nargs=-1, metavar="[FILE]...", type=click.Path(allow_dash=True)
)
state_option: Decorator = click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    envvar="FARPAM_STATE",
    help="The daemon's state folder. Default: $FARPAM_STATE.",
)
config_option: Decorator = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A TOML file of options. Those on the command line win.",
)
job_option: Decorator = click.option("--job", metavar="NAME", help="Which job, where there are several.")
