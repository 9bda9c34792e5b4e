"""`count_by=occurrences` in every question: the same counts as `mine`, and rates in place of supports."""

import json
import pickle
import random
import re
from collections import Counter

import pytest

import farpam
import twin
from farpam.sklearn import PatternFeatures
from farpam_core.errors import InputError, OptionError
from samples import events_of, random_constraints, random_cuts, random_rows

OCCURRENCES = {"count_by": "occurrences"}
FLAGS = ("--count-by", "occurrences", "--window", "5m")


def stream(labels, entity="m", step=1):
    return [(entity, label, step * time, step * time) for time, label in enumerate(labels)]


@pytest.fixture
def log(tmp_path):
    """Two entities over 20 days each. One has `a -> b` daily, and the other has it in the first five days."""
    rows = ["entity,event,time"]
    for entity, n_days in (("m", 20), ("n", 5)):
        rows += [f"{entity},on,2026-01-01 00:00", f"{entity},off,2026-01-21 00:00"]
        for day in range(1, n_days + 1):
            rows += [f"{entity},a,2026-01-{day:02} 10:00", f"{entity},b,2026-01-{day:02} 10:02"]
    (tmp_path / "log.csv").write_text("\n".join(rows) + "\n")
    return tmp_path / "log.csv"


def random_case(seed):
    rng = random.Random(seed)
    exact = seed % 2 == 0
    rows = random_rows(rng, 3, 9, "abc", 14, 0 if exact else 3)
    return rng, rows, random_constraints(rng, "abc", exact) | random_cuts(rng, "abc", 14) | OCCURRENCES


def test_every_format_has_a_rate_and_no_support(log, cli):
    def written(format):
        return cli("mine", log, *FLAGS, "--min-length", "2", "--format", format).stdout

    row = {"pattern": ["a", "b"], "count": 25, "support": None, "rate": 0.625}
    assert json.loads(written("jsonl")) == row
    document = json.loads(written("json"))
    assert (document["patterns"], document["observed"]) == ([row], 40 * 86400)
    assert document["headline"].endswith("at least 10 occurrences (0.25/day), any length.")
    assert document["advice"] == []
    assert written("csv") == 'pattern,count,support,rate\n"a -> b",25,,0.625\n'
    assert written("table").split() == ["count", "rate", "pattern", "25", "0.625/day", "a", "->", "b"]
    result = farpam.mine(log, **OCCURRENCES, window="5m", min_length=2)
    assert repr(result[0]) == "Pattern(events=('a', 'b'), count=25, support=None, rate=0.625)"
    frame = result.to_pandas()
    assert (frame["support"].isna().all(), frame["rate"].tolist()) == (True, [0.625])


def test_there_is_no_rate_without_time(tmp_path, cli):
    (tmp_path / "a.csv").write_text("entity,event,time\nm,a,1\nn,a,2\n")
    mined = cli("mine", tmp_path / "a.csv", *FLAGS[:2], "--min-count", "1", "--format", "jsonl")
    assert json.loads(mined.stdout) == {"pattern": ["a"], "count": 2, "support": None, "rate": None}
    assert farpam.match("a", tmp_path / "a.csv", **OCCURRENCES).about()["rate"] is None
    assert {row["rate"] for row in farpam.trend("a", tmp_path / "a.csv", **OCCURRENCES)} == {None}
    result = farpam.mine(tmp_path / "a.csv", **OCCURRENCES, min_count=1)
    assert result[0].rate is None
    with pytest.raises(InputError, match="no rates to compare"):
        farpam.diff(result, result)


def test_the_advice_leads_to_occurrences_and_then_to_a_window(log, cli):
    assert "one: try --count-by occurrences with a --window, or cut" in cli("mine", log).stderr
    assert "give a --window or --max-gap" in cli("mine", log, *FLAGS[:2], "--max-length", "2").stderr
    assert "count of 99: lower --min-count" in cli("mine", log, *FLAGS, "--min-count", "99").stderr


@pytest.mark.parametrize("seed", range(60))
def test_match_and_trend_agree_with_mine_and_the_twin(seed):
    rng, rows, options = random_case(seed)
    events = events_of(rows)
    mined = list(farpam.mine(events, min_count=1, max_length=3, **options))
    strict = dict(twin.mine(rows, max_length=3, proven=True, **options))
    in_records = [
        twin.occurrences_in(twin.as_mined(record, **options), options | {"max_length": 3})
        for record in twin.records_of(rows, **options)
    ]
    for pattern in rng.sample(mined, min(len(mined), 4)):
        found = farpam.match(pattern.events, events, **options, newest=rng.random() < 0.5)
        about = found.about()
        assert (about["count"], about["support"], about["rate"]) == (pattern.count, None, pattern.rate)
        assert about["strict_count"] == strict.get(pattern.events, 0)
        expected = [each[pattern.events] for each in in_records if each[pattern.events]]
        assert sorted(row["occurrences"] for row in found) == sorted(expected)
        for row in found if options.get("clock") != "position" else ():
            witness = iter((step["event"], step["earliest"], step["latest"]) for step in row["witness"])
            steps = [[next(witness) for _ in step] for step in pattern.events]
            assert [event[0] for step in steps for event in step] == list(
                "".join(map("".join, pattern.events))
            )
            assert twin.occurs(steps, [], options)
        bins = list(farpam.trend(pattern.events, events, **options))
        assert sum(each["count"] for each in bins) == pattern.count
        assert sum(each["observed"] for each in bins) == pytest.approx(about["observed"])
        # A label that never comes takes nothing away.
        labels = Counter(step["event"] for step in found[0]["witness"])
        if labels[found[0]["witness"][0]["event"]] == 1:
            absent = farpam.match(f"{about['pattern']} -> !z", events, **options)
            assert absent.about()["count"] == pattern.count


@pytest.mark.parametrize(
    ("pattern", "labels", "count"),
    [
        ("a -> b", "aabb", 1),
        ("a -> !b", "aaxxxabxa", 3),
        ("a -> b -> !c", "aabxxabcxab", 2),
        ("z -> !b", "ab", 0),
    ],
)
def test_occurrences_do_not_interleave(pattern, labels, count):
    assert farpam.match(pattern, events_of(stream(labels)), **OCCURRENCES, window=2).about()["count"] == count


def test_the_delays_are_of_all_occurrences_and_the_newest_is_the_last():
    found = farpam.match("a -> b", events_of(stream("abaxxbaxxb")), **OCCURRENCES, newest=True)
    assert (found.about()["delays"], found[0]["witness"][0]["time"]) == ([3], 6)


def test_a_trend_bins_occurrences_by_when_they_happen(log):
    trend = pickle.loads(pickle.dumps(farpam.trend("a -> b", log, **OCCURRENCES, window="5m", exclude="o*")))
    days = [(row["start"][5:10], row["observed"] / 86400, row["count"], row["rate"]) for row in trend]
    assert days == [("12-29", 8, 8, 1), ("01-05", 14, 8, 8 / 14), ("01-12", 14, 7, 0.5), ("01-19", 4, 2, 0.5)]


def test_diff_compares_rates():
    def mined(labels):
        return farpam.mine(events_of(stream(labels)), **OCCURRENCES, min_count=2, max_length=1)

    before = mined("aabbccccxxz")  # over 10 units
    after = mined("aaaabbccccccccccddddz")  # over 20
    changes = {row["pattern"][0]: row for row in farpam.diff(before, after)}
    assert {label: (row["change"], round(row["least_change"], 9)) for label, row in changes.items()} == {
        "b": ("fell", -0.1),
        "c": ("rose", 0.1),
        "d": ("appeared", 0.1),
        "x": ("vanished", -0.15),
    }
    sides = [changes["d"][f"{name}_{side}"] for name in ("support", "rate") for side in ("before", "after")]
    assert sides == [None, None, None, 0.2]
    assert {row["pattern"][0] for row in farpam.diff(before, after, min_change=0.5)} == set("bdx")
    with pytest.raises(InputError, match="earlier result counts records and the later one occurrences"):
        farpam.diff(farpam.mine([["a"]]), after)


def test_diff_of_files_shows_rates(log, cli):
    later = log.with_name("later.csv")
    later.write_text(re.sub(r"(?m)^n,.*\n", "", log.read_text()))
    table = cli("diff", log, later, *FLAGS, "--min-length", "2").stdout
    assert table.splitlines()[1] == "rose    25 (0.625/day)  20 (1/day)  +0.375/day  a -> b"


@pytest.mark.parametrize("more", [{}, {"closed": True}, {"maximal": True}])
def test_a_sweep_chooses_round_counts(more, tmp_path):
    events = events_of(stream(random.Random(1).choices("abc", k=900)))
    options = OCCURRENCES | more | {"window": 3}
    sweep = farpam.sweep(events, **options)
    assert [row["min_count"] for row in sweep] == [200, 100, 50, 20, 10, 5]
    for row in sweep:
        expected = len(farpam.mine(events, **options, min_count=row["min_count"]))
        assert (row["min_support"], row["patterns"]) == (None, expected)
    if not more:
        assert sweep.plot().axes[0].get_xlabel() == "count"


def test_features_and_the_transformer_choose_their_columns_by_occurrences():
    options = OCCURRENCES | {"min_count": 3, "min_length": 2, "window": 1, "values": "occurrences"}
    assert farpam.features([list("ababab")], **options).matrix.toarray().tolist() == [[3]]
    transformer = PatternFeatures(**options).fit([list("ababab")])
    assert transformer.transform([list("abab"), list("ba")]).toarray().tolist() == [[2], [0]]


@pytest.mark.parametrize(
    ("question", "options", "cause"),
    [
        (farpam.mine, {"before": "b", "lookback": 2}, "count the spans"),
        (farpam.match, {"pattern": "a", "after": "b", "lookback": 2}, "count the spans"),
        (farpam.match, {"pattern": "a -> a -> !b"}, "first label comes twice"),
        (farpam.compare, {"outcome": "b"}, "a comparison tests"),
        (farpam.sweep, {"min_support": 0.5}, "does not count those"),
    ],
)
def test_what_has_no_meaning_is_refused(question, options, cause):
    with pytest.raises(OptionError, match=cause):
        question(data=events_of(stream("abab")), **options, **OCCURRENCES)


def test_questions_inherit_it_from_a_job(site, log):
    site.config.write_text('window = "5m"\nmin_support = 0.5\n[jobs.default]\ncount_by = "occurrences"\n')
    site.append(log.read_text())
    site.once("--config", site.config)
    state = {"state": site.state}
    assert list(farpam.latest(**state)) == list(farpam.mine(log, **OCCURRENCES, window="5m"))
    assert farpam.list_snapshots(**state)[0]["count_by"] == "occurrences"
    assert farpam.match("a -> b", **state).about()["count"] == 25
    assert farpam.match("a -> b", **state, count_by="records").about()["count"] == 2
    assert farpam.match("a", **state, before="b", lookback="1h").about()["support"] == 1
    assert [(rule["if"], rule["then"]) for rule in farpam.rules(**state)] == [(["a"], "b")]
    assert farpam.compare(**state, entities="m", max_length=1)[0].support == 1


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ('[alerts.x]\nsupport = "a"\nrises = 0.1', "[alerts.x] `support` is a share of the records"),
        ('before = "b"\nlookback = 2', "count the spans"),
    ],
)
def test_a_configuration_is_refused_when_it_is_checked(site, cli, more, cause):
    site.config.write_text(f'count_by = "occurrences"\n{more}\n')
    checked = cli("check", "--config", site.config, status=2)
    assert cause in checked.stderr
