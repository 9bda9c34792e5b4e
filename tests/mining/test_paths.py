"""Each path of the depth-first engine runs where its paths.pxd says that it does, and counts rightly."""

from random import Random
from typing import NamedTuple

import numpy as np
import pytest

from farpam_core.mining.depthfirst import _engine, dispatch
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from samples import counts_by_matcher, events_of

FORMS = ["hits", "bits", "embeddings"]
OCCURRENCES = {"count_by": "occurrences"}


def sequences(n_records=40, length=12, n_labels=6, per_time=1):
    """Rows with random labels, so many of them at each time."""
    rng = Random(1)
    return [
        (f"e{record}", f"l{rng.randrange(n_labels)}", place // per_time, place // per_time)
        for record in range(n_records)
        for place in range(length)
    ]


def nested(n_intervals):
    return [("r", "a", i, 1000 - i) for i in range(n_intervals)]


def much_nested():
    """Each interval overlaps one more event than the next inside it, so every choice among them is a lane."""
    return nested(80) + [("r", "b", i, i) for i in range(80)]


def mostly_rare_labels():
    """Long records of a few common labels, which end with two hundred rare ones."""
    rows = sequences(n_records=4, length=600, n_labels=3)
    return rows + [(f"e{record}", f"rare{i}", 600 + i, 600 + i) for record in range(4) for i in range(200)]


class Case(NamedTuple):
    rows: list
    options: dict


#: The lines of the table in paths.pxd.
FIRST_FORMS = [
    ("hits", Case(sequences(), {})),
    ("hits", Case(sequences(), {"window": 5, "uncertainty": 1})),
    ("hits", Case(sequences(), {"ties": "strict", "uncertainty": 1})),
    ("hits", Case(nested(5), {"min_count": 1})),
    ("embeddings", Case(much_nested(), {"min_count": 1, "max_length": 4})),
    ("embeddings", Case(sequences(), {"clock": "position", "max_inner_gap": 1})),
    ("embeddings", Case(sequences(), {"max_gap": 2, "uncertainty": 1})),
    ("embeddings", Case(sequences(), {"min_gap": 2, "uncertainty": 1})),
    ("embeddings", Case(sequences(per_time=2), {"max_gap": 2, "ties": "any"})),
    ("bits", Case(sequences(), {"max_gap": 2})),
    ("bits", Case(sequences(per_time=2), {"max_gap": 2, "ties": "strict"})),
    ("bits", Case(sequences(per_time=2), {"ties": "together"})),
    ("hits", Case(sequences(), {"min_gap": 2})),
    ("hits", Case(sequences(per_time=2), {"ties": "strict", "window": 3})),
    ("embeddings", Case(sequences(), {"ties": "strict", "window": 0, "uncertainty": 1})),
    ("bits", Case(sequences(), {"ties": "together", "uncertainty": 1})),
    ("bits", Case(sequences(), {"ties": "together", "window": 5, "uncertainty": 1})),
    ("bits", Case(sequences(), {"ties": "strict", "window": 5, "uncertainty": {"l0": 2, "l1": 1}})),
    ("embeddings", Case(sequences(), {"ties": "together", "uncertainty": {"l0": 2}})),
    ("embeddings", Case(nested(5), {"min_count": 1, "ties": "strict", "window": 3})),
    ("bits", Case(sequences(), OCCURRENCES | {"window": 5, "uncertainty": 1})),
    ("bits", Case(sequences(per_time=2), OCCURRENCES | {"window": 5, "max_gap": 2, "ties": "together"})),
    ("embeddings", Case(sequences(), OCCURRENCES)),
    ("embeddings", Case(sequences(), OCCURRENCES | {"window": 5, "ties": "together", "uncertainty": 1})),
    ("embeddings", Case(nested(5), OCCURRENCES | {"min_count": 1, "window": 3})),
]

#: For each field of `PathsTaken` but the first forms, a case that takes it.
PATHS = {
    "left_wide_windows": Case(sequences(n_records=2, length=5000, n_labels=3), {"window": 2000}),
    "copied_plainly": Case(sequences(), {}),
    "copied_with_overlaps": Case(sequences(), {"uncertainty": 1}),
    "copied_with_bounds": Case(sequences(), {"min_gap": 2}),
    "dropped_covered_lanes": Case(sequences(n_labels=30), {"window": 5, "min_count": 3}),
    "hits_became_bits": Case(sequences(), {}),
    "counted_pairs_by_bytes": Case(sequences(length=160, n_labels=70), {"min_count": 12}),
    "counted_pairs_by_masks": Case(sequences(length=120, n_labels=63), {"window": 40, "min_count": 8}),
    "counted_hits_by_last_events": Case(sequences(length=600, n_labels=70), {"min_count": 38}),
    "counted_hits_by_records": Case(sequences(length=120, n_labels=80), {"window": 40, "min_count": 8}),
    "stepped_plainly": Case(sequences(), {}),
    "stepped_with_shifts": Case(sequences(), {"uncertainty": 1}),
    "stepped_within_gap": Case(sequences(), {"max_gap": 2}),
    "stepped_beside": Case(sequences(per_time=2), {"ties": "together"}),
    "stepped_among_overlaps": Case(sequences(), {"ties": "together", "uncertainty": 1}),
    "counted_segments_by_place": Case(sequences(length=60, n_labels=60), OCCURRENCES | {"window": 4}),
    "counted_segments_by_column": Case(sequences(), OCCURRENCES | {"window": 5}),
    "counted_by_place": Case(sequences(length=60, n_labels=30), {"max_gap": 2}),
    "counted_listed_places": Case(mostly_rare_labels(), {"ties": "together", "max_length": 2}),
    "counted_columns_by_last_events": Case(sequences(), {}),
    "counted_columns_by_records": Case(sequences(), {"window": 5}),
    "counted_with_checkpoints": Case(sequences(n_records=600), {}),
    "shrank_by_sifting": Case(sequences(n_records=3000, n_labels=8), {"max_length": 5}),
    "shrank_by_rebuilding": Case(
        sequences(n_records=600, length=10, n_labels=50), {"max_gap": 8, "max_length": 4}
    ),
}


def paths_taken(case, monkeypatch, engine=dispatch.DepthFirstSearch):
    """Mines the case, checks its counts with the matcher, and gives the paths of the search that answered."""
    searches = []

    def start_search(*arguments, **keywords):
        searches.append(engine(*arguments, **keywords))
        return searches[-1]

    monkeypatch.setattr(dispatch, "DepthFirstSearch", start_search)
    events = events_of(case.rows)
    options = MiningOptions.parse({"min_count": 2, "max_length": 3, "threads": 1} | case.options)
    result = mine(events, options)
    counts = counts_by_matcher(events, options, result.tree.labels, *result.tree.spell(result.nodes))
    assert np.array_equal(counts, result.counts)
    return searches[-1].paths_taken


@pytest.mark.parametrize(("form", "case"), FIRST_FORMS)
def test_the_constraints_choose_the_first_form(form, case, monkeypatch):
    taken = paths_taken(case, monkeypatch)
    assert [each for each in FORMS if taken[f"started_as_{each}"]] == [form]


@pytest.mark.parametrize("path", PATHS)
def test_each_path_runs(path, monkeypatch):
    if path == "shrank_by_sifting" and dispatch.DepthFirstSearch is _engine.DepthFirstSearch:
        pytest.skip("the portable build does not sift")
    assert paths_taken(PATHS[path], monkeypatch)[path]


def test_the_portable_build_shrinks_by_rebuilding(monkeypatch):
    taken = paths_taken(PATHS["shrank_by_sifting"], monkeypatch, _engine.DepthFirstSearch)
    assert taken["shrank_by_rebuilding"]
    assert not taken["shrank_by_sifting"]


def test_every_path_has_a_case_and_single_labels_take_none(monkeypatch):
    taken = paths_taken(Case(sequences(), {"max_length": 1}), monkeypatch)
    assert taken.keys() == PATHS.keys() | {f"started_as_{form}" for form in FORMS}
    assert not any(taken.values())
