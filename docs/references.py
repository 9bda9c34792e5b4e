"""Writes cli.md, options.md and the package's stub from the code. `make docs` runs it."""

import inspect
import re
from functools import cache
from pathlib import Path

import click

from farpam.cli import cli
from farpam.cli.options import DeclaredOption
from farpam.service.alerts.parsing import alert_specs
from farpam.service.sources import table_groups
from farpam_core.options.declare import specs_of
from stub import stub

NOTICE = "<!-- Written by `make docs` from the code: change the code, not this page. -->"

CLI_PREFACE = """\
`farpam COMMAND --help` prints the same. The options that commands share are in [options.md](options.md).

Data goes to standard output, and everything else to standard error. The exit status is 0 for success, 1 for a
failure and 2 for wrong usage. [output.md](output.md) describes the formats."""

OPTIONS_PREFACE = """\
An option has one name everywhere: `min_support` in Python, TOML and HTTP is `--min-support` in a command.

- A DURATION is `90s`, `15m`, `2h`, `3d`, `1w`, `1h30m` or `2 hours` if the times are dates, and a plain
  number if they are plain numbers.
- A GLOB may hold `*`, `?` and `[abc]`. A name always matches itself, whatever it holds.
- An option marked *repeatable* is given several times on the command line, and as a list elsewhere.
  Pairs such as `NAME=GLOB` may also be a dict or a TOML table.
- An option with no value is a flag: `true` or `false` in TOML, Python and HTTP."""

#: The options page has the sections of these commands. Any other option is listed with its command.
FULLEST = ("mine", "run")


@cache
def commands():
    context = click.Context(cli)
    return {name: cli.get_command(context, name) for name in cli.list_commands(context)}


@cache
def shared_options():
    """By heading, and then by `key`."""
    sections = {}
    for name in FULLEST:
        for option in commands()[name].params:
            is_new = all(key(option) not in options for options in sections.values())
            if isinstance(option, DeclaredOption) and option.heading != "Options" and is_new:
                sections.setdefault(option.heading, {})[key(option)] = option
    return sections


def key(option):
    """Its flag and its help, since some commands give a flag a meaning of their own."""
    return option.opts[0], getattr(option, "help", None)


def options_page():
    parts = ["# Options", NOTICE, OPTIONS_PREFACE]
    for title, options in shared_options().items():
        rows = [[code(python_name(each)), code(each.metavar), prose(each.help)] for each in options.values()]
        parts += [f"## {title}", table(["option", "value", "meaning"], rows)]
    parts += ["## A source", "Only in a `[sources.NAME]` table.", spec_table(specs_of(*table_groups()))]
    parts += ["## An alert", "Only in an `[alerts.NAME]` table.", spec_table(alert_specs())]
    return "\n\n".join(parts) + "\n"


def spec_table(specs):
    rows = [[code(name), code(spec.metavar), prose(spec.help)] for name, spec in specs.items()]
    return table(["option", "value", "meaning"], rows)


def cli_page():
    index = [[f"[{name}](#{name})", prose(each.get_short_help_str(200))] for name, each in commands().items()]
    parts = ["# Commands", NOTICE, CLI_PREFACE, table(["command", "what it does"], index)]
    for name, command in commands().items():
        parts += [f"## {name}", *describe(name, command)]
    return "\n\n".join(parts) + "\n"


def describe(name, command):
    context = click.Context(command)
    yield code(" ".join(["farpam", name, *command.collect_usage_pieces(context)]), in_table=False)
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        if paragraph.startswith("\b"):  # Click's mark for lines that are not to be wrapped: the examples
            yield f"```sh skip{paragraph[1:]}\n```"
        else:
            yield prose(paragraph, in_table=False)
    shared = {each for options in shared_options().values() for each in options}
    own = [each for each in command.params if isinstance(each, click.Option) and key(each) not in shared]
    rows = [[code(each.get_help_record(context)[0]), prose(each.help)] for each in own if not each.hidden]
    if rows:
        yield table(["option", "meaning"], rows)
    if links := list(links_to_shared(command)):
        yield f"Also takes the options of {'; '.join(links)}."


def links_to_shared(command):
    """For each section that the command draws on: what it takes or what it lacks, whichever is shorter."""
    taken = set(map(key, command.params))
    all_flags = {each.opts[0] for each in command.params}
    for title, options in shared_options().items():
        flags = [code(flag) for flag, help in options if (flag, help) in taken]
        lacking = [code(flag) for flag, _ in options if flag not in all_flags]
        link = f"[{title}](options.md#{title.lower().replace(' ', '-')})"
        if not flags or flags == ["`--timezone`"]:  # that one comes with the options of reading
            continue
        if not lacking:
            yield link
        elif len(flags) <= len(lacking):
            yield f"{link} (only {', '.join(flags)})"
        else:
            yield f"{link} (not {', '.join(lacking)})"


def python_name(option):
    return option.opts[0].removeprefix("--").replace("-", "_")


def code(text, in_table=True):
    if not text:
        return ""
    if in_table:
        text = text.replace("|", "\\|")
    return f"`{text}`"


def prose(text, in_table=True):
    """The text, with what Markdown would take for marks escaped."""
    return re.sub(r"[*<$|]" if in_table else r"[*<$]", r"\\\g<0>", text or "")


def table(header, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


PAGES = {"cli.md": cli_page, "options.md": options_page, "../daemon/farpam/__init__.pyi": stub}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (Path(__file__).parent / file).write_text(page())
