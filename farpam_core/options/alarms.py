"""The options of `alarms`."""

from farpam_core.options.choice import ECHO_ENDINGS
from farpam_core.options.declare import option
from farpam_core.options.mining import RecordOptions, ScopeOptions
from farpam_core.options.values import choice
from farpam_core.times import Duration

#: The options for records that have no meaning here: the standard says how time is cut up.
UNUSED = tuple(
    RecordOptions.specs().keys() - {*ScopeOptions.specs(), "timezone", "include", "exclude", "horizon"}
)
_TABLES = ("labels", "measures", "floods", "groups", "remedies", "load", "standing")


class AlarmOptions(RecordOptions):
    """Which alarms count, and which table to give."""

    heading = "Alarm health"

    show: str = option(choice(*_TABLES), "|".join(_TABLES), "The table to give. Default: labels.", "labels")
    fleeting: Duration = option(
        Duration.parse,
        "DURATION",
        "An alarm that clears within this time, and stays away, is fleeting. Default: 5s.",
        default=Duration.parse("5s"),
    )

    @property
    def of_labels(self) -> RecordOptions:
        """`include` and `exclude` for the labels of alarms, which have no `:start`. Ends are no alarms."""
        include = tuple(glob.removesuffix(":start") for glob in self.include)
        of_alarms = [glob for glob in self.exclude if not glob.endswith(ECHO_ENDINGS)]
        exclude = tuple(glob.removesuffix(":start") for glob in of_alarms)
        return RecordOptions(include=include, exclude=exclude)
