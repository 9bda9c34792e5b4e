"""Mining as a job does: of all the records, or of the stretches around its onsets."""

from collections.abc import Mapping
from typing import Any

from farpam.questions.inputs import Inputs
from farpam_core.options.mining import MiningOptions
from farpam_core.options.onsets import ContrastOptions


def has_onsets(inputs: Inputs) -> bool:
    return inputs.config is not None and isinstance(inputs.config.job(inputs.job).mining, ContrastOptions)


def job_options(inputs: Inputs, given: Mapping[str, Any]) -> MiningOptions:
    """The options given, over all those of the job, `before` and `after` included."""
    return inputs.options(ContrastOptions if has_onsets(inputs) else MiningOptions, given)
