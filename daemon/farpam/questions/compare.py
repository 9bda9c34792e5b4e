"""`compare`: the patterns that tell two groups apart."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from farpam.api import inputs_of
from farpam.questions.inputs import Inputs
from farpam.questions.jobs import has_onsets
from farpam.questions.query import QueryOptions, query
from farpam_core.analysis.compare import comparison as core
from farpam_core.analysis.compare.comparison import Comparison
from farpam_core.errors import OptionError
from farpam_core.messages import counted
from farpam_core.options.analysis import CompareOptions
from farpam_core.options.mining import RecordOptions
from farpam_core.options.resolve import overlay

#: If one side's records have this many times the events of the other's, the user is told what that does.
_UNEVEN = 1.25


def compare(data: Any = None, **options: Any) -> Comparison:
    """The patterns whose share differs between a group of records and the others, the most telling first.

    The group is the records that reach an `outcome`, of which only what came before it counts; or those of
    some `entities`, set `against` others or all the rest. Takes the options of `mine` too.
    """
    for name in ("entities", "against"):
        if hasattr(options.get(name), "tolist"):
            options[name] = options[name].tolist()
    inputs, (given, filters) = inputs_of(data, options, CompareOptions, QueryOptions)
    wanted, shown = options_for(inputs, given), QueryOptions.parse(filters)
    page = query(core.compare(inputs.events_for(wanted), wanted), shown).page
    assert isinstance(page, Comparison)
    return page


def options_for(inputs: Inputs, given: Mapping[str, Any]) -> CompareOptions:
    """The options given, over those of the job that say what the records are."""
    if given.get("against") in ([], (), set()):
        raise OptionError("`against` names no entity")
    if has_onsets(inputs):
        inputs.warn("the job's `before` or `after` is not used: whole records are compared.")
    return CompareOptions.parse(overlay(inputs.inherited(RecordOptions), given))


def about(comparison: Comparison) -> dict[str, Any]:
    return {
        "group_records": comparison.n_group,
        "other_records": comparison.n_others,
        "significant": int(np.count_nonzero(comparison.adjusted_p[comparison.nodes] <= comparison.alpha)),
        "telling": int(np.count_nonzero(comparison.telling[comparison.nodes])),
    }


def notes(comparison: Comparison) -> list[str]:
    totals = about(comparison)
    sizes = comparison.group_events / comparison.n_group, comparison.other_events / comparison.n_others
    limit = "" if comparison.max_length is None else f" and length up to {comparison.max_length:,}"
    sentences = [
        f"The group has {counted(comparison.n_group, 'record')} of {sizes[0]:,.1f} events on average, "
        f"against {comparison.n_others:,} of {sizes[1]:,.1f}.",
        f"Tested {counted(len(comparison), 'pattern')} "
        f"with a count of at least {comparison.min_count:,}{limit}: "
        f"{totals['significant']:,} significant at {comparison.alpha:g} after correction, of which "
        f"{totals['telling']:,} tell more than their parts.",
        comparison.cutback,
    ]
    if max(sizes) > _UNEVEN * min(sizes):
        side = "the group" if sizes[0] > sizes[1] else "the others"
        sentences.append(
            f"Longer records contain more patterns, so some favour {side} for that reason alone."
        )
    if comparison.n_unknown:
        sentences.append(f"Not in the data: {comparison.n_unknown:,} of the entities named.")
    return [sentence for sentence in sentences if sentence]
