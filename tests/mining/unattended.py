"""A full run as a job makes it, to compare the incremental miner with."""

from farpam_core.data.records import cut
from farpam_core.mining.engines import RecordSearch
from farpam_core.mining.mine import limits_of, search_and_explain
from samples import listed


def mine_unattended(events, options, seconds=None):
    source = RecordSearch(cut(events, options), options)
    return search_and_explain(source, limits_of(options, unattended=True), unattended=True, seconds=seconds)


def summary(result):
    return (
        listed(result),
        result.n_records,
        result.n_events,
        result.min_count,
        result.max_length,
        result.cutback and result.cutback.partition(" The cause is")[0],  # that is as of the last full run
        result.exposure,
    )
