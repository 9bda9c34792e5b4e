"""What a command says on standard error, with options named the way they are typed."""

import click

from farpam.table.text import flag_of, visible
from farpam_core.messages import Mention, Message


def as_typed(message: str, command: click.Command) -> str:
    """A `Message` with `min_support` as `--min-support`, and so on for every option of the command.

    Other text is left as it is.
    """
    flags = {flag for parameter in command.params for flag in parameter.opts}

    def spell(mention: Mention) -> str:
        flag = flag_of(mention.name)
        if flag not in flags:
            return mention.text
        return flag if mention.value is None else f"{flag} {mention.value}"

    return message.with_options(spell) if isinstance(message, Message) else message


def as_typed_here(message: str) -> str:
    """As `as_typed`, for the command that is running."""
    context = click.get_current_context(silent=True)
    return as_typed(message, context.command) if context else message


def note(*lines: str) -> None:
    """Says something to the person, beside the data on standard output, and names options as typed."""
    for line in lines:
        note_verbatim(as_typed_here(line))


def note_verbatim(line: str) -> None:
    """Says exactly one line: a line break in it can only come from a name, and is spelled out."""
    click.echo(visible(line), err=True)


def note_warning(sentence: str) -> None:
    note_verbatim(f"Warning: {as_typed_here(sentence)}")
