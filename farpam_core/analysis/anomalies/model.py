"""Learning what is usual, and finding what later departs from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.anomalies.cases import Cases
from farpam_core.analysis.anomalies.causes import Anomaly, anomalies_of
from farpam_core.analysis.anomalies.findings import Detector, Trial
from farpam_core.analysis.anomalies.mixes import Mixes
from farpam_core.analysis.anomalies.new_labels import NEW_LABEL_TEST, NewLabels, n_with_new_labels
from farpam_core.analysis.anomalies.peers import Peers
from farpam_core.analysis.anomalies.rates import Rates
from farpam_core.analysis.anomalies.rhythm import Rhythm
from farpam_core.analysis.anomalies.sequences import Sequences
from farpam_core.analysis.anomalies.setting import Setting
from farpam_core.analysis.anomalies.signals import Signals
from farpam_core.analysis.anomalies.silences import Silences
from farpam_core.analysis.anomalies.thresholds import calibrate, default_false_alarms
from farpam_core.analysis.anomalies.timeline import Timeline
from farpam_core.data.events import Events
from farpam_core.options.anomalies import AnomalyOptions


@dataclass(frozen=True, eq=False)
class Model:
    """What is usual. It holds no events, and grows with the entities and their labels."""

    setting: Setting
    rhythm: Rhythm
    entities: Sequence[str]
    labels: Sequence[str]
    detectors: Sequence[Detector]
    false_alarms: float
    thresholds: Mapping[str, float]
    needed_from: int  #: `find` needs no earlier event

    @property
    def lists_each_new_label(self) -> bool:
        return NEW_LABEL_TEST not in self.thresholds

    def find(self, events: Events, end: int) -> list[Anomaly]:
        """The anomalies from `learn_until` to `end`, the strongest first. It takes `chosen_events`."""
        if end <= self.setting.learn_until:
            return []
        events = events.take((events.midpoints >= self.needed_from) & (events.midpoints <= end))
        timeline = Timeline.of(events, self.entities, self.labels)
        least_score = -np.log10(self.false_alarms)
        setting = self.setting
        trial = Trial(timeline, setting, self.rhythm, setting.learn_until, end, least_score, self.thresholds)
        return anomalies_of([each for detector in self.detectors for each in detector.find(trial)], trial)


def learn(events: Events, options: AnomalyOptions, start: int, learn_until: int, period: int) -> Model:
    """Learns from those of the `chosen_events` that lie between the two times, both included."""
    timeline = Timeline.of(events.take((events.midpoints >= start) & (events.midpoints <= learn_until)))
    setting = Setting.of(timeline, events.take(events.midpoints > learn_until), learn_until, period)
    rhythm = Rhythm.learn(timeline.time, setting, events.dated, options.timezone or events.timezone)
    rehearsal = Trial(timeline, setting, rhythm, setting.start - 1, learn_until, least_score=0, thresholds={})
    false_alarms = default_false_alarms(setting.n_records, n_with_new_labels(rehearsal))
    false_alarms = float(options.false_alarms or false_alarms)
    rehearsal = replace(rehearsal, least_score=-np.log10(false_alarms))

    detectors: list[Detector] = [Signals(rehearsal), NewLabels(rehearsal)]
    thresholds = {}
    needed_from = learn_until + 1
    if len(timeline):
        sequences = Sequences(rehearsal)
        detectors += [Rates(rehearsal), Silences(rehearsal), sequences]
        if setting.has_cases:
            cases = Cases(rehearsal)
            detectors.append(cases)
            needed_from = cases.open_since
        else:
            detectors += [Mixes(rehearsal), Peers(rehearsal)]
        rehearsed = [each for detector in detectors for each in detector.find(rehearsal)]
        thresholds = calibrate(rehearsed, setting, false_alarms)
        reach = sequences.reach(replace(rehearsal, thresholds=thresholds))
        needed_from = max(min(needed_from, learn_until - reach), setting.start)
    return Model(
        setting, rhythm, timeline.entities, timeline.labels, detectors, false_alarms, thresholds, needed_from
    )
