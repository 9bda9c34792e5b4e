"""The options of `anomalies`, and of the alert `anomaly`."""

from decimal import Decimal

from farpam_core.options.declare import Options, option
from farpam_core.options.mining import RecordOptions, ScopeOptions
from farpam_core.options.values import share, text

#: The options for records that have a meaning here, beside the scope. The data says what a record is.
LABEL_OPTIONS = ("include", "exclude", "group", "horizon", "uncertainty")
UNUSED = tuple(RecordOptions.specs().keys() - {*ScopeOptions.specs(), "timezone", *LABEL_OPTIONS})


class FalseAlarmOptions(Options):
    heading = "Anomalies"

    false_alarms: Decimal | None = option(
        share,
        "SHARE",
        "The share of usual records that may be anomalies. Default: from 0.002 to 0.1, as the data allows.",
    )


class AnomalyOptions(FalseAlarmOptions, RecordOptions):
    """What is learned from, and how unusual an anomaly must be."""

    heading = "Anomalies"

    learn_until: str | None = option(
        text, "TIME", "Learn from the events up to this time. Default: all but the latest day."
    )
