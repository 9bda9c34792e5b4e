"""The matrix of records by patterns, and the scikit-learn transformer."""

import pickle
from itertools import groupby
from math import inf
from random import Random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import farpam
import twin
from farpam.sklearn import PatternFeatures
from farpam.table.writer import chunks_of
from farpam_core.errors import InputError, LimitError, OptionError
from samples import events_of, random_constraints, random_rows


def occurrences(pattern, record, options):
    """Cuts off the shortest stretch that contains the pattern, again and again."""
    labels = {label for step in pattern for label in step}
    count, stretch = 0, []
    options = options | {"max_length": sum(map(len, pattern)), "min_outer_gap": -inf}
    for _, events in groupby(sorted(record, key=lambda event: event[2]), key=lambda event: event[2]):
        stretch += [event for event in events if event[0] in labels]
        if pattern in twin.patterns_in(stretch, options):
            count, stretch = count + 1, []
    return count


def test_new_data_agrees_with_the_twin(monkeypatch):
    monkeypatch.setattr("farpam_core.matching.patterns._BITS_AT_ONCE", 8)
    most = 0
    for seed in range(70):
        rng = Random(seed)
        widest = rng.choice([0, 0, 4])
        options = random_constraints(rng, "abcd", exact=not widest)
        options.pop("min_outer_gap", None)
        old, new = (random_rows(rng, 3, 9, labels, 20, widest) for labels in ("abd", "abc"))
        patterns = farpam.mine(events_of(old), top=12, max_length=3, **options)[rng.randrange(2) :: 2]
        counted = farpam.features(events_of(new), patterns, values="occurrences")
        records = [[row for row in new if row[0] == entity] for entity in counted.entities]
        expected = [
            [occurrences(each.events, twin.as_mined(record, **options), options) for each in patterns]
            for rows in records
            for record in twin.records_of(rows)
        ]
        assert counted.matrix.toarray().tolist() == expected, seed
        assert (farpam.features(events_of(new), patterns).matrix != (counted.matrix > 0)).nnz == 0
        most = max(most, counted.matrix.toarray().max(initial=0))
    assert most >= 4


def test_columns_add_up_to_the_counts():
    for seed in range(60):
        rng = Random(seed)
        events = events_of(random_rows(rng, rng.choice([64, 65, 150]), 8, "abcd", 15))
        options = random_constraints(rng, "abcd", exact=True) | {
            "max_length": 4,
            "threads": rng.randint(1, 3),
        }
        found = farpam.features(events, period=10, min_count=3, **options)
        assert found.matrix.sum(axis=0).tolist() == found.patterns.counts.tolist(), seed


def test_occurrences_in_a_long_record():
    sequence = list("ab" + "x" * 50 + "aab" + "x" * 3 + "b") * 3000
    patterns = ["a -> b", "a -> a", "b -> a -> b", "b -> nothing"]
    assert farpam.features([sequence], patterns, values="occurrences").matrix.toarray().tolist() == [
        [6000, 4500, 3000, 0]
    ]
    assert farpam.features([sequence], "a -> x", values="occurrences", window=2).matrix[0, 0] == 6000


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "events.csv"
    rows = [f"=x,{label},{time}" for time, label in enumerate("ab" * 11)] + [
        "y,b,1",
        "y,a,2",
        "z,a,1",
        "z,b,5",
    ]
    path.write_text("\n".join(["entity,event,time", *rows]))
    return path


def test_the_command_in_every_form(cli, data, tmp_path):
    chosen = tmp_path / "chosen.jsonl"
    chosen.write_text(cli("mine", data, "--min-count", 2, "--min-length", 2, "--format", "jsonl").stdout)
    arguments = "features", data, "--patterns", chosen, "--pattern", "c", "--values", "occurrences"
    lines = ["entity,record,a -> b,b -> a,c", "'=x,0,11,10,0", "y,1,0,1,0", "z,1,1,0,0"]
    assert cli(*arguments, "--format", "csv").stdout.splitlines() == lines
    row = {"entity": "y", "record": 1, "features": {"b -> a": 1}}
    assert (
        cli(*arguments, "--format", "jsonl").jsonl()[1]
        == cli(*arguments, "--format", "json").json()["rows"][1]
        == row
    )
    assert "a -> b (x11)" in cli(*arguments).stdout
    assert "In no record: 1 pattern" in cli(*arguments, "--window", 1, "--output", tmp_path / "m.npz").stderr
    assert sparse.load_npz(tmp_path / "m.npz").toarray().tolist() == [[11, 10, 0], [0, 1, 0], [0, 0, 0]]
    with np.load(tmp_path / "m.npz") as saved:
        assert (saved["entity"].tolist(), saved["pattern"][0]) == (["=x", "y", "z"], "a -> b")
    assert "line 1" in cli("features", data, "--patterns", data, status=1).stderr


def test_a_data_frame_and_empty_answers(data):
    frame = farpam.features(data, min_count=2, min_length=2, limit=1).to_pandas()
    assert frame["a -> b"].to_dict() == {("=x", 0): 1, ("y", 1): 0, ("z", 1): 1}
    assert farpam.features(data, min_count=4).matrix.shape == (3, 0)
    assert farpam.features(events_of([]), ["a"], values="occurrences").matrix.shape == (0, 1)


def test_what_is_refused(data):
    with pytest.raises(OptionError, match="min_count"):
        farpam.features(data, ["a"], min_count=2)
    with pytest.raises(OptionError, match="absence"):
        farpam.features(data, ["a -> !b"])
    with pytest.raises(LimitError, match="matrix"):
        farpam.features([["a"]] * 2000, ["a"] * 1000, max_memory="20MB")


@parametrize_with_checks([PatternFeatures(min_count=1, max_length=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_samples_keep_their_order_and_may_be_empty_or_new():
    fitted = PatternFeatures(min_count=2, min_length=2).fit([["a", "b"], [], ["a", "c", "b"]])
    fitted = pickle.loads(pickle.dumps(fitted))
    assert fitted.get_feature_names_out().tolist() == ["a -> b"]
    assert fitted.transform([[], ["new"], ["b", "a"], ["a", "b"], []]).toarray().T.tolist() == [
        [0, 0, 0, 1, 0]
    ]
    assert fitted.transform([[]]).shape == (1, 1)
    with pytest.raises(TypeError, match="period"):
        PatternFeatures(period="1d")


def test_a_grid_search_over_entities_finds_the_window():
    """Both classes have a and then b, but one has them close together."""
    names, classes = list(range(60)), [0, 1] * 30
    rows = [(str(name), "a", 0, 0) for name in names]
    rows += [(str(name), "b", time, time) for name in names for time in [2 if classes[name] else 20]]
    features = PatternFeatures(events=events_of(rows), min_support=0.2)
    grid = {"patternfeatures__window": [1, 5, 50]}
    search = GridSearchCV(make_pipeline(features, LogisticRegression()), grid, cv=3).fit(names, classes)
    assert (search.best_params_, search.best_score_) == ({"patternfeatures__window": 5}, 1)
    assert clone(features).fit(names[:10]).patterns_.n_records == 10
    with pytest.raises(InputError, match="no entity 'nobody'"):
        search.predict(["nobody"])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("columns", ["seq", ["seq"]])
@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_a_column_of_sequences_keeps_its_order_and_gives_a_data_frame(make, columns, output):
    frame = make({"seq": [["a", "b"], ["b", "a"], None, ["a", "c", "b"]], "age": [1, 2, 3, 4]})
    steps = ColumnTransformer([("p", PatternFeatures(min_count=2, min_length=2), columns)])
    found = clone(steps.set_output(transform=output)).fit_transform(frame)
    assert type(found).__module__.startswith(output)
    assert (list(found.columns), list(found["p__a -> b"])) == (["p__a -> b"], [1, 0, 0, 1])


def test_a_column_of_entities_may_hold_floats():
    events = events_of([("12345678901", "a", 0, 0), ("2", "b", 0, 0)])
    features = PatternFeatures(events=events, min_count=1, include="a")
    found = features.fit_transform(pd.DataFrame({"id": [2.0, 12345678901.0]}))
    assert found.toarray().tolist() == [[0], [1]]


def tied_events():
    """The entities c0 to c9 have a and then b before a fault. n0 to n9 have a and b at one time."""
    steps = {"c": [("a", 1), ("b", 2), ("fault", 3)], "n": [("a", 1), ("b", 1)]}
    return [
        {"entity": f"{kind}{number}", "event": label, "time": time}
        for kind in steps
        for number in range(10)
        for label, time in steps[kind]
    ]


def test_features_are_counted_under_the_ties_of_their_result():
    found = farpam.compare(tied_events(), outcome="fault")
    assert farpam.features(tied_events(), found).to_pandas()["a -> b"].sum() == 10
    assert farpam.features(tied_events(), found, ties="any").to_pandas()["a -> b"].sum() == 20


@pytest.mark.parametrize(("line", "ties"), [("", None), ('ties = "any"', "any")])
def test_the_ties_that_a_job_gives_hold_where_the_default_is_another(tmp_path, line, ties):
    config = tmp_path / "farpam.toml"
    config.write_text(f'state = "state"\n{line}\n')
    assert farpam.compare(tied_events(), config=config, outcome="fault").options.ties == (ties or "strict")
    assert farpam.rules(tied_events(), config=config).options.ties == (ties or "together")
    before = farpam.mine(tied_events(), config=config, before="fault", lookback=5)
    assert before.options.ties == (ties or "together")


def test_a_long_table_does_not_suggest_limit_which_chooses_columns(cli, tmp_path):
    file = tmp_path / "many.csv"
    file.write_text("entity,event,time\n" + "".join(f"e{number},a,1\n" for number in range(30)))
    assert "Showing 25 of 30: --format csv shows all." in cli("features", file).stderr


@pytest.mark.parametrize("format", ["json", "csv"])
def test_a_wide_matrix_is_written_in_small_chunks(format):
    """So an answer that is too large for HTTP is refused before it has taken the memory."""
    found = farpam.features([list("abcdefghijk")] * 500, min_count=1)
    sizes = []
    chunks = list(chunks_of(found, format, check_size=sizes.append))
    assert found.matrix.shape == (500, 2047)
    assert max(sizes) < sum(map(len, chunks)) / 5
