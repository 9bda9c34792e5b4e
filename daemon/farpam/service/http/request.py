"""A route's declaration, and a request's query string as the options that it declares."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response

from farpam.service.http import limits
from farpam.service.http.replies import JSON, Document
from farpam.table.listing import Listing
from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, Spec, flag, option, refuse_unknown
from farpam_core.options.values import text, whole

if TYPE_CHECKING:
    from farpam.service.http.backend import Backend

SomeOptions = TypeVar("SomeOptions", bound=Options)

#: What a query may cost is for the configuration to say.
_COSTS = ("threads", "max_memory")


@dataclass(frozen=True, kw_only=True)
class JobOptions(Options):
    job: str | None = option(text, "NAME", "The job, if the configuration has several.")


@dataclass(frozen=True, kw_only=True)
class PageOptions(Options):
    limit: int = option(
        whole(0, limits.MOST_PAGE_ROWS),
        "N",
        f"At most this many rows, up to {limits.MOST_PAGE_ROWS:,}. Default: {limits.PAGE_ROWS}.",
        default=limits.PAGE_ROWS,
    )
    offset: int = option(whole(0), "N", "Skip this many rows first.", default=0)


@dataclass(frozen=True, kw_only=True)
class OrderOptions(Options):
    newest: bool = flag("The latest first.")


@dataclass(frozen=True)
class Route:
    """What both the router and the OpenAPI document are made from."""

    path: str
    handler: Callable[
        ["Backend", "Ask"], Awaitable[Document | Response]
    ]  #: its docstring describes the route
    options: tuple[type[Options], ...] = ()  #: of two with one name, the later describes it
    required: tuple[str, ...] = ()
    methods: tuple[str, ...] = ("GET",)
    takes: tuple[str, ...] = ()  #: media types of the request's body
    gives: tuple[str, ...] = (JSON,)
    without: tuple[str, ...] = ()  #: options of those groups that mean nothing here

    @cached_property
    def specs(self) -> dict[str, Spec]:
        specs = {name: spec for group in self.options for name, spec in group.specs().items()}
        return {name: spec for name, spec in specs.items() if name not in (*_COSTS, *self.without)}


@dataclass(frozen=True)
class Pager:
    """The page that a request asks for. It holds the whole request, so it is a key for the answer too."""

    path: str
    pairs: tuple[tuple[str, str], ...]
    offset: int
    limit: int

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)

    def head(self, n_rows: int, **pinned: object) -> dict[str, Any]:
        return {"matching": n_rows, "offset": self.offset, "next": self.next_page(n_rows, **pinned)}

    def next_page(self, n_rows: int, **pinned: object) -> str | None:
        """The link to the page after this one, if `n_rows` go on that far."""
        if not self.limit or self.rows.stop >= n_rows:
            return None
        changed = pinned | {"offset": self.rows.stop}
        kept = [(name, value) for name, value in self.pairs if name not in changed]
        return f"{self.path}?{urlencode([*kept, *changed.items()])}"

    def page_of(self, listing: Listing, warnings: Iterable[str] = (), **pinned: object) -> Document:
        """What the command's `--format json` gives, with what it says on standard error as `notes`."""
        notes = listing.notes() + [f"Warning: {sentence}" for sentence in warnings]
        head = self.head(len(listing), **pinned) | {"notes": notes}
        return Document.of(head | listing.document(self.offset, self.limit))


class Ask:
    """One request, whose parameters are all known to its route."""

    def __init__(self, route: Route, request: Request) -> None:
        self.request = request
        self.path = route.path
        self.pairs = tuple(request.query_params.multi_items())
        self._values = _loose_values(self.pairs, route.specs)
        for name in route.required:
            if name not in self._values:
                raise OptionError(f"give {name}. {route.specs[name].help}")

    def given(self, declared: type[Options]) -> dict[str, Any]:
        specs = declared.specs()
        return {name: value for name, value in self._values.items() if name in specs}

    def parse(self, declared: type[SomeOptions]) -> SomeOptions:
        return declared.parse(self.given(declared))

    def pager(self) -> Pager:
        page = self.parse(PageOptions)
        return Pager(self.path, self.pairs, page.offset, page.limit)


def _loose_values(pairs: tuple[tuple[str, str], ...], specs: Mapping[str, Spec]) -> dict[str, Any]:
    if len(pairs) > limits.PARAMETERS:
        raise OptionError(f"a query can have at most {limits.PARAMETERS} parameters, not {len(pairs):,}")
    refuse_unknown([name for name, _ in pairs], specs)
    values: dict[str, Any] = {}
    for name, value in pairs:
        if specs[name].repeats:
            values.setdefault(name, []).append(value)
        elif name in values:
            raise OptionError(f"{name} is given twice")
        else:
            values[name] = (value or "true") if specs[name].metavar is None else value
    return values
