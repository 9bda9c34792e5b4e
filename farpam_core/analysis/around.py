"""Mines the spans around onsets, and tests how clearly each pattern is tied to them.

Before onsets, a pattern is judged as the rule that an onset follows it. After onsets, and under
`clock=position`, it makes no such rule, and is set against the control spans.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farpam_core.analysis.onsets.contrast import Contrast
from farpam_core.analysis.onsets.spans import Onsets
from farpam_core.analysis.rules.before import counter_before, rules_before
from farpam_core.analysis.rules.verdict import log_choices
from farpam_core.analysis.statistics import CountTables
from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.data.events import Events
from farpam_core.data.records import Records
from farpam_core.data.result import Result
from farpam_core.matching.patterns import count_records
from farpam_core.mining.engines import RecordSearch
from farpam_core.mining.incremental.miner import IncrementalMiner
from farpam_core.mining.mine import limits_of, search_and_explain
from farpam_core.options.mining import MiningOptions
from farpam_core.options.onsets import ContrastOptions
from farpam_core.runtime.limits import Limits, SearchProgress

#: Smaller p-values are raised to this, so that none is shown as 0.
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

    rule_lift = None
    if options.before and options.clock == "time" and len(result):
        counter = counter_before(onsets, spans, Limits.of(options))
        rules = rules_before(counter, result, width=int(result.lengths.max()))
        log_adjusted = rules.log_p
        is_commoner = rules.lift > 1
        rule_lift = _by_node(result, rules.lift, 0)
    else:
        is_commoner = result.counts.astype(np.int64) * len(controls) > in_controls * len(spans)
        log_adjusted = _against_controls(result, spans, controls, in_controls, is_commoner)

    control_count = _by_node(result, in_controls, 0)
    adjusted_p = _by_node(result, np.exp(log_adjusted.clip(np.log(_LEAST_P), 0)), 1)
    clearest_first = result[np.lexsort((log_adjusted, ~is_commoner))]
    return Contrast.of(clearest_first, len(controls), control_count, adjusted_p, rule_lift)


def _against_controls(
    result: Result, spans: Records, controls: Records, in_controls: Int64s, is_commoner: Bools
) -> Floats:
    """The logarithm of each pattern's adjusted p-value, by Fisher's exact test. It may be above 0."""
    tables = CountTables.of(result.counts, len(spans), in_controls, len(controls))
    log_p = np.where(is_commoner, tables.log_p_values(Limits.of(result.options)), 0)
    # The patterns were chosen for being frequent in the spans, so every one that could have been is counted.
    n_symbols = len(np.union1d(spans.label, controls.label))
    if result.options.ties == "together":
        n_symbols *= 2  # a label can begin a step or join one
    log_adjusted: Floats = log_p + result.lengths * log_choices(n_symbols)
    return log_adjusted


def _by_node(result: Result, values: NDArray[Any], elsewhere: int) -> NDArray[Any]:
    """The values of the result's patterns, as a column for all the nodes of its tree."""
    column = np.full(len(result.tree), elsewhere, values.dtype)
    column[result.nodes] = values
    return column
