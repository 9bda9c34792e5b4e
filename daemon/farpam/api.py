"""The Python interface. Options are keyword arguments, with the names in docs/options.md."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from farpam.questions.explain import unmatched_filters
from farpam.questions.inputs import Inputs, snapshots_of
from farpam.questions.option_warnings import warn
from farpam.questions.query import QueryOptions, query
from farpam_core.data.events import Events
from farpam_core.data.result import Result
from farpam_core.errors import FarpamError, InputError, OptionError
from farpam_core.mining import mine as mining
from farpam_core.options.declare import Options, split_options
from farpam_core.options.mining import MiningOptions
from farpam_core.options.onsets import ContrastOptions
from farpam_core.options.resolve import overlay
from farpam_core.runtime.limits import Progress
from farpam_core.signals.options import SignalOptions
from farpam_storage.formats.options import ReadOptions

AnyPath = str | PathLike[str]


def read(
    data: Any = None, *, state: AnyPath | None = None, config: AnyPath | None = None, **options: Any
) -> Events:
    """Reads events once, to be mined many times.

    `data` is a path or a list of paths; a pandas, Polars or Arrow table; a dict of columns; a list of dicts;
    or a list of sequences of labels. With `state` instead, gives the events that the daemon has stored.
    A bad row raises an `InputError` that names it, unless `skip_bad_rows` is true.
    """
    inputs, _ = inputs_of(data, options | {"state": state, "config": config})
    if inputs.job is not None:
        warn("`job` is not used: all jobs have the same events.")
    return inputs.events()


def mine(
    data: Any = None,
    *,
    state: AnyPath | None = None,
    config: AnyPath | None = None,
    job: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    **options: Any,
) -> Result:
    """Every frequent pattern of the events, or of anything that `read` takes, with its exact count.

    Takes the options of reading and of mining, and the filters. `config` and `job` supply defaults for them.
    `progress` is called a few times a second. With `before` or `after`, the records are the stretches around
    onsets, and the result's `columns` set each pattern against control stretches.

    >>> [(each.events, each.count) for each in mine([["a", "b"], ["a", "c", "b"]], min_count=2)]
    [(('a',), 2), (('b',), 2), (('a', 'b'), 2)]
    """
    options |= {"state": state, "config": config, "job": job}
    inputs, (given, filters) = inputs_of(data, options, ContrastOptions, QueryOptions)
    shown = QueryOptions.parse(filters)
    return _selected(mine_inputs(inputs, given, progress), shown)


def mine_inputs(
    inputs: Inputs, given: Mapping[str, Any], progress: Callable[[Progress], None] | None
) -> Result:
    """With `before` or `after`, the result is a `Contrast` of the stretches around onsets."""
    wanted = inputs.own_options(ContrastOptions, given)
    if not wanted.target:
        return mining.mine(inputs.events_for(wanted), inputs.own_options(MiningOptions, given), progress)
    from farpam_core.analysis.onsets.mine import mine_around

    return mine_around(inputs.events_for(wanted), wanted, progress)


def latest(state: AnyPath, *, job: str | None = None, snapshot: int | None = None, **filters: Any) -> Result:
    """The daemon's newest snapshot, or the one with that id, whether the daemon is running or not."""
    loaded = snapshots_of(Path(state), job).load(snapshot)
    if loaded.warning:
        warn(loaded.warning)
    return select(loaded.result, **filters)


def select(result: Result, **filters: Any) -> Result:
    """The patterns of a result that pass the filters: `contains`, `min_length`, `limit` and so on."""
    return _selected(result, QueryOptions.parse(filters))


def _selected(result: Result, filters: QueryOptions) -> Result:
    for sentence in unmatched_filters(result, filters):
        warn(sentence)
    return query(result, filters).page


class Miner:
    """Keeps a result up to date as events come and go, at a cost that follows what changed.

    `result()` is always exactly what `mine` gives for the events held.
    Takes the options of reading and of mining.
    """

    def __init__(self, **options: Any) -> None:
        from farpam_core.mining.incremental import miner as incremental

        reading, signals, given = split_options(options, ReadOptions, SignalOptions, MiningOptions)
        self._reading = reading | signals
        self._miner = incremental.Miner(MiningOptions.parse(given))

    def update(self, data: Any, **reading: Any) -> None:
        """Adds events, or those of files or a table. One that is already held changes nothing."""
        self._miner.update(self._events(data, reading))

    def remove(self, data: Any, **reading: Any) -> None:
        """Takes events away. One that is not held changes nothing."""
        self._miner.remove(self._events(data, reading))

    def remove_entity(self, name: str) -> None:
        self._miner.remove_entity(str(name))

    def result(self, **filters: Any) -> Result:
        result = self._miner.result()
        if self._miner.needs_reload:
            raise FarpamError("removals moved the horizon back to events that were let go: fill a new Miner")
        return query(result, QueryOptions.parse(filters)).page

    def events(self) -> Events:
        """The events held: under a `horizon`, only those that can still matter."""
        return self._miner.events()

    def _events(self, data: Any, reading: Mapping[str, Any]) -> Events:
        if isinstance(data, Events):
            return read(data, **reading)
        if isinstance(data, list | tuple) and any(isinstance(each, list | tuple) for each in data[:1]):
            raise InputError(
                "a Miner needs entities and times to tell events apart: give a table, not sequences"
            )
        inputs, _ = inputs_of(data, overlay(self._reading, reading))
        if inputs.imports[0].readings is not None:
            raise OptionError(
                "a Miner takes events, since crossings between two batches of readings would be lost: "
                "give it `farpam.read` of all the readings, or use the daemon, which stores them"
            )
        return inputs.events()


def inputs_of(
    data: Any, options: Mapping[str, Any], *groups: type[Options]
) -> tuple[Inputs, list[dict[str, Any]]]:
    """Deals options out: `state`, `config`, `job` and reading to the inputs, the rest to `groups`."""
    options = dict(options)
    state, config, job = (options.pop(name, None) for name in ("state", "config", "job"))
    parts = split_options(options, ReadOptions, SignalOptions, *groups)
    reading, signals, *rest = (
        {name: each for name, each in part.items() if each is not None} for part in parts
    )
    state_folder, config_file = (None if path is None else Path(path) for path in (state, config))
    return Inputs(data, reading | signals, state_folder, config_file, job), rest
