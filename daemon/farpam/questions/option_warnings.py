"""Options that are well formed but do nothing to these events, which is most often a slip.

They are no errors, since a script that leaves out `test*` must also run on a day without tests.
"""

import inspect
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from farpam_core.data.events import Events
from farpam_core.data.labels import matching
from farpam_core.data.present import present
from farpam_core.messages import SEE_LABELS, counted, did_you_mean
from farpam_core.options.mining import RecordOptions
from farpam_core.options.onsets import MatchOptions
from farpam_core.options.prediction import LearningOptions, PredictOptions
from farpam_core.pattern_text import WrittenPattern
from farpam_core.times import Duration

_CHOOSE_LABELS = ("include", "exclude", "before", "after", "then", "outcome")


def doubts_about(options: RecordOptions, events: Events) -> Iterator[str]:
    """A sentence for each thing that the one who asks should know. It may quote the data."""
    for option, glob, candidates in unmatched_globs(options, events.label.names):
        yield f"`{option}`: no label matches {glob!r}{did_you_mean(glob, candidates, SEE_LABELS)}"
    if options.horizon is not None and (n_beyond := _n_beyond_the_present(events, options.horizon)):
        yield (
            f"`horizon` leaves out {counted(n_beyond, 'event')} in the future, or far beyond the rest: "
            "check their times."
        )


def _n_beyond_the_present(events: Events, horizon: Duration) -> int:
    times = events.midpoints
    now = present(times, events.dated, horizon.on_clock(events.dated, "horizon"))
    return len(times) if now is None else int((times > now).sum())


def unmatched_globs(
    options: RecordOptions, labels: Sequence[str]
) -> Iterator[tuple[str, str, Sequence[str]]]:
    """Each glob that stands for no label, with its option and the names that it was tried on.

    But for a group's, a glob may stand for a group.
    """
    names = [*labels, *(group.name for group in options.group)]
    globs = [("group", group.glob) for group in options.group]
    globs += [("uncertainty", each.glob) for each in options.uncertainty if each.glob is not None]
    globs += [(option, glob) for option in _CHOOSE_LABELS for glob in getattr(options, option, ())]
    for option, glob in globs:
        candidates = labels if option == "group" else names
        if not matching(candidates, [glob]).any():
            yield option, glob, candidates


def warn(sentence: str) -> None:
    """Gives a Python warning that points at the caller's own line."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("farpam."):
        frame, level = frame.f_back, level + 1
    warnings.warn(sentence, stacklevel=level)


CUT_RECORDS = ("period", "origin", "session_gap")


def unused_options(options: RecordOptions) -> dict[str, str]:
    """The options that have no effect on this question, whether they are set or not, each with the reason."""
    unused: dict[str, str] = {}
    if isinstance(options, MatchOptions) and options.target:
        unused |= dict.fromkeys(CUT_RECORDS, "each record is the stretch at one onset")
    if isinstance(options, PredictOptions):
        unused["uncertainty"] = "in a prediction, each event counts at its midpoint"
        if options.window is not None and options.clock == "time":
            reason = "with a `window`, a prediction takes all of an entity's events as one record"
            unused |= dict.fromkeys([*CUT_RECORDS, "min_events"], reason)
    return unused


def warnings_about(options: RecordOptions, given: Collection[str], is_stored: bool = False) -> Iterator[str]:
    """A sentence for each unused option among those `given` for this question, and not inherited from a job.

    `is_stored` says that the events come from the store.
    """
    unused = unused_options(options)
    if is_stored and options.period is None:
        unused["timezone"] = "stored times are read already, and there is no `period` to count days for"
    for name, reason in unused.items():
        if name in given:
            yield f"`{name}` is not used: {reason}."
    # Even if it is inherited, as the rules would otherwise be taken for rules about the job's steps.
    if isinstance(options, LearningOptions) and options.ties == "together":
        yield "ties=together is not used: a rule has one label a step, so events count as under ties=strict."


def warnings_about_match(pattern: WrittenPattern, given: Mapping[str, Any]) -> Iterator[str]:
    """A sentence if the pattern overrules the loose options that are given with it."""
    if pattern.has_sets and given.get("ties") not in (None, "together"):
        yield "`ties` is not used: a pattern with '&' is matched under ties=together."
