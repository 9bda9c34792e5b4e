"""`seen = "LABEL"`: an alert for each event with this label. A whole kind of alert, as an example."""

from farpam.service.alerts.alert import Alert
from farpam.service.alerts.monitors.findings import FoundOccurrences
from farpam.service.alerts.monitors.occurrences import OccurrenceMonitor
from farpam.table.plain import plain_times
from farpam_core.data.labels import matching
from farpam_core.options.declare import Options, option
from farpam_core.options.values import text
from farpam_storage.store.alerts.alerted import Occurrence


class SeenOptions(Options):
    seen: str = option(text, "LABEL", "Alert on each event with this label.")


class SeenAlert(Alert[SeenOptions]):
    kind = "seen"
    key = "seen"
    own_group = SeenOptions

    @property
    def watched(self):
        return [self.own.seen]

    def monitor(self, context):
        return SeenMonitor(self, context)


class SeenMonitor(OccurrenceMonitor):
    reach = 0  # an occurrence is a single event

    def relevant_labels(self, reader):
        return self.alert.watched

    def is_relevant(self, labels):
        return matching(labels.names, self.alert.watched)[labels.codes]

    def find(self, reader, events, since):
        entities = events.entity.tolist()
        ticks = events.midpoints.tolist()
        times = plain_times(events.midpoints, events.dated)

        def make_alerts(indices):
            return [
                self.make_alert(
                    reader,
                    entity=entities[index],
                    ticks=ticks[index],
                    key=None,
                    time=times[index],
                    message=f"{entities[index]}: {self.alert.own.seen}",
                    details={},
                )
                for index in indices
            ]

        occurrences = [Occurrence(entity, "", at, at) for entity, at in zip(entities, ticks, strict=True)]
        return FoundOccurrences(occurrences, events.latest, make_alerts)


KIND = SeenAlert
