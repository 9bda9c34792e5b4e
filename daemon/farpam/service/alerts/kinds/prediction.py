"""`predict = GLOB`: an alert when such a label becomes likely. Imports nothing heavy."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar

from farpam.jobs import Job
from farpam.service.alerts.alert import Alert
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import RecordOptions
from farpam_core.options.prediction import WARNING_PROBABILITY, ModelOptions, PredictOptions
from farpam_core.options.resolve import resolve
from farpam_core.options.values import share, text
from farpam_core.times import Duration

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext
    from farpam.service.alerts.names import SeenNames


class PredictionAlertOptions(Options):
    predict: tuple[str, ...] = option(
        text, "GLOB", "Alert when one of these labels becomes likely.", repeats=True
    )
    probability: Decimal = option(
        share, "SHARE", "How likely, for `predict`. Default: 0.5.", default=WARNING_PROBABILITY
    )


class PredictionAlert(Alert[PredictionAlertOptions]):
    kind = "prediction"
    key = "predict"
    own_group = PredictionAlertOptions
    record_group = ModelOptions
    learns = True
    fields: ClassVar[dict[str, Any]] = {"event": "", "probability": 0.0, "until": "", "reasons": ""}

    record_options: PredictOptions

    @classmethod
    def resolve_record_options(
        cls, own: PredictionAlertOptions, given: Mapping[str, Any], job: Job
    ) -> PredictOptions:
        """With `lead` or `quiet`, the labels are those of `before`, and only their onsets count."""
        if given.get("before", own.predict) != own.predict:
            raise OptionError(
                "`predict` names the labels", "for their onsets, give `lead` or `quiet` with it"
            )
        wanted = {"then": own.predict, "min_probability": own.probability}
        if given.keys() & {"before", "lead", "quiet"}:
            wanted |= {"then": (), "before": own.predict}
        return resolve(PredictOptions, job=job.inherited(RecordOptions), table=given, alert=wanted).options

    @property
    def watched(self) -> list[str]:
        return list(self.own.predict)

    @property
    def threshold(self) -> float:
        return float(self.own.probability)

    def with_threshold(self, threshold: float) -> "PredictionAlert":
        probability = Decimal(str(threshold))
        options = replace(self.record_options, min_probability=probability)
        return replace(self.with_own(probability=probability), record_options=options)

    def doubts(self, names: "SeenNames") -> Iterator[Message]:
        yield from super().doubts(names)
        yield from names.about_globs(self.own.predict, self.record_options)
        yield from names.about_choice(self.own.predict, self.record_options)

    def durations(self) -> Iterator[tuple[str, Duration | None]]:
        yield from super().durations()
        if self.record_options.clock == "time":
            for name in ("memory", "lead", "quiet"):
                yield name, getattr(self.record_options, name)

    def check(self) -> None:
        if self.record_options.window is None:
            raise OptionError("`predict` needs a `window`, to say how far to look ahead")
        super().check()

    def warnings(self, table: Mapping[str, Any]) -> Iterator[Message]:
        yield from super().warnings(table)
        if "then" in table:
            yield Message("`then` is not used: `predict` names the labels.")

    def monitor(self, context: "MonitorContext") -> "Monitor":
        from farpam.service.alerts.monitors.prediction import PredictionMonitor

        return PredictionMonitor(self, context, self.record_options)


KIND = PredictionAlert
