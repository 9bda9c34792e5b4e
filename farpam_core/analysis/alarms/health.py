"""All that is found about an alarm log. Times are ticks, and labels have no `:start`."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farpam_core.analysis.alarms.load import Chart, Flood, Load, Span, chart_of, floods_of, load_of, span_of
from farpam_core.analysis.alarms.log import Alarms, alarms_of
from farpam_core.analysis.alarms.measures import Measure, measures_of_labels, measures_of_load
from farpam_core.analysis.alarms.nuisances import MINUTE, Nuisances, find_nuisances
from farpam_core.data.events import Events
from farpam_core.data.labels import NO_LABEL, choose_labels
from farpam_core.data.records import cut
from farpam_core.errors import InputError
from farpam_core.options.alarms import AlarmOptions
from farpam_core.options.mining import RecordOptions

#: What is usually done about each kind of nuisance.
ADVICE = {"chattering": "off-delay", "fleeting": "on-delay", "groups": "merge", "stale": "shelve"}
#: A label gets such advice if it concerns at least this share of its alarms.
_WORTH_ADVICE = 0.1
#: Otherwise it is to be reviewed if it alone has more of the log than the top ten should have together.
_WORTH_REVIEW = 0.05


class LabelHealth(NamedTuple):
    """The numbers are of its alarms, unless they say otherwise."""

    label: str
    alarms: int
    share: float  #: of all the alarms
    chattering: int
    fleeting: int | None  #: None, as `stale` is, if the label has no ends
    stale: int | None
    floods_begun: int  #: the floods in which it was first out, alone or tied
    group: int | None  #: the `number` of its group
    would_go: int  #: under all the remedies together
    advice: str | None  #: a value of ADVICE, or "review"


class AlarmGroup(NamedTuple):
    """Labels that always come together."""

    number: int  #: from 1
    labels: list[str]  #: sorted; merging keeps the first that came
    times: int  #: how often they all came together
    would_go: int  #: if this were the only remedy


class Suppression(NamedTuple):
    """What a remedy would do."""

    would_go: int
    share: float  #: of all the alarms
    left: dict[str, Measure]  #: the measures of rates and floods, for the alarms that would be left


@dataclass(frozen=True, eq=False)
class Health:
    n_alarms: int
    n_entities: int
    n_stray: int  #: alarms that were left out, as they are far from all the others in time
    span: Span  #: what the rates are taken over
    measures: dict[str, Measure]  #: by name, in the order in which to show them
    labels: list[LabelHealth]  #: the commonest first
    floods: list[Flood]  #: in order of time
    groups: list[AlarmGroup]  #: the commonest first
    #: Under chattering, fleeting (if there are ends), groups and all, in which no alarm counts twice.
    suppression: dict[str, Suppression]
    chart: Chart
    standing: Alarms  #: those that have not cleared, even if they are far from the others in time

    @property
    def first_outs(self) -> list[LabelHealth]:
        """The labels that began a flood, those that began most first."""
        return sorted(filter(_floods_begun, self.labels), key=_floods_begun, reverse=True)


def _floods_begun(label: LabelHealth) -> int:
    return label.floods_begun


def assess(events: Events, options: AlarmOptions) -> Health:
    """The events, which are in scope, are taken to be those of one operator's console."""
    if len(events) and not events.dated:
        raise InputError(
            "alarms are counted in minutes and days, but these times are plain numbers",
            "give `time_unit` where they are read, such as `time_unit=s`",
        )
    alarms = alarms_of(cut(events, RecordOptions(horizon=options.horizon)).events.compact())
    is_chosen = choose_labels(alarms.label.names, options.of_labels, dated=True).label_of_code != NO_LABEL
    standing = alarms.only(alarms.is_standing & is_chosen[alarms.label.codes])
    span = span_of(alarms.sorted_times)  # of all labels, so that leaving some out does not shorten it
    n_stray = len(alarms)
    alarms = alarms.only((alarms.time >= span.start) & (alarms.time < span.stop))
    n_stray -= len(alarms)
    alarms = alarms.only(is_chosen[alarms.label.codes])

    load = load_of(alarms.sorted_times)
    floods = floods_of(alarms, load)
    nuisances = find_nuisances(alarms, options.fleeting.on_clock(True, "fleeting"))
    measures = measures_of_load(load, span) | measures_of_labels(alarms, nuisances)
    if (
        not measures["chattering"].value and not (events.midpoints % MINUTE).any()
    ):  # the times have no seconds
        measures["chattering"] = measures["chattering"]._replace(value=None)
    left = {
        remedy: load_of(np.sort(alarms.time[~goes])) if goes.any() else load
        for remedy, goes in nuisances.would_go.items()
    }
    if measures["fleeting"].value is None:
        del left["fleeting"]
    return Health(
        n_alarms=len(alarms),
        n_entities=len(alarms.entity.compact().names),
        n_stray=n_stray,
        span=span,
        measures=measures,
        labels=_labels(alarms, nuisances, floods),
        floods=floods,
        groups=_groups(alarms, nuisances),
        suppression={remedy: _suppression(len(alarms), each, span) for remedy, each in left.items()},
        chart=chart_of(span, load, left["all"]),
        standing=standing,
    )


def _suppression(n_alarms: int, left: Load, span: Span) -> Suppression:
    would_go = n_alarms - left.n_alarms
    return Suppression(would_go, would_go / max(n_alarms, 1), measures_of_load(left, span))


def _labels(alarms: Alarms, nuisances: Nuisances, floods: list[Flood]) -> list[LabelHealth]:
    counts = alarms.counts
    chattering = alarms.count_by_label(nuisances.is_chattering).tolist()
    stale = alarms.count_by_label(nuisances.is_stale).tolist()
    would_go = {remedy: alarms.count_by_label(goes).tolist() for remedy, goes in nuisances.would_go.items()}
    floods_begun = Counter(label for flood in floods for label in flood.first_out)
    group_of = {code: number for number, group in enumerate(nuisances.groups, 1) for code in group.labels}
    labels = []
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        name = alarms.label.names[code]
        count = int(counts[code])
        share = count / len(alarms)
        remedy = max(("chattering", "fleeting", "groups"), key=lambda each: would_go[each][code])
        advice = "review" if share > _WORTH_REVIEW else None
        if would_go["all"][code] >= _WORTH_ADVICE * count:
            advice = ADVICE[remedy]
        elif stale[code] >= _WORTH_ADVICE * count:
            advice = ADVICE["stale"]
        labels.append(
            LabelHealth(
                label=name,
                alarms=count,
                share=share,
                chattering=chattering[code],
                fleeting=would_go["fleeting"][code] if alarms.has_ends[code] else None,
                stale=stale[code] if alarms.has_ends[code] else None,
                floods_begun=floods_begun[name],
                group=group_of.get(code),
                would_go=would_go["all"][code],
                advice=advice,
            )
        )
    return labels


def _groups(alarms: Alarms, nuisances: Nuisances) -> list[AlarmGroup]:
    would_go = alarms.count_by_label(nuisances.would_go["groups"])
    groups = []
    for number, group in enumerate(nuisances.groups, 1):
        labels = [alarms.label.names[code] for code in group.labels]
        groups.append(AlarmGroup(number, labels, group.times, int(would_go[group.labels].sum())))
    return groups
