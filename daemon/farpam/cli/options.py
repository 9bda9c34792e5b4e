"""Click options, made from the classes that declare them."""

import functools
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from farpam.cli.messages import flag_of, note
from farpam.service.config import load_config
from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, Spec

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]

#: The options of a class that were given, as loose values for its `parse`.
Given = dict[str, Any]


class DeclaredOption(click.Option):
    """The face of one declared option. It only collects text: the declaring class checks it."""

    def __init__(self, name: str, spec: Spec, section: str) -> None:
        super().__init__(
            [flag_of(name), _key(name)],
            metavar=spec.metavar,
            help=spec.help + " Repeatable." * (spec.repeats and "Repeat" not in spec.help),
            is_flag=spec.metavar is None or None,  # False would make the value optional, and refuse -200
            multiple=spec.metavar is not None,
            callback=None if spec.repeats or spec.metavar is None else _last,
        )
        self.section = section


def _last(_: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
    """As is usual, the last one wins. But many options repeat, so the user may have meant them all."""
    if len(set(values)) > 1:
        note(f"Warning: {parameter.opts[0]} takes one value, so only {values[-1]!r} is used.")
    return values[-1] if values else None


class Command(click.Command):
    """A command whose help lists its options by section."""

    def invoke(self, ctx: click.Context) -> Any:
        _warn_of_overruled_state(ctx)
        return super().invoke(ctx)

    def sections(self, ctx: click.Context) -> dict[str, list[click.Option]]:
        sections: dict[str, list[click.Option]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and not parameter.hidden:
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(parameter)
        return sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, members in self.sections(ctx).items():
            with formatter.section(title):
                formatter.write_dl([row for each in members if (row := each.get_help_record(ctx))])


def _warn_of_overruled_state(ctx: click.Context) -> None:
    """$FARPAM_STATE wins over the `state` of --config, and nothing on the command line shows that."""
    if ctx.get_parameter_source("state") is not ParameterSource.ENVIRONMENT or ctx.params.get("files"):
        return
    path = ctx.params.get("config")
    if path is None or not path.is_file():  # a pipe can be read only once
        return
    used = ctx.params["state"]
    with suppress(OptionError, OSError):  # for the command to report, if it needs the file
        named = load_config(path).state
        if named is not None and named.resolve() != used.resolve():
            note(f"Warning: the state folder in {str(path)!r} is not used: $FARPAM_STATE is {str(used)!r}.")


def subcommand(function: Function) -> Command:
    """Makes the command of a module in `commands`. Its docstring is its help."""
    return click.command(cls=Command)(function)


def options(
    declared: type[Options],
    into: str,
    section: str,
    *,
    only: Collection[str] = (),
    without: Collection[str] = (),
) -> Decorator:
    """Adds the options of a class under a heading. The argument `into` receives those that were given.

    An option that two classes share appears once and goes to both. Several uses may fill one `into`.
    """
    specs = {
        name: spec
        for name, spec in declared.specs().items()
        if name not in without and (not only or name in only)
    }

    def decorate(function: Function) -> Function:
        parameters = list(getattr(function, "__click_params__", []))
        present = {parameter.name for parameter in parameters}
        added = [
            DeclaredOption(name, spec, section) for name, spec in specs.items() if _key(name) not in present
        ]

        @functools.wraps(function)
        def with_given(**values: Any) -> Any:
            given = {name: value for name in specs if (value := values[_key(name)]) not in (None, False, ())}
            for parameter in added:
                del values[str(parameter.name)]
            return function(**values | {into: values.get(into, {}) | given})

        with_given.__dict__["__click_params__"] = parameters + added[::-1]
        return with_given

    return decorate


def _key(name: str) -> str:
    """Keeps a declared option apart from the function's own arguments, whatever they are called."""
    return f"declared_{name}"


def format_option(*more: str) -> Decorator:
    """`--format`, with table, json, jsonl, csv and any more."""
    return click.option(
        "--format",
        type=click.Choice(["table", "json", "jsonl", "csv", *more]),
        default="table",
        help="A table, the default, is for reading. The others are for programs, and give every row.",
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
