"""Labels the rows of a log that has a row for each start and each completion, as XES logs do.

An activity that has a start gives `weld:start` and `weld:end`. One that only ever completes keeps its plain
label, unless the option `lifecycle` is given.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from farpam_core.data.events import Texts
from farpam_storage.formats.batch import Batch, FileError
from farpam_storage.formats.cells import renamed
from farpam_storage.formats.findings import name_key
from farpam_storage.formats.rows.columns import quoted
from farpam_storage.formats.rows.conversion import Conversion

_SPELLINGS = {"complete": "end", "completed": "end", "started": "start", "unknown": ""}
#: Those of XES's standard model. In a column that no option names, anything else is no transition.
_TRANSITIONS = frozenset(
    ("start", "end", "schedule", "assign", "reassign", "suspend", "resume", "withdraw")
) | {"ate_abort", "pi_abort", "autoskip", "manualskip"}


def with_transitions(activity: Texts, conversion: Conversion, is_whole: bool) -> tuple[Texts, frozenset[str]]:
    """The labels, and the activities that were completed under their plain label.

    An input that `is_whole` has those put right by `with_ends`, if a start comes later.
    """
    is_named = bool(conversion.options.lifecycle)
    conversion.used_options.add("lifecycle")
    written = conversion.rows.texts([conversion.plan.lifecycle])
    transition = renamed(written, lambda name: _spelt(name, is_named))
    if not is_named:
        _check_transitions(written, conversion)
    n_transitions = len(transition.names)
    keys, codes = np.unique(
        activity.codes.astype(np.int64) * n_transitions + transition.codes, return_inverse=True
    )
    pairs = [
        (activity.names[key // n_transitions], transition.names[key % n_transitions]) for key in keys.tolist()
    ]
    completed = frozenset[str]() if is_named else _only_completed(pairs, conversion, is_whole)
    labels = Texts.of(
        name if not step or (step == "end" and name in completed) else f"{name}:{step}"
        for name, step in pairs
    )
    return labels.take(codes), completed


def with_ends(batch: Batch, has_label: Callable[[str], bool]) -> Batch:
    """The batch, with `:end` for the completed activities that have a start elsewhere."""
    ends = {name: f"{name}:end" for name in batch.completed if has_label(f"{name}:start")}
    if not ends:
        return batch
    label = renamed(batch.events.label, lambda name: ends.get(name, name))
    return replace(
        batch, events=replace(batch.events, label=label), completed=batch.completed.difference(ends)
    )


def _spelt(transition: str, is_named: bool) -> str:
    transition = transition.casefold()
    transition = _SPELLINGS.get(transition, transition)
    return transition if is_named or transition in _TRANSITIONS else ""


def _check_transitions(written: Texts, conversion: Conversion) -> None:
    """Other words, such as `begin`, may be all that tells two rows apart."""
    if any(_spelt(name, is_named=True) != _spelt(name, is_named=False) for name in written.names):
        column = quoted(conversion.plan.lifecycle[0])
        conversion.warnings.append(
            f"{column} holds words that are not XES's transitions, and those are left out of the labels: "
            f"to keep them, give `lifecycle` {column}."
        )


def _only_completed(pairs: list[tuple[str, str]], conversion: Conversion, is_whole: bool) -> frozenset[str]:
    """The activities that are completed in these rows, and have no start in them or before them."""
    findings = conversion.findings
    known = findings.started
    started = [name for name, step in pairs if step == "start"]
    late = [name for name in started if known is None or known.get(name_key(name)) is False]
    if late and not is_whole:
        raise FileError(
            f"{late[0]!r} has a start, but earlier rows were stored under their plain labels: "
            f"give `lifecycle` {quoted(conversion.plan.lifecycle[0])}, and run 'farpam reimport'"
        )
    completed = [name for name, step in pairs if step == "end"]
    if known is None:
        return frozenset(completed)
    known = {name_key(name): False for name in completed} | known | {name_key(name): True for name in started}
    findings.started = known
    return frozenset(name for name in completed if not known[name_key(name)])
