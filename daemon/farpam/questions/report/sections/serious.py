"""Which labels a report seeks warnings of: those that were named, or else those that sound serious."""

from functools import partial

import numpy as np

from farpam.questions.report.study import Study
from farpam_core.analysis.serious import sounding_serious
from farpam_core.data.labels import matching
from farpam_core.errors import OptionError
from farpam_core.messages import SEE_LABELS, did_you_mean


def serious_labels(study: Study) -> list[str]:
    """The most frequent first."""
    globs = study.serious.before
    if not globs:
        return sounding_serious(study.events.label, study.has_cases, partial(_all_about, study))
    names = study.events.label.names
    codes = [name.removesuffix(":start") for name in names]
    for glob in globs:
        if not matching([*names, *codes], [glob]).any():
            hint = did_you_mean(glob, names, SEE_LABELS)
            raise OptionError("`before`: no event matches {glob!r}{hint}", glob=glob, hint=hint)
    is_named = matching(names, globs) | matching(codes, globs)
    by_count = np.argsort(-study.label_counts, kind="stable").tolist()
    return [names[code] for code in by_count if is_named[code]]


def _all_about(study: Study, label: str) -> str:
    return f"{study.words.name(label)} {study.severities.get(label.removesuffix(':start'), '')}"
