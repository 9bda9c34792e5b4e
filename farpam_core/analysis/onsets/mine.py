"""Mines the stretches around onsets, and counts their patterns in the control stretches."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from farpam_core.analysis.onsets.contrast import Contrast
from farpam_core.analysis.onsets.spans import Onsets
from farpam_core.analysis.statistics import contrast
from farpam_core.data.events import Events
from farpam_core.data.result import Result
from farpam_core.matching.patterns import count_records
from farpam_core.mining.engines import Census
from farpam_core.mining.incremental.miner import Miner
from farpam_core.mining.mine import answer, limits_of
from farpam_core.options.mining import MiningOptions
from farpam_core.options.onsets import ContrastOptions
from farpam_core.runtime.limits import Limits, Progress


def mine_around(
    events: Events, options: ContrastOptions, progress: Callable[[Progress], None] | None = None
) -> Contrast:
    return _mine(Onsets.of(events, options), options, replace(limits_of(options), progress=progress), False)


def job_miner(options: MiningOptions, seconds: float | None) -> Miner:
    """An unattended miner. Under `ContrastOptions` its result is empty until there is an onset.

    It then mines in full each time, since the controls move with every entity's last event.
    """
    if not isinstance(options, ContrastOptions):
        return Miner(options, unattended=True, seconds=seconds)
    cutting, limits = replace(options, horizon=None), limits_of(options, unattended=True)

    def mine_all(events: Events) -> Result:
        onsets = Onsets.of(events, cutting, may_be_none=True)
        return replace(_mine(onsets, cutting, limits, True, seconds), options=options)

    return Miner(options, mine_all=mine_all)


def _mine(
    onsets: Onsets, options: ContrastOptions, limits: Limits, unattended: bool, seconds: float | None = None
) -> Contrast:
    stretches, controls = onsets.stretches(), onsets.controls()
    result = answer(Census(stretches, options.engine), options, limits, unattended, seconds)
    counts = count_records(controls, result.tree.labels, *result.tree.spell(result.nodes))
    is_commoner = result.counts * np.int64(len(controls)) > counts * len(stretches)
    p = np.where(is_commoner, contrast(result.counts, len(stretches), counts, len(controls)).p_value, 1)
    # The patterns were chosen for being frequent in the stretches, so every one that could have been counts
    # as tested: with L labels there are L^k of length k, and they share 1 / 2^k of the error allowed.
    n_labels = len(np.union1d(stretches.label, controls.label)) * (2 if options.ties == "together" else 1)
    evidence = np.log(p.clip(1e-300)) + result.lengths * np.log(2 * max(n_labels, 1))

    control_count, adjusted_p = np.zeros(len(result.tree), np.int64), np.ones(len(result.tree))
    control_count[result.nodes], adjusted_p[result.nodes] = counts, np.exp(evidence.clip(max=0))
    return Contrast.of(result[np.lexsort((evidence, ~is_commoner))], len(controls), control_count, adjusted_p)
