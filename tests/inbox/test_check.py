"""`farpam check` tries the configuration on the inbox."""

from daemons import HEADER


def check(site, cli, toml, status=0):
    site.config.write_text(f'inbox = "in"\nstate = "st"\n{toml}')
    ran = cli("check", "--config", site.config, status=status)
    return ran.stdout + ran.stderr


def test_each_format_is_tried_and_options_that_none_uses_are_named(site, cli):
    site.append(HEADER + "m,a,2026-01-01\n")
    site.append('{"entity": "m", "event": "a", "time": "2026-01-02"}\n', "b.jsonl")
    said = check(site, cli, 'sheet = "Alarms"\ndelimiter = ","\n')
    assert "a.csv can be read" in said and "b.jsonl can be read" in said
    assert "`sheet` is not used" in said or "--sheet is not used" in said
    assert "delimiter" not in said


def test_durations_are_tried_on_the_times_of_the_inbox(site, cli):
    site.append(HEADER + "m,a,2026-01-01\n")
    assert "would fail" in check(site, cli, "window = 5\n")
    assert "would fail" not in check(site, cli, 'window = "5m"\n')


def test_options_for_readings_are_named_where_no_source_takes_them(site, cli):
    sources = '[sources.sensors]\nfiles = "s*"\nsignal = "heat"\n[sources.alarms]\nfiles = "a*"\n'
    assert "`levels` is not used" in check(site, cli, "levels = 5\n")
    assert "is not used" not in check(site, cli, f"levels = 5\n{sources}")
    assert "source alarms: `levels` is not used" in check(site, cli, f"{sources}levels = 5\n")


def test_options_that_can_suit_no_data_are_refused(site, cli):
    assert "number of positions" in check(site, cli, 'clock = "position"\nwindow = "5m"\n', status=2)
