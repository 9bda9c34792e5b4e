"""How options are declared, once, for Python, the command line, TOML and HTTP alike.

A group of options is a subclass of `Options` whose fields are made by `option` or `flag`. The interfaces give
*loose* values: text, numbers, lists and mappings. `Options.typed` checks those and makes them *typed* values,
such as a `Duration`. Groups are combined by inheriting from several, and a group may declare an option again
to give it another default or help. A field that is named after a keyword of Python ends in an underscore,
which is no part of the option's name.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from functools import cache
from keyword import iskeyword
from typing import Any, ClassVar, Self, dataclass_transform

from farpam_core.errors import OptionError
from farpam_core.messages import closest
from farpam_core.options.values import boolean


@dataclass(frozen=True)
class Spec:
    """What the interfaces need to know about one option."""

    parse: Callable[[Any], Any]  #: one loose value to one typed value, whose `str` parses back
    help: str
    metavar: str | None  #: None for a flag
    repeats: bool  #: it may be given many times, and its typed value is a tuple
    heading: str = "Options"  #: the `Options.heading` of the first group to declare it

    @property
    def unset(self) -> Any:
        """The typed value that says that the option is not set. It need not be the default."""
        if self.repeats:
            return ()
        return False if self.metavar is None else None

    def typed(self, value: Any) -> Any:
        if self.repeats:
            return tuple(map(self.parse, _flattened(value)))
        return self.parse(value)


def option(
    parse: Callable[[Any], Any], metavar: str | None, help: str, default: Any = None, repeats: bool = False
) -> Any:
    """A field of a group. `Spec` explains the arguments. An option that repeats is empty by default."""
    return field(default=() if repeats else default, metadata={"spec": Spec(parse, help, metavar, repeats)})


def flag(help: str) -> Any:
    return option(boolean, None, help, default=False)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _Group:
    """Makes each subclass a frozen dataclass.

    Comparing and showing are left to `Options`: generating them for each group would slow every start.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True, eq=False, repr=False)


class Options(_Group):
    """The base class of every group. An instance holds typed values that go together."""

    #: What the options that a group declares are listed under, in `--help` and in the reference.
    heading: ClassVar[str] = "Options"

    def __post_init__(self) -> None:
        """Refuses values that do not go together. An override must call `super()`, to reach the others."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.values_by_name() == other.values_by_name()

    def __hash__(self) -> int:
        return hash(tuple(self.values_by_name().values()))

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.non_default().items())
        return f"{type(self).__name__}({values})"

    @classmethod
    def specs(cls) -> Mapping[str, Spec]:
        return _specs_of(cls)  # type: ignore[arg-type]  # mypy takes a dataclass, as a class, to be unhashable

    @classmethod
    def typed(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Checks and converts loose values, each by itself. None means not given."""
        return typed_values(values, cls.specs())

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """The options with these loose values, and the defaults for the rest."""
        return cls(**{_field_name(name): value for name, value in cls.typed(values).items()})

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the values that this group declares."""
        specs = cls.specs()
        return {name: value for name, value in values.items() if name in specs}

    @classmethod
    def parse_among(cls, values: Mapping[str, Any]) -> Self:
        """As `parse`, but it passes over the values that this group does not declare."""
        return cls.parse(cls.among(values))

    def values_by_name(self) -> dict[str, Any]:
        """Every option's typed value."""
        return {name: getattr(self, _field_name(name)) for name in self.specs()}

    def non_default(self) -> dict[str, Any]:
        """The options that differ from their defaults, as plain data. For showing, not for passing on."""
        changed = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        return {name: plain_value(getattr(self, name)) for name in changed}

    def stored(self) -> dict[str, Any]:
        """Every option that is set, default or not, as plain data for the disk."""
        values = self.values_by_name()
        return {name: plain_value(value) for name, value in values.items() if not _is_unset(value)}

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> Self:
        """The reverse of `stored`. It uses no default, so a new one cannot change what stored data means."""
        unset = {name: spec.unset for name, spec in cls.specs().items()}
        return cls(**unset | cls.typed(values))


@cache
def _specs_of(group: type[Options]) -> dict[str, Spec]:
    headings: dict[str, str] = {}
    for ancestor in reversed(group.__mro__):  # bases first
        own = vars(ancestor)  # a heading is not inherited
        for name in own.get("__dataclass_fields__", ()):
            headings.setdefault(name, own.get("heading", Options.heading))
    return {
        each.name.removesuffix("_"): replace(each.metadata["spec"], heading=headings[each.name])
        for each in fields(group)
    }


def _field_name(option: str) -> str:
    return f"{option}_" if iskeyword(option) else option


def specs_of(*groups: type[Options]) -> dict[str, Spec]:
    """The options of several groups together. Of two with one name, the later one stands."""
    return {name: spec for group in groups for name, spec in group.specs().items()}


def typed_values(values: Mapping[str, Any], specs: Mapping[str, Spec]) -> dict[str, Any]:
    """Checks and converts loose values, and refuses unknown names. None means not given."""
    refuse_unknown(values, specs)
    typed = {}
    for name, value in values.items():
        if value is None:
            continue
        try:
            typed[name] = specs[name].typed(value)
        except OptionError as error:
            raise error.of_option(name) from None
    return typed


def split_options(values: Mapping[str, Any], *groups: type[Options]) -> list[dict[str, Any]]:
    """Deals loose values out to the groups that declare them, and refuses the rest."""
    refuse_unknown(values, specs_of(*groups))
    return [group.among(values) for group in groups]


def refuse_unknown(names: Iterable[str], known: Iterable[str]) -> None:
    """Raises an OptionError for the first name that is not known, and suggests one that is spelled alike."""
    known = list(known)
    for name in names:
        if name not in known:
            near = closest(name, known)
            remedy = "did you mean {near[0]}?" if near else None
            raise OptionError("unknown option {name!r}", remedy, name=name, near=near)


def plain_value(value: Any) -> Any:
    """A typed value as data for JSON, which parses back."""
    if isinstance(value, tuple):
        return [plain_value(each) for each in value]
    return value if isinstance(value, bool | int | float | str) else str(value)


def _flattened(value: Any) -> list[Any]:
    """The single values in lists and mappings of any depth. Those of a mapping become `KEY=VALUE`."""
    if isinstance(value, Mapping):
        return [f"{key}={each}" for key, values in value.items() for each in _flattened(values)]
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [each for part in value for each in _flattened(part)]
    return [value]


def _is_unset(value: Any) -> bool:
    """Whether it is some `Spec.unset`. Zero is not, although it equals False."""
    return value is None or value is False or value == ()
