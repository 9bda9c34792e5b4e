"""What each label is about: `pump:start` and `pump:end` have one *subject*, as have all events of a signal.

That an alarm repeats or ends, or that a signal comes back down, is no news.
"""

import re
from collections.abc import Sequence

from farpam_core.data.arrays import Int32s
from farpam_core.data.labels import renumber

#: What follows the subject in the label of something that lasts, of a crossing, and of a condition.
_ENDING = re.compile(
    r"(:band\d+)?:(start|end)\Z"
    r"|:(up|down)\d+\Z"
    r"|:(high|low|erratic|stuck|silent|extreme|normal)\Z"
)


def subjects_of(labels: Sequence[str]) -> Int32s:
    """For each label, the number of its subject. There are no more of those than labels."""
    subjects = [_ENDING.sub("", label) for label in labels]
    return renumber(subjects, sorted(set(subjects)))
