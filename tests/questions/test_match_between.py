"""`a -> !b -> c`: labels that must not come between two steps."""

import random
from itertools import combinations

import numpy as np
import pytest

import farpam
import twin
from farpam_core.data.records import cut
from farpam_core.matching.occurrences import completions, starts
from farpam_core.options.mining import RecordOptions
from farpam_core.pattern_text import WrittenPattern
from farpam_core.runtime.limits import Limits
from samples import events_of, random_constraints, random_cuts, random_rows

SEEDS = range(150)


def random_pattern(rng, options, may_repeat, absent=None):
    """Unless it `may_repeat`, no label is in two steps, or absent beside a step that has it."""
    n_steps = rng.choice([2, 2, 3, 3, 4])
    labels = rng.choices("aabc", k=n_steps) if may_repeat else rng.sample("abcd", n_steps)
    steps = [{label} for label in labels]
    if options["ties"] == "together" and rng.random() < 0.4:
        rng.choice(steps).update(set(rng.choice("abcd")) - set(() if may_repeat else labels))
    between = []
    for gap in range(n_steps - 1):
        allowed = set("abcdz") if may_repeat else set("abcdz") - steps[gap] - steps[gap + 1]
        between.append(set(rng.sample(sorted(allowed), min(len(allowed), rng.choice([0, 1, 1, 2])))))
    if not any(between):
        between[0] = {"z"}
    return WrittenPattern(
        tuple(tuple(sorted(step)) for step in steps), absent, tuple(tuple(sorted(gap)) for gap in between)
    )


def random_case(rng, n_entities, may_nest):
    """Rows and options. The times are exact, of one width for each label, or of any width."""
    widest = rng.choice([0, 0, 3] if may_nest else [0])
    rows = random_rows(rng, n_entities, 11, "abcd", rng.choice([4, 12]), widest)
    options = random_constraints(rng, "abcd", exact=widest == 0)
    if "max_inner_gap" in options and options["ties"] == "any":
        options["ties"] = "strict"
    return rows, options, widest > 0


def in_label_order(choices, record):
    """Those that take each label's events in their order, which decides what starts an occurrence."""
    return [
        places
        for places in choices
        if all(
            (record[i], i) < (record[j], j)
            for i, j in combinations(places, 2)
            if record[i][0] == record[j][0]
        )
    ]


def unanswered(pattern, record, whole, options):
    """The occurrences whose first event starts none with the last label. `whole` is where that may be."""

    def firsts(steps):
        choices = twin.choices_without(steps, pattern.between, whole, options | {"proven": False})
        return {places[0] for places in in_label_order(choices, whole)}

    left = firsts(pattern.steps) - firsts([*pattern.steps, [pattern.absent]])
    shift = next(place for place, event in enumerate(whole) if event is record[0]) if record else 0
    choices = in_label_order(twin.choices_without(pattern.steps, pattern.between, record, options), record)
    return [places for places in choices if places[0] + shift in left]


def expected_counts(pattern, rows, options):
    """For each record, the occurrences that count."""
    has_deadline = options.get("clock") != "position" and ("window" in options or "max_gap" in options)
    if "horizon" in options:
        end = max(row[2] + row[3] for row in rows)
        rows = [row for row in rows if row[2] + row[3] >= end - 2 * options["horizon"]]
    counts = []
    for entity in sorted({row[0] for row in rows}):
        cuts = twin.records_of([row for row in rows if row[0] == entity], **options)
        records = [twin.as_mined(record, **options) for record in cuts]
        for record in records:
            if pattern.absent is None:
                choices = twin.choices_without(pattern.steps, pattern.between, record, options)
            else:
                whole = [event for each in records for event in each] if has_deadline else record
                choices = unanswered(pattern, record, whole, options)
            counts.append(twin.most_segments(choices, record))
    return counts


@pytest.mark.parametrize("seed", SEEDS)
def test_every_start_and_completion_is_found(seed):
    rng = random.Random(seed)
    rows, options, is_nested = random_case(rng, 1, may_nest=True)
    parsed = RecordOptions.parse(options)
    records = cut(events_of(rows), parsed)
    if not len(records.events):
        return
    columns = records.events.label.tolist(), records.earliest // 10**6, records.latest // 10**6
    record = [(label, int(earliest), int(latest)) for label, earliest, latest in zip(*columns, strict=True)]
    for _ in range(4):
        pattern = random_pattern(rng, options, may_repeat=not is_nested)
        for find, steps, end in [
            (starts, pattern.steps, 0),
            (completions, [step[::-1] for step in pattern.steps], -1),
        ]:
            choices = twin.choices_without(steps, pattern.between, record, options)
            found = find(records, pattern.steps, Limits.of(parsed), pattern.between).tolist()
            fits = {tuple(record[place] for place in places) for places in choices}
            assert {tuple(record[row] for row in rows) for rows in found} <= fits
            ends = {places[end] for places in in_label_order(choices, record)}
            assert sorted(record[rows[end]] for rows in found) == sorted(record[place] for place in ends)
            assert bool(found) == bool(choices)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_counts_are_those_of_the_twin(seed):
    rng = random.Random(seed)
    count_by = rng.choice(["records", "occurrences"])
    rows, options, is_nested = random_case(rng, 4, may_nest=count_by == "records")
    options |= random_cuts(rng, "abcd", 12)
    absent = None if is_nested else rng.choice([None, None, rng.choice("abcd")])
    pattern = random_pattern(rng, options, may_repeat=not is_nested, absent=absent)
    if absent and pattern.labels.count(pattern.labels[0]) > 1:
        count_by = "records"

    def expected(options):
        counts = expected_counts(pattern, rows, options)
        return sum(counts) if count_by == "occurrences" else np.count_nonzero(counts)

    about = farpam.match(str(pattern), events_of(rows), count_by=count_by, **options).about()
    strictly = options | {"ties": "strict"} if options["ties"] == "any" else options
    assert about["count"] == expected(options)
    assert about["strict_count"] == expected(strictly | {"proven": True})


@pytest.mark.parametrize(
    ("pattern", "record", "options", "times"),
    [
        ("a -> !b -> c", "abc", {}, None),
        ("a -> !b -> c", "abac", {}, [2, 3]),
        ("a -> !a -> c", "aaxc", {}, [1, 3]),
        ("a -> !c -> c", "axcc", {"min_gap": 3}, None),
        ("a -> b -> !x -> c", "abxbc", {}, [0, 3, 4]),
        ("a -> b -> !x -> c", "abxbc", {"window": 3}, None),
        ("a -> !b -> c", [{"a", "b"}, "c"], {}, None),
        ("a -> !b -> c", [{"a", "b"}, "c"], {"ties": "strict"}, [0, 1]),
        ("a -> !b -> c", ["a", {"b", "c"}], {"ties": "together"}, [0, 1]),
        ("a -> !b -> c", "baxxxc", {"uncertainty": 2}, [1, 5]),
        ("a -> !b -> c", "baxxxc", {"uncertainty": {"b": 2}}, None),
    ],
)
def test_examples(pattern, record, options, times):
    rows = [("x", label, time, time) for time, step in enumerate(record) for label in step]
    found = farpam.match(pattern, events_of(rows), **options)
    assert [[step["time"] for step in row["witness"]] for row in found] == ([times] if times else [])


def test_an_event_of_another_record_does_not_hide_the_last_label():
    events = {"entity": ["x"] * 4, "event": list("bacd"), "time": [9, 10, 13, 14]}
    assert not farpam.match("a -> !b -> c -> !d", events, period=10, window=5, uncertainty={"b": 2})


def test_gaps_beyond_those_given_have_no_absence():
    options = RecordOptions.parse({})
    records = cut(events_of([("x", label, time, time) for time, label in enumerate("abxc")]), options)
    for find in (starts, completions):
        assert find(records, "abc", Limits.of(options), [["x"]]).tolist() == [[0, 1, 3]]


def test_the_spans_before_onsets():
    events = {"entity": list("xxxxyyy"), "event": list("abcFacF"), "time": [1, 2, 3, 4, 1, 3, 4]}
    found = farpam.match("a -> !b -> c", events, before="F", lookback=5)
    assert [row["entity"] for row in found] == ["y"]


def test_a_long_record_takes_one_sweep():
    """Trying each `a` with each `b` would not end."""
    labels = ["a", "b"] * 100_000 + ["x", "c"]
    events = {"entity": ["e"] * len(labels), "event": labels, "time": np.arange(len(labels))}
    assert not farpam.match("a -> !y -> b -> !x -> c", events)
    assert farpam.match("a -> !x -> b -> !y -> c", events)


def test_a_misspelt_label_is_pointed_out(tmp_path, cli):
    path = tmp_path / "door.csv"
    path.write_text("entity,event,time\nx,open,1\nx,badge,2\nx,enter,3\n")
    shown = cli("match", "open -> !Badge -> enter", path)
    assert "open -> !Badge -> enter is in 1 of 1 record" in shown.stderr
    assert "No event has the label 'Badge': did you mean 'badge'?" in shown.stderr


@pytest.mark.parametrize(
    ("pattern", "options", "message"),
    [
        ("a -> !a -> c", {}, "cannot have 'a' twice"),
        ("a -> !b -> c -> a", {}, "cannot have 'a' twice"),
        ("a -> !b -> c", {"count_by": "occurrences"}, "cannot be counted"),
    ],
)
def test_what_nested_intervals_rule_out(pattern, options, message):
    events = events_of([("x", "a", 0, 9), ("x", "a", 3, 4), ("x", "c", 12, 12)])
    with pytest.raises(farpam.OptionError, match=message):
        farpam.match(pattern, events, **options)


def test_what_else_is_refused():
    record = [list("abc")]
    with pytest.raises(farpam.OptionError, match="ties=strict"):
        farpam.match("a -> !b -> c", record, clock="position", max_inner_gap=1)
    with pytest.raises(farpam.OptionError, match="absence"):
        farpam.features(record, ["a -> !b -> c"])
    with pytest.raises(farpam.OptionError, match="one label or glob"):
        farpam.mine(record, min_count=1, contains="a -> !b -> c")


def test_no_events():
    assert not farpam.match("a -> !b -> c", farpam.Events.empty(), count_by="occurrences")
