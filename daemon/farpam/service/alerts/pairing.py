"""Tells which occurrences have had their alert already.

An occurrence cannot be known by its events: a late event may take the place of one of them, and a later
reading or a reimport may move them. So each alert that was raised accounts for one occurrence of those that
are there now, and only the rest are new.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from farpam_storage.store.alerts.alerted import AlertedOccurrence, Occurrence


def pair(
    latest: Mapping[Occurrence, int], alerted: Iterable[AlertedOccurrence]
) -> dict[Occurrence, AlertedOccurrence]:
    """Each alert with its own occurrence if that is unchanged, and else with the nearest that has none.

    `latest` has the occurrences, each with the last time at which one of its events can have happened.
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
    for subject in changed.keys() & unpaired.keys():
        pairs |= _pair_nearest(unpaired[subject], latest, changed[subject])
    return pairs


def _pair_nearest(
    occurrences: list[Occurrence], latest: Mapping[Occurrence, int], alerted: list[AlertedOccurrence]
) -> dict[Occurrence, AlertedOccurrence]:
    """The alerts with the least choice choose first, so that as many as possible find an occurrence."""
    firsts = np.array([each.first for each in occurrences])
    lasts = np.array([each.last for each in occurrences])
    ends = np.array([latest[each] for each in occurrences])
    is_free = np.ones(len(occurrences), np.bool_)
    pairs = {}
    for each in sorted(alerted, key=lambda each: each.known_until):
        was = each.occurrence
        can_be_it = (firsts <= was.last) | (ends <= each.known_until)
        choices = np.flatnonzero(is_free & can_be_it)
        if len(choices):
            distances = np.maximum(firsts[choices] - was.last, was.first - lasts[choices])
            nearest = choices[distances.argmin()]
            is_free[nearest] = False
            pairs[occurrences[nearest]] = each
    return pairs
