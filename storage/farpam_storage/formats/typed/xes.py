"""XES, the XML format of process mining. Each event is a row, with its trace's attributes as `case:KEY`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any
from xml.parsers import expat

from farpam_core.messages import Message
from farpam_storage.formats.batch import FileError
from farpam_storage.formats.names import record_prefix
from farpam_storage.formats.objects import LocatedValue, object_parts
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.raw.decoding import utf8_blocks
from farpam_storage.formats.rows.context import ReadContext

_CASE = "case:concept:name"
_ACTIVITY = "concept:name"
_TIME = "time:timestamp"
#: An error shows so many characters of a tag.
_SHOWN_TAG = 40


def with_standard_columns(context: ReadContext) -> ReadContext:
    """The context, with the standard's keys for the entity, event and time that the options leave open."""
    options = context.options
    if not options.entity:
        options = replace(options, entity=(_CASE,))
    if not (options.event or options.signal or context.changes):
        options = replace(options, event=(_ACTIVITY,))
    if not (options.time or options.start):
        options = replace(options, time=(_TIME,))
    return replace(context, options=options)


def xes_parts(blocks: Iterable[bytes], context: ReadContext) -> Iterator[InputPart]:
    """A trace without a name is called FILE:NUMBER. `encoding` overrides the one that the XML declares."""
    encoding = context.options.encoding
    if encoding:
        blocks = utf8_blocks(blocks, encoding)
        encoding = "utf-8"
    parser = _XesParser(record_prefix(context.path), encoding)
    return object_parts(parser.events(blocks))


class _XesParser:
    """Takes the attributes of traces and events. Those nested in others, and the log's own, are left out."""

    def __init__(self, prefix: str, encoding: str | None) -> None:
        self._prefix = prefix
        self._expat = expat.ParserCreate(encoding)
        self._expat.StartElementHandler = self._start_element
        self._expat.EndElementHandler = self._end_element
        self._expat.EntityDeclHandler = _refuse_entity
        self._open_tags: list[str] = []  #: the elements that have started and not ended, from the root
        self._n_traces = 0
        self._trace_attributes: dict[str, str] = {}
        self._event_attributes: dict[str, str] = {}
        self._trace_events: list[LocatedValue] = []
        self._finished_events: list[LocatedValue] = []

    def events(self, blocks: Iterable[bytes]) -> Iterator[LocatedValue]:
        """Each event as a dict. It comes once its trace has ended, whose attributes may follow it."""
        for block in blocks:
            yield from self._feed(block, is_last=False)
        yield from self._feed(b"", is_last=True)

    def _feed(self, block: bytes, *, is_last: bool) -> list[LocatedValue]:
        """The events of the traces that end in this block."""
        try:
            self._expat.Parse(block, is_last)
        except FileError:  # which is a ValueError too
            raise
        except expat.ExpatError as error:
            if error.code == expat.errors.codes[expat.errors.XML_ERROR_NO_MEMORY]:
                raise MemoryError from None
            raise FileError(
                "the XES is damaged, cut short or in another `encoding` ({detail})",
                detail=Message.verbatim(error),  # a kind of fault, a line and a column
            ) from None
        except (LookupError, ValueError):
            raise FileError(
                "the XML parser lacks the encoding that the file declares", "give `encoding`"
            ) from None
        finished = self._finished_events
        self._finished_events = []
        return finished

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]  # without the prefix of a namespace
        if not self._open_tags:
            _check_root(tag)
        elif tag == "event":
            self._event_attributes = {}
            self._trace_events.append(LocatedValue(self._expat.CurrentLineNumber, self._event_attributes))
        elif tag == "trace":
            self._finish_events()  # any so far are outside all traces, and so have no entity
            self._n_traces += 1
            self._trace_attributes = {_CASE: f"{self._prefix}{self._n_traces}"}
        elif "key" in attributes and "value" in attributes:
            parent = self._open_tags[-1]
            if parent == "event":
                self._event_attributes[attributes["key"]] = attributes["value"]
            elif parent == "trace":
                self._trace_attributes[f"case:{attributes['key']}"] = attributes["value"]
        self._open_tags.append(tag)

    def _end_element(self, tag: str) -> None:
        if self._open_tags.pop() in ("trace", "log"):
            self._finish_events()

    def _finish_events(self) -> None:
        """Gives each event its trace's attributes, and its position in the trace if it has no time."""
        for position, event in enumerate(self._trace_events, 1):
            event.value.update(self._trace_attributes)
            if _TIME not in event.value:
                event.value.setdefault("position", position)
        self._finished_events += self._trace_events
        self._trace_events = []
        self._trace_attributes = {}


def _check_root(tag: str) -> None:
    if tag != "log":
        raise FileError(
            "the XML is not XES: its root is {tag!r}, and not {root}",
            tag=tag[:_SHOWN_TAG],
            root=Message.verbatim("`log`"),
        )


def _refuse_entity(*declaration: Any) -> None:
    raise FileError("the XML declares an entity, which could expand without end", "take out its DOCTYPE")
