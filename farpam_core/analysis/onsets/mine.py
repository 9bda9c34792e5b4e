"""Mines the spans around onsets, and tests their patterns against the control spans."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from farpam_core.analysis.onsets.contrast import Contrast
from farpam_core.analysis.onsets.spans import Onsets
from farpam_core.analysis.statistics import CountTables
from farpam_core.data.events import Events
from farpam_core.data.result import Result
from farpam_core.matching.patterns import count_records
from farpam_core.mining.engines import RecordSearch
from farpam_core.mining.incremental.miner import IncrementalMiner
from farpam_core.mining.mine import limits_of, search_and_explain
from farpam_core.options.mining import MiningOptions
from farpam_core.options.onsets import ContrastOptions
from farpam_core.runtime.limits import Limits, SearchProgress

#: Smaller p-values are raised to this, so that their logarithms are finite.
_LEAST_P = 1e-300


def mine_around(
    events: Events, options: ContrastOptions, progress: Callable[[SearchProgress], None] | None = None
) -> Contrast:
    """The frequent patterns of the spans that `before` or `after` asks for."""
    limits = replace(limits_of(options), progress=progress)
    return _mine(Onsets.of(events, options), options, limits, unattended=False)


def job_miner(options: MiningOptions, seconds: float | None) -> IncrementalMiner:
    """The miner for a job of the daemon, which may take `seconds` for each run.

    A job with `before` or `after` is mined in full each time, since the controls move with every entity's
    last event. Its result is empty until there is an onset.
    """
    if not isinstance(options, ContrastOptions):
        return IncrementalMiner(options, unattended=True, seconds=seconds)
    without_horizon = replace(options, horizon=None)  # the miner applies that itself
    limits = limits_of(options, unattended=True)

    def mine_all(events: Events) -> Result:
        onsets = Onsets.of(events, without_horizon, may_be_none=True)
        contrast = _mine(onsets, without_horizon, limits, unattended=True, seconds=seconds)
        return replace(contrast, options=options)

    return IncrementalMiner(options, mine_all=mine_all)


def _mine(
    onsets: Onsets,
    options: ContrastOptions,
    limits: Limits,
    *,
    unattended: bool,
    seconds: float | None = None,
) -> Contrast:
    spans = onsets.spans()
    controls = onsets.controls()
    result = search_and_explain(RecordSearch(spans, options), limits, unattended=unattended, seconds=seconds)
    in_controls = count_records(controls, result.tree.labels, *result.tree.spell(result.nodes))

    tables = CountTables.of(result.counts, len(spans), in_controls, len(controls))
    is_commoner = tables.counts_a * len(controls) > tables.counts_b * len(spans)
    p_values = np.where(is_commoner, np.exp(tables.log_p_values(Limits.of(options))), 1)
    # The patterns were chosen for being frequent in the spans, so every one that could have been counts as
    # tested: with S symbols there are S^k of length k, and they share 1 / 2^k of the error allowed.
    n_symbols = len(np.union1d(spans.label, controls.label))
    if options.ties == "together":
        n_symbols *= 2  # a label can begin a step or join one
    log_adjusted = np.log(p_values.clip(_LEAST_P)) + result.lengths * np.log(2 * max(n_symbols, 1))

    control_count = np.zeros(len(result.tree), np.int64)
    control_count[result.nodes] = in_controls
    adjusted_p = np.ones(len(result.tree))
    adjusted_p[result.nodes] = np.exp(log_adjusted.clip(max=0))
    clearest_first = result[np.lexsort((log_adjusted, ~is_commoner))]
    return Contrast.of(clearest_first, len(controls), control_count, adjusted_p)
