"""Tells which occurrences have had their alert already.

An occurrence cannot be recognised by its events: a late event may take the place of one of them, and a later
reading or a reimport may move them. So each alert that was raised accounts for one of the occurrences that
are there now, and only the rest are new.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from farpam_storage.store.alerts.alerted import AlertedOccurrence, Occurrence


def pair(
    latest: Mapping[Occurrence, int], alerted: Iterable[AlertedOccurrence]
) -> dict[Occurrence, AlertedOccurrence]:
    """Pairs each alerted occurrence with itself if it is still there, and else with the nearest free one.

    `latest` has the occurrences that are there now, each with the last time at which one of its events can
    have happened. Those that are missing from the result are new.
    """
    pairs: dict[Occurrence, AlertedOccurrence] = {}
    changed: dict[tuple[str, str], list[AlertedOccurrence]] = defaultdict(list)
    for each in alerted:
        if each.occurrence in latest and each.occurrence not in pairs:
            pairs[each.occurrence] = each
        else:
            changed[each.occurrence.entity, each.occurrence.label].append(each)

    unpaired: dict[tuple[str, str], list[Occurrence]] = defaultdict(list)
    for occurrence in sorted(latest.keys() - pairs.keys()):
        unpaired[occurrence.entity, occurrence.label].append(occurrence)
    for entity_and_label in changed.keys() & unpaired.keys():
        pairs |= _pair_nearest(unpaired[entity_and_label], latest, changed[entity_and_label])
    return pairs


def _pair_nearest(
    occurrences: list[Occurrence], latest: Mapping[Occurrence, int], alerted: list[AlertedOccurrence]
) -> dict[Occurrence, AlertedOccurrence]:
    """The alerts with the fewest choices choose first, so that as many as possible find an occurrence."""
    firsts = np.array([each.first for each in occurrences])
    lasts = np.array([each.last for each in occurrences])
    ends = np.array([latest[each] for each in occurrences])
    is_free = np.ones(len(occurrences), np.bool_)
    pairs = {}
    for each in sorted(alerted, key=lambda each: each.known_until):
        old = each.occurrence
        # An occurrence that began after the old one, and that ends beyond what was known, is really new.
        may_be_the_same = (firsts <= old.last) | (ends <= each.known_until)
        choices = np.flatnonzero(is_free & may_be_the_same)
        if len(choices):
            distances = np.maximum(firsts[choices] - old.last, old.first - lasts[choices])
            nearest = choices[distances.argmin()]
            is_free[nearest] = False
            pairs[occurrences[nearest]] = each
    return pairs
