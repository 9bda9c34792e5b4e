"""What a command says on standard error, with options named the way they are typed."""

import re

import click

from farpam.table.text import flag_of, visible
from farpam_core.messages import Mention, Message

# Messages from the layers below name options as Python and TOML do. Many names are ordinary words too, so a
# name counts as an option only where the sentence shows that it is one. Quoted text is the user's own.
_MENTION = re.compile(
    r"""
      (?<!\w)(?:'[^'\n]*'|"[^"\n]*")(?!\w)
    | `(?P<marked>[a-z_]+)`
    | (?<![\w./\\-])(?:
          (?P<assigned>[a-z_]+)=(?=\S)
        | (?P<compound>[a-z]+(?:_[a-z]+)+)(?![\w/\\-]|\.\w)
        | ^(?P<subject>[a-z]+)(?=:\ |\ (?:needs|must|says|has\ no)\ )
        | (?:(?<=[Gg]ive\ )|(?<=needs\ ))(?P<wanted>[a-z]+)(?=$|[,.;:)]|\ (?:or|and|for|to|too)\b)
        | (?<=\ or\ )(?P<rival>[a-z]+)(?=,\ not\ both)
    )
    """,
    re.VERBOSE,
)


def as_typed(message: str, command: click.Command) -> str:
    """A `Message` with `min_support` as `--min-support`, and so on for every option of the command."""
    flags = {flag for parameter in command.params for flag in parameter.opts}

    def spell(mention: Mention) -> str:
        flag = flag_of(mention.name)
        if flag not in flags:
            return mention.text
        return flag if mention.value is None else f"{flag} {mention.value}"

    def typed(mention: re.Match[str]) -> str:  # LEGACY
        kind = mention.lastgroup
        if kind is None or (flag := flag_of(mention[kind])) not in flags:
            return mention[0]
        return flag + " " * (kind == "assigned")

    text = message.with_options(spell) if isinstance(message, Message) else message
    return text if re.match(r"[^:'\"]+\.toml:", text) else _MENTION.sub(typed, text)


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
