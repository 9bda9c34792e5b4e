"""Each signal with its band."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from farpam.questions.report.charts import HEIGHT, Axes
from farpam.questions.report.findings import Chart, Finding, Grid, Section
from farpam.questions.report.study import Study
from farpam.questions.report.wording import measured, percent, sentences, times
from farpam_core.data.arrays import Floats, runs_of
from farpam_core.data.labels import renumber
from farpam_core.messages import Message, counted, listed
from farpam_core.signals.histories import History

_MOST_MAIN = 3
#: The level before a spell is the median of so many readings.
_N_BEFORE = 1000
#: A signal is listed if it had no readings for this share of the time.
_MUCH_SILENCE = 0.1
#: A stretch like a later spell is worth a sentence if it has so many readings, and half as many as that.
_LEAST_PRECEDENT = 3
#: It may fall short of the spell by this share of the way from the usual level.
_ABOUT = 0.2
#: The room above and below the readings, as a share of their range.
_ROOM = 0.15
#: The marks of extremes are so high.
_MARK = 7
#: The conditions that say something of what is measured. Silence is often that of the whole feed.
DEPARTURES = {"high": "too high", "low": "too low", "erratic": "erratic", "stuck": "stuck"}
_LEGEND = {
    **DEPARTURES,
    "band": "normal",
    "silent": "no readings",
    "mean": "moving mean",
    "extreme": "extreme",
}


class _Judged(NamedTuple):
    signal: str
    finding: Finding
    n_entities: int = 0  #: those in which it departed from the normal
    share: float = 0  #: of the time that the one in the chart spent so


class _Gaps(NamedTuple):
    history: History
    n_gaps: int
    share: float  #: of the time


def section(study: Study) -> Section | None:
    if not study.signals.histories:
        return None
    judged = [_judge(study, each) for each in study.signals.histories]
    judged.sort(key=lambda each: (each.n_entities, each.share), reverse=True)
    findings = [
        replace(each.finding, is_main=each.n_entities > 0 and place < _MOST_MAIN)
        for place, each in enumerate(judged)
    ]
    introduction = (
        "The band is what was normal for a signal, as learned from its readings up to then. It is too high "
        "or too low when it stays outside, or its moving mean shifts, for longer than noise explains. "
        "An extreme is something that it had never done before."
    )
    findings += filter(None, [_gaps(study)])
    if len(study.signals.entities) > 1:
        introduction += " Each chart is of the entity in which the signal did the most."
    return Section("signals", "Signals", introduction, [_overview(study, judged), *findings])


def _overview(study: Study, judged: list[_Judged]) -> Finding:
    departed = [Message("{signal!r}", signal=each.signal) for each in judged if each.n_entities]
    if all(each.trace is not None and np.isnan(each.trace.bands).all() for each in study.signals.histories):
        template = "There are too few readings to learn what is normal."
    elif not departed:
        template = "Nothing stands out: no signal left its normal band for longer than noise explains."
    else:
        template = "{n:,} of {signals} departed from the normal: {names}."
    sentence = Message(
        template, n=len(departed), signals=counted(len(judged), "signal"), names=listed(departed)
    )
    more = None
    if study.signals.n_signals > len(judged):
        more = Message("Only {n:,} of the {all:,} are shown.", n=len(judged), all=study.signals.n_signals)
    command = study.command_for_events()
    is_main = len(judged) > 1 or not departed
    return Finding(sentences(sentence, more), commands=[command], is_main=is_main)


def _gaps(study: Study) -> Finding | None:
    """The signals that were silent for much of the time, in the entity that is shown."""
    histories = study.signals.histories
    gaps = sorted((_gap_of(each, histories) for each in histories), key=lambda each: -each.share)
    gaps = [each for each in gaps if each.share >= _MUCH_SILENCE]
    if not gaps:
        return None

    def name(gap: _Gaps) -> Message:
        return Message("{signal!r}{where}", signal=gap.history.signal, where=_where(study, gap.history))

    template = "{name} had unusual gaps in its readings, for {share} of the time."
    worst = Message(template, name=name(gaps[0]), share=percent(gaps[0].share))
    others = None
    if len(gaps) > 1:
        others = Message("{n} had them for a tenth or more.", n=counted(len(gaps) - 1, "other signal"))
    rows = [[name(each), f"{each.n_gaps:,}", percent(each.share)] for each in gaps]
    grid = Grid(["Signal", "Gaps", "Share of the time"], rows, ["Gaps", "Share of the time"])
    return Finding(sentences(worst, others), [grid], is_main=True)


def _gap_of(history: History, histories: Sequence[History]) -> _Gaps:
    """A signal that stops is silent for as long as those go on that were read beside it."""
    beside = [
        each for each in histories if each.entity == history.entity and each.time[0] <= history.time[-1]
    ]
    end = max(int(each.time[-1]) for each in beside)
    starts, stops = history.spells("silent", until=end)
    return _Gaps(history, len(starts), int((stops - starts).sum()) / max(end - int(history.time[0]), 1))


def _judge(study: Study, history: History) -> _Judged:
    name = Message("{signal!r}", signal=history.signal)
    chart = _chart(study, history)
    if history.trace is None:
        sentence = Message(
            "{name} crossed its levels {n}{where}.",
            name=name,
            n=times(len(history.events)),
            where=_where(study, history),
        )
        return _Judged(history.signal, Finding(sentence, [chart]), min(len(history.events), 1))

    labels = [f"{history.signal}:{condition}" for condition in DEPARTURES]
    events = study.all_events
    condition_of_event = renumber(events.label.names, labels)[events.label.codes]
    counts = np.bincount(condition_of_event[condition_of_event >= 0], minlength=len(labels)).tolist()
    if not any(counts):
        sentence = sentences(Message("{name} stayed normal.", name=name), _about_extremes(study, history))
        return _Judged(history.signal, Finding(sentence, [chart]))

    n_entities = len(np.unique(events.entity.codes[condition_of_event >= 0]))
    how = [
        Message("{state} {n}", state=Message(state), n=times(n))
        for state, n in zip(DEPARTURES.values(), counts, strict=True)
        if n
    ]
    among = Message(", in {n:,} entities" if n_entities > 1 else "", n=n_entities)
    summary = Message("{name} was {how}{among}.", name=name, how=listed(how), among=among)
    ticks = sum(int((stops - starts).sum()) for starts, stops in map(history.spells, DEPARTURES))
    sentence = sentences(summary, _about_longest(study, history, sum(counts)))
    share = ticks / max(int(history.time[-1] - history.time[0]), 1)
    return _Judged(history.signal, Finding(sentence, [chart]), n_entities, share)


def _where(study: Study, history: History) -> Message:
    if len(study.signals.entities) == 1:
        return Message("")
    return Message(" in {entity}", entity=study.words.entity(history.entity))


def _about_longest(study: Study, history: History, n_spells: int) -> Message | None:
    spells = [
        (stop - start, start, condition)
        for condition in DEPARTURES
        for start, stop in np.column_stack(history.spells(condition)).tolist()
    ]
    if not spells:
        return None
    ticks, start, condition = max(spells)
    is_over = start + ticks < history.time[-1]
    during = history.value[(history.time >= start) & (history.time <= start + ticks)]
    during = during[~np.isnan(during)]
    has_direction = condition in ("high", "low") and len(during) > 0
    longest = Message(
        "{spell}{where} began on {time} and {lasted} {duration}{reached}.",
        spell=Message("The spell" if n_spells == 1 else "The longest spell"),
        where=_where(study, history),
        time=study.words.time(start),
        lasted=Message("lasted" if is_over else "was not over after"),
        duration=study.words.span(ticks),
        reached=_about_reach(history, condition, start, during) if has_direction else Message(""),
    )
    return sentences(longest, _about_precedent(study, history, condition, during) if has_direction else None)


def _about_precedent(study: Study, history: History, condition: str, during: Floats) -> Message | None:
    """What came while the band was being learned, or was still wide, is no spell. The reader should know."""
    direction = 1 if condition == "high" else -1
    values = direction * history.value
    first_spell = history.time.searchsorted(history.spells(condition)[0][0])
    reached = direction * np.median(during)
    is_as_far = values[:first_spell] >= reached - _ABOUT * abs(reached - np.nanmedian(values))
    run_starts, run_stops = runs_of(is_as_far)
    is_long = run_stops - run_starts >= max(_LEAST_PRECEDENT, len(during) / 2)
    precedents = run_starts[is_long & (run_stops < first_spell)]  # one that leads into the spell is none
    if not len(precedents):
        return None
    template = "It had been about as {state} on {time}, which was not judged abnormal then."
    return Message(
        template, state=Message(condition), time=study.words.time(int(history.time[precedents[0]]))
    )


def _about_reach(history: History, condition: str, start: int, during: Floats) -> Message:
    before = history.value[~np.isnan(history.value) & (history.time < start)][-_N_BEFORE:]
    if not len(before):
        return Message("")
    return Message(
        ", going from about {level} to {furthest}",
        level=measured(np.median(before)),
        furthest=measured(during.max() if condition == "high" else during.min()),
    )


def _about_extremes(study: Study, history: History) -> Message | None:
    extremes = history.extremes()
    if not len(extremes):
        return None
    template = (
        "It had {n}{where}, the last on {time}." if len(extremes) > 1 else "It had {n}{where}, on {time}."
    )
    last = study.words.time(int(extremes[-1]))
    return Message(template, n=counted(len(extremes), "extreme"), where=_where(study, history), time=last)


def _chart(study: Study, history: History) -> Chart:
    known = history.value[~np.isnan(history.value)]
    lowest, highest = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    room = _ROOM * ((highest - lowest) or abs(highest) or 1)
    axes = Axes(int(history.time[0]), int(history.time[-1]), lowest - room, highest + room)
    readings = ("line", axes.line(history.time, history.value))
    if history.trace is None:
        assert history.levels is not None
        layers = [readings, *(("level", axes.line(history.time, each)) for each in history.levels.T[:-1])]
    else:
        layers = [
            ("band", axes.area(history.time, *history.band)),
            *((condition, axes.stretches(*history.spells(condition))) for condition in DEPARTURES),
            readings,
            ("mean", axes.line(history.time, history.trace.mean)),
            ("silent", axes.stretches(*history.spells("silent"))),
            ("extreme", axes.stretches(history.extremes(), history.extremes(), HEIGHT - _MARK)),
        ]
    caption = f"{history.signal}{_where(study, history)}"
    if history.is_rate:
        caption += ", as its rate of change"
    return axes.chart(caption, layers, study.words, _LEGEND)
