"""Finds which columns hold what, from their names and the options."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from farpam_core.signals.options import names_signal
from farpam_storage.formats.batch import UndecidedError
from farpam_storage.formats.cells import Column
from farpam_storage.formats.options import Condition, ReadOptions

#: These stand for the same text in every row.
CONSTANTS = ("@file", "@folder", "@none")
#: Lines or rows that are searched for the header.
HEADER_LINES = 200
#: Other names for a `time` that a `date` may go with.
_CLOCKS = ("timeutc", "utctime", "timegmt")
_LIFECYCLES = ("lifecycletransition", "lifecycle", "lifecycleid", "transition")
#: No glob finds these. The second is how pandas writes its row numbers to Parquet.
_UNNAMED = ("", "__index_level_0__")
_HALF_DAYS = ("ampm", "meridiem")
#: Usual names, in groups from the likeliest. Two columns from one group are ambiguous.
_USUAL_NAMES = {
    "entity": (
        "entity",
        "entityid",
        "caseid",
        "case caseconceptname",
        "machine machineid device deviceid asset assetid patient patientid "
        "host hostname tagshost user userid session sessionid",
    ),
    "event": ("event", "activity", "conceptname eventname eventtype", "label alarm action signal sensor"),
    "time": (
        "time",
        "timestamp timetimestamp",
        "datetime eventtime completetimestamp ts",
        " ".join(_CLOCKS),
        "date",
    ),
}
#: The options whose keys may all be absent from a few objects without that being a mistake.
_OPTIONAL = ("signal", "changes", "end", "id", "where", "lifecycle")
_DATE_OR_CLOCK = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ T].*)?|\d{1,2}:\d\d(:\d\d)?")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
#: A message shows so many names, each up to this length. What is longer is no name, but a title or data.
_MOST_NAMES = 100
_LONGEST_NAME = 500
_ADVICE = {
    "entity": "name it with `entity`, which also takes @file for the file's name and @none to pool all rows",
    "event": "name it with `event`, or name the columns of readings with `signal`",
    "time": "name it with `time`, twice if the date and the time of day are in two columns",
}


def quoted(name: str) -> str:
    """The name of a column as a message shows it, ready to paste into a command."""
    is_plain = name.isprintable() and "'" not in name and len(name) <= _LONGEST_NAME
    return f"'{name}'" if is_plain else repr(name[:_LONGEST_NAME])


def words_of(name: str) -> list[str]:
    """The words of `start_date`, `Start Date` or `StartDate`."""
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)


class MissingColumnError(UndecidedError):
    def __init__(self, problem: str, advice: str, names: Sequence[str], n_found: int) -> None:
        shown = [quoted(name) for name in names if name]
        listed = ", ".join(shown if len(shown) <= _MOST_NAMES else [*shown[:_MOST_NAMES], "..."])
        super().__init__(f"{problem}: {advice}. The columns are {listed or 'none'}")
        self.nearness = n_found, len(shown)  #: of all lines that might be the header, the nearest is reported


class Signal(NamedTuple):
    """A column that holds one signal."""

    name: str  #: as the option spells it, so that the letter case of a header does not change the labels
    column: Column
    is_state: bool
    is_named: bool  #: and not found by a glob


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The columns of each role. Where a role has several, they are joined."""

    entity: Sequence[Column]
    event: Sequence[Column]
    time: Sequence[Column]  #: or the start, where there is an `end`
    date: Column  #: belongs before a `time` that holds only the time of day
    half_day: Column  #: holds AM or PM, and has no role
    end: Sequence[Column]
    earliest: Column
    latest: Column
    uncertainty: Column
    lifecycle: Column
    id: Sequence[Column]
    value: Column
    signals: Sequence[Signal]
    used: Sequence[str]


@lru_cache(4096)
def _key(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def _is_glob(name: str) -> bool:
    """Square brackets alone do not make one: headers hold units, as in `speed [rpm]`."""
    return "*" in name or "?" in name


def numbered_repeats(header: Sequence[str]) -> tuple[str, ...]:
    """The header, with a name that occurs twice as `name#1` and `name#2`."""
    if len(set(header)) == len(header):
        return tuple(header)
    totals, seen = Counter(header), Counter[str]()
    names = []
    for name in header:
        seen[name] += 1
        names.append(f"{name}#{seen[name]}" if name and totals[name] > 1 else name)
    return tuple(names)


class Finder:
    """Looks columns up by name, whatever their letter case, spaces and punctuation."""

    def __init__(self, names: Sequence[str], is_sparse: bool = False, is_fragment: bool = False) -> None:
        self._names, self._is_sparse = names, is_sparse
        self._may_lack = _OPTIONAL if is_sparse and is_fragment else ()
        self._by_key: dict[str, list[str]] = {}
        for name in names:
            self._by_key.setdefault(_key(name), []).append(name)
        self._used: dict[str, None] = {}

    def conditions(self, where: Sequence[Condition]) -> list[tuple[Column, Condition]]:
        return [(self._named(each.column, "where"), each) for each in where]

    def plan(self, options: ReadOptions, changes: Sequence[str]) -> Plan:
        for option in (
            "entity",
            "event",
            "time",
            "start",
            "end",
        ):  # what is named is not a usual name's to take
            self._each(getattr(options, option), option)
        is_wide = bool(options.signal or changes) and not options.value
        has_readings = is_wide or bool(options.value)
        time, end, date, earliest, latest, uncertainty = self._times(options, has_readings)
        entity = self._role("entity", options.entity)
        event = [] if is_wide and not options.event else self._role("event", options.event)
        ids = self._each(options.id, "id")
        value = self._named(options.value, "value") if options.value else ()
        lifecycle = () if has_readings or end else self._lifecycle(options.lifecycle)
        self.conditions(options.where)
        half_day = next((self._like(key) for key in _HALF_DAYS if self._has_free(key)), ())
        signals = self._signals(options.signal, changes) if is_wide else []
        return Plan(
            entity=entity,
            event=event,
            time=time,
            date=date,
            half_day=half_day,
            end=end,
            earliest=earliest,
            latest=latest,
            uncertainty=uncertainty,
            lifecycle=lifecycle,
            id=ids,
            value=value,
            signals=signals,
            used=[name for name in self._used if name not in CONSTANTS],
        )

    def _times(
        self, options: ReadOptions, has_readings: bool
    ) -> tuple[list[Column], list[Column], Column, Column, Column, Column]:
        if options.start or options.end:
            given = options.start or options.time or ("start",) * self._has_free("start")
            return self._role("time", given), self._each(options.end or ("end",), "end"), (), (), (), ()
        time = self._each(options.time, "time") or self._usual("time")
        date = (
            self._like("date") if not options.time and time and _key(time[0][0]) in ("time", *_CLOCKS) else ()
        )
        earliest = latest = uncertainty = Column()
        if not has_readings:
            if self._has_free("earliest", "latest"):
                earliest, latest = self._like("earliest"), self._like("latest")
            elif not time and self._has_free("start", "end"):
                return [self._like("start")], [self._like("end")], (), (), (), ()
            uncertainty = self._like("uncertainty")
        if not time and not earliest:
            raise self._missing("no column is named time", _ADVICE["time"])
        return time, [], date, earliest, latest, uncertainty

    def _lifecycle(self, given: str | None) -> Column:
        if given:
            return self._named(given, "lifecycle")
        return next((self._like(key) for key in _LIFECYCLES if self._has_free(key)), ())

    def _signals(self, signal: Sequence[str], changes: Sequence[str]) -> list[Signal]:
        unwanted = [glob[1:] for glob in signal if glob.startswith("!")]
        signal = [glob for glob in signal if not glob.startswith("!")] or ["*"] * bool(unwanted)
        free = [name for name in self._names if name not in _UNNAMED and name not in self._used]
        free = [name for name in free if not any(names_signal(glob, name) for glob in unwanted)]
        signals: dict[Column, Signal] = {}
        for option, globs in (("signal", signal), ("changes", changes)):
            for glob in globs:
                if _is_glob(glob) and glob not in self._names:
                    found = [
                        Signal(name, (name,), option == "changes", is_named=False)
                        for name in free
                        if names_signal(glob, name)
                    ]
                    if not found and not self._is_sparse:
                        raise self._missing(f"no column matches {quoted(glob)}", f"correct `{option}`")
                else:
                    found = [
                        Signal(glob.strip(), self._named(glob, option), option == "changes", is_named=True)
                    ]
                signals |= {each.column: each for each in found}
        if not any(column[0] in self._names for column in signals):
            raise self._missing(f"no column matches {quoted((*signal, *changes)[0])}", "correct `signal`")
        self._used |= {name: None for column in signals for name in column}
        return list(signals.values())

    def _role(self, role: str, given: Sequence[str]) -> list[Column]:
        columns = self._each(given, role) or self._usual(role)
        if not columns:
            raise self._missing(f"no column is named {role}", _ADVICE[role])
        return columns

    def _usual(self, role: str) -> list[Column]:
        def is_free(name: str) -> bool:
            return name not in self._used or _key(name) == role

        groups = [
            [name for key in group.split() for name in self._by_key.get(key, ()) if is_free(name)]
            for group in _USUAL_NAMES[role]
        ]
        if self._is_sparse:
            last_resorts = ("date", *_CLOCKS)
            groups = [[name for group in groups for name in group if _key(name) not in last_resorts], *groups]
        names = next(filter(None, groups), [])
        return [self._one(names, f"the {role}", role)] if names else []

    def _each(self, wanted: Sequence[str], option: str) -> list[Column]:
        return [self._named(name, option) for name in wanted]

    def _named(self, wanted: str, option: str) -> Column:
        if wanted in CONSTANTS:
            return (wanted,)
        names = [wanted] if wanted in self._names else self._by_key.get(_key(wanted) or wanted)
        if not names and option in self._may_lack:
            return (wanted,)
        if not names:
            raise self._missing(f"no column is named {quoted(wanted)}", f"correct `{option}`")
        return self._one(names, quoted(wanted), option)

    def _has_free(self, *keys: str) -> bool:
        return all(key in self._by_key and self._by_key[key][0] not in self._used for key in keys)

    def _like(self, key: str) -> Column:
        return self._one(self._by_key[key][:1], key, key) if key in self._by_key else ()

    def _one(self, names: list[str], meaning: str, option: str) -> Column:
        if len(names) > 1 and not self._is_sparse:
            raise self._missing(
                f"both {quoted(names[0])} and {quoted(names[1])} could be {meaning}",
                f"choose with `{option}`",
            )
        self._used |= dict.fromkeys(names)
        return tuple(names)

    def _missing(self, problem: str, advice: str) -> MissingColumnError:
        return MissingColumnError(problem, advice, self._names, len(self._used.keys() - CONSTANTS))


@lru_cache(256)
def plan_for(
    names: tuple[str, ...],
    options: ReadOptions,
    changes: tuple[str, ...],
    is_sparse: bool = False,
    is_fragment: bool = False,
) -> Plan:
    """Remembered, because finding the columns takes longer than reading a small file."""
    return Finder(names, is_sparse, is_fragment).plan(options, changes)


def find_header(rows: Iterable[Sequence[str]], options: ReadOptions, changes: Sequence[str]) -> int:
    """The first of the rows that names all the columns needed. Those before it are titles and notes."""
    errors = []
    for number, row in enumerate(rows):
        if any(map(_DATE_OR_CLOCK.fullmatch, row)):  # data, or a note such as "Date,2026-01-31"
            continue
        try:
            plan_for(numbered_repeats(row), options, tuple(changes))
            return number
        except MissingColumnError as error:
            if error.nearness[0] or not any(map(_NUMBER.fullmatch, row)):  # a message must not quote data
                errors.append(error)
    nearest = max(errors, key=lambda error: error.nearness, default=None)
    if nearest is None or nearest.nearness < (0, 1):
        raise UndecidedError("no line is a header that names the columns: if there is none, give `header`")
    raise nearest
