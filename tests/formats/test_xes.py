"""XES logs give their events with no options, and take the options that any table does."""

import gzip

import pytest

from farpam_storage.formats.batch import FileError
from reading_tools import at, bad_lines, batch_of, clean_events, events_in

SIX = at("2026-03-14 06:00")
TIME = '<date key="time:timestamp" value="2026-03-14T07:00:00.000+01:00"/>'


def text(key, value):
    return f'<string key="{key}" value="{value}"/>'


def event(name, *more, time=TIME):
    return f"<event>{text('concept:name', name)}{time}{''.join(more)}</event>\n"


def log(*traces):
    defaults = f'<global scope="event">{text("concept:name", "unknown")}</global>'
    body = "".join(f"<trace>{trace}</trace>" for trace in traces)
    return f'<log xmlns="http://www.xes-standard.org/">{text("concept:name", "all")}{defaults}\n{body}</log>'


NESTED = f'<string key="note" value="n">{text("concept:name", "inner")}</string>'
ORDERS = log(
    text("concept:name", "A") + text("id", "9") + event("R&amp;D é", NESTED, text("activity", "other")),
    event("pack", text("org:resource", "Ann")) + text("concept:name", "B"),
    event("cut"),
)
EVENTS = [("A", "R&D é", SIX), ("B", "pack", SIX), ("a.xes:3", "cut", SIX)]


def test_the_standard_keys_say_what_an_event_is():
    assert clean_events(ORDERS, "a.xes") == EVENTS
    assert clean_events(gzip.compress(ORDERS.encode()), "a.xes.gz") == EVENTS


def test_other_attributes_are_columns():
    found = clean_events(ORDERS, "a.xes", entity="org:resource", where="case:concept:name=B")
    assert found == [("Ann", "pack", SIX)]


def test_the_declared_encoding_holds_unless_one_is_given():
    data = f'<?xml version="1.0" encoding="ISO-8859-1"?>{ORDERS}'
    assert clean_events(data.encode("latin-1"), "a.xes") == EVENTS
    assert clean_events(data.encode("cp850"), "a.xes", encoding="cp850") == EVENTS


def test_an_event_without_a_name_or_time_is_a_bad_row():
    batch = batch_of(log(event("a") + event("b", time="") + f"<event>{TIME}</event>"), "a.xes")
    assert (events_in(batch), bad_lines(batch)) == ([("a.xes:1", "a", SIX)], [3, 4])


def test_a_log_without_times_has_positions():
    data = log(event("a", time="") + event("b", time=""))
    with pytest.raises(FileError, match=r"correct `time`.*'position'"):
        batch_of(data, "a.xes")
    assert clean_events(data, "a.xes", time="position") == [
        ("a.xes:1", "a", 10**6),
        ("a.xes:1", "b", 2 * 10**6),
    ]


def test_a_lifecycle_gives_starts_and_ends():
    steps = [event("weld", text("lifecycle:transition", step)) for step in ("start", "complete")]
    assert [label for _, label, _ in clean_events(log("".join(steps)), "a.xes")] == ["weld:end", "weld:start"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('<!DOCTYPE log [<!ENTITY a "b">]>' + ORDERS, "declares an entity"),
        (ORDERS[:-20], "cut short"),
        ("<html/>", "not XES"),
        ('<?xml version="1.0" encoding="Shift_JIS"?><log/>', "give `encoding`"),
    ],
)
def test_what_is_not_plain_xes_is_refused(data, message):
    with pytest.raises(FileError, match=message):
        batch_of(data, "a.xes")
