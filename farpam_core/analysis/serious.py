"""Which labels sound like faults, for when nobody has named any."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from farpam_core.data.events import Texts

#: The gravest first. The first that finds any label is used. Each is sought at the start of a word.
_WORDS = (
    r"fail|fault|trip(s|ped)?\b|shutdown|breakdown|outage|emerg|e ?stop|fatal|crit|crash|panic|severe|major|"
    r"urgent|death|died|deceas|falls?\b|icu\b|scrap|reject|rework|abort|escalat|readmi|störung|ausfall|panne",
    r"err(or)?\b|stop|jam|overload|overheat|leak|anomal|fehler|défaut",
)
#: For a case, such as an order or a stay in hospital, these are bad outcomes too. For a machine they are not.
_WORDS_FOR_CASES = r"|return|reopen|cancel|complain|intensive|ic\b"
#: Where one word ends and the next begins with no space, as in `PumpTrip`, `fault_pt` and `error3`.
_JOINTS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|_")
#: A label that came fewer times has too few onsets to find a warning of.
_LEAST_EVENTS = 5


def sounding_serious(labels: Texts, has_cases: bool, describe: Callable[[str], str] = str) -> list[str]:
    """The most frequent first. `labels` are those of the events. `describe` gives all the words for one."""
    counts = np.bincount(labels.codes, minlength=len(labels.names))
    by_count = np.argsort(-counts, kind="stable").tolist()
    frequent = [labels.names[code] for code in by_count if counts[code] >= _LEAST_EVENTS]
    texts = {label: _JOINTS.sub(" ", describe(label)).casefold() for label in frequent}
    for words in _expressions(has_cases):
        found = [label for label in frequent if words.search(texts[label])]
        if found:
            return found
    return []


def _expressions(has_cases: bool) -> Iterator[re.Pattern[str]]:
    gravest, *others = _WORDS
    if has_cases:
        gravest += _WORDS_FOR_CASES
    for words in (gravest, *others):
        yield re.compile(rf"\b(?:{words})")
