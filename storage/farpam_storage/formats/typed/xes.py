"""XES, the XML format of process mining. Each event is a row, with its trace's attributes as `case:KEY`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any
from xml.parsers import expat

from farpam_storage.formats.batch import FileError
from farpam_storage.formats.lines import Part
from farpam_storage.formats.names import record_prefix
from farpam_storage.formats.objects import Item, object_parts
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.streams import as_utf8

_CASE = "case:concept:name"
_ACTIVITY = "concept:name"
_TIME = "time:timestamp"


def with_standard_columns(job: Job) -> Job:
    """The standard's keys say what an event is, whatever other attributes have usual names."""
    options = job.options
    if not options.entity:
        options = replace(options, entity=(_CASE,))
    if not (options.event or options.signal or job.changes):
        options = replace(options, event=(_ACTIVITY,))
    if not (options.time or options.start):
        options = replace(options, time=(_TIME,))
    return replace(job, options=options)


def xes_parts(blocks: Iterable[bytes], job: Job) -> Iterator[Part]:
    """A trace without a name is called FILE:NUMBER. `encoding` overrides the one that the XML declares."""
    encoding = job.options.encoding
    if encoding:
        blocks = as_utf8(blocks, encoding)
        encoding = "utf-8"
    return object_parts(_items(blocks, _Log(record_prefix(job.path), encoding)))


def _items(blocks: Iterable[bytes], log: "_Log") -> Iterator[Item]:
    for block in blocks:
        yield from log.feed(block, is_last=False)
    yield from log.feed(b"", is_last=True)


class _Log:
    """Takes the attributes of traces and events. Those nested in others, and the log's own, are left out."""

    def __init__(self, prefix: str, encoding: str | None) -> None:
        self._prefix = prefix
        self._parser = expat.ParserCreate(encoding)
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.EntityDeclHandler = _refuse_entity
        self._open: list[str] = []  #: the elements that have started and not ended, from the root
        self._n_traces = 0
        self._case: dict[str, str] = {}
        self._event: dict[str, str] = {}
        self._events: list[Item] = []  #: those of the open trace
        self._finished: list[Item] = []

    def feed(self, block: bytes, is_last: bool) -> list[Item]:
        """The events of the traces that end in this block."""
        try:
            self._parser.Parse(block, is_last)
        except FileError:
            raise
        except expat.ExpatError as error:
            if error.code == expat.errors.codes[expat.errors.XML_ERROR_NO_MEMORY]:
                raise MemoryError from None
            raise FileError(f"the XES is damaged, cut short or in another `encoding` ({error})") from None
        except (LookupError, ValueError):
            raise FileError(
                "the XML parser lacks the encoding that the file declares: give `encoding`"
            ) from None
        finished = self._finished
        self._finished = []
        return finished

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if not self._open:
            if tag != "log":
                raise FileError(f"the XML is not XES: its root is {tag[:40]!r}, and not `log`")
        elif tag == "event":
            self._event = {}
            self._events.append((self._parser.CurrentLineNumber, self._event, None))
        elif tag == "trace":
            self._finish_events()  # any so far are outside all traces, and so have no entity
            self._n_traces += 1
            self._case = {_CASE: f"{self._prefix}{self._n_traces}"}
        elif "key" in attributes and "value" in attributes:
            if self._open[-1] == "event":
                self._event[attributes["key"]] = attributes["value"]
            elif self._open[-1] == "trace":
                self._case[f"case:{attributes['key']}"] = attributes["value"]
        self._open.append(tag)

    def _end(self, tag: str) -> None:
        if self._open.pop() in ("trace", "log"):
            self._finish_events()

    def _finish_events(self) -> None:
        for position, (_, event, _) in enumerate(self._events, 1):
            event.update(self._case)
            if _TIME not in event:
                event.setdefault("position", position)
        self._finished += self._events
        self._events = []
        self._case = {}


def _refuse_entity(*declaration: Any) -> None:
    raise FileError("the XML declares an entity, which could expand without end: take out its DOCTYPE")
