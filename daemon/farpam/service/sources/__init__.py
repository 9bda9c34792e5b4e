"""The ways in which rows reach the store, one to a module. Imports nothing heavy.

    inbox            files in a folder
    mqtt             the messages of a broker
    posts            the bodies of HTTP requests, and any other rows that arrive as bytes
    _folder_watcher  for the inbox: notice of changes
    _trial_import    for the inbox: what `farpam check` says of its files
    _mqtt_*          for MQTT: its `options` and `credentials`; the `subscriber`, a thread that has one
                     `connection` after another; the `intake` of messages; its `topics`; and the `backlog`

To add a way in, add a module with a subclass of `SourceKind`. Nothing else needs to change: every module
whose name has no leading underscore is imported whenever a configuration is loaded. For that reason, such a
module imports anything heavy inside its functions.
"""

import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import ClassVar

from farpam.service.options import Config
from farpam.service.parts import DaemonPart
from farpam_core.messages import Message
from farpam_core.options.declare import Options


class SourceKind(DaemonPart):
    """One way in. The daemon makes one of each kind, which serves all the sources of that kind.

    It finds its options with `config.source_tables` and `config.top_level`, and hands rows to `daemon.post`.
    A thread of its own parses them with `posts.parse_post`. Each post is a transaction, so it should gather
    what has arrived, and tell a sender that rows are stored only once the post's future has its result.
    `farpam run --once` uses no kind but the inbox.
    """

    #: Its options in a `[sources.NAME]` table. A table that gives any of them is a source of this kind.
    #: A relative path is taken to start at the configuration file's folder.
    table_options: ClassVar[type[Options]] = Options
    #: Its options at the top level of the configuration, which `farpam run` takes too.
    top_level_options: ClassVar[type[Options]] = Options
    #: What its rows arrive over, such as "MQTT", if that is neither the inbox nor HTTP.
    protocol: ClassVar[str | None] = None

    @staticmethod
    def warnings(config: Config) -> Iterable[Message]:
        """A sentence for each of its options that does nothing where it stands."""
        return ()

    @staticmethod
    def try_out(config: Config) -> Iterable[Message]:
        """Lines for `farpam check`, on what its sources would give. It writes nothing."""
        return ()

    def sources_behind(self) -> set[str]:
        """Those of its sources whose rows may be waiting elsewhere, as at a broker. Any thread may ask."""
        return set()


@cache
def source_kinds() -> tuple[type[SourceKind], ...]:
    """The kinds that the modules of this package define, in the order of the modules' names."""
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            import_module(f"{__name__}.{module.name}")
    return tuple(sorted(SourceKind.__subclasses__(), key=lambda kind: kind.__module__))


def table_groups() -> list[type[Options]]:
    """The options that the kinds declare for a `[sources.NAME]` table."""
    return [kind.table_options for kind in source_kinds()]


def top_level_groups() -> list[type[Options]]:
    """The options that the kinds declare for the top level."""
    return [kind.top_level_options for kind in source_kinds()]


def other_protocols(config: Config) -> list[str]:
    """What the configuration's sources receive rows over, beside the inbox and HTTP."""
    in_use = [kind for kind in source_kinds() if config.source_tables(kind.table_options)]
    return [kind.protocol for kind in in_use if kind.protocol]


def without_inbox(config: Config) -> Message:
    """Says how events arrive if there is no inbox."""
    protocols = Message.verbatim(" and ".join(["HTTP", *other_protocols(config)]))
    return Message("no inbox: events arrive over {protocols} only", protocols=protocols)
