"""Finding things and reading them: the search, long names and small windows."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from daemons import Site
from dashboard.pages import START, VIEWS, ago, card, checked_page, send, settle, visit

pytestmark = pytest.mark.unchecked

LONG = "North hall, line 3, hydraulic press with a long name " + "unbroken" * 8
STEPS = [f"{LONG} step {number}" for number in range(9)]
CONFIGURATION = """
listen = 0
interval = 0
window = "10m"
period = "1d"
min_support = 0.05
max_length = 3
[alerts.any]
match = "9"
"""


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    chains = [["9", "Doors & locks", "trip"], ["97", "trip reset"], ["trip", "alarm"], STEPS]
    rows = [
        (f"{LONG} {number}", label, START + timedelta(days=4 * day + number, minutes=minute))
        for number, labels in enumerate(chains)
        for day in range(30)
        for minute, label in enumerate(labels)
    ]
    rows += [(name, "9", ago(seconds=5)) for name in (f"{LONG} 0", "Pump 9", "Pump 97")]
    with Site(tmp_path_factory.mktemp("plant")) as site:
        site.config.write_text(CONFIGURATION)
        site.start("--config", site.config)
        send(site, [*rows, (LONG, LONG, LONG)])
        site.append(f"{LONG.replace(',', '')},b\n1,2\n", f"{LONG}.csv")
        yield site


@pytest.fixture
def page(browser, plant):
    with checked_page(browser, plant) as opened:
        yield opened


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("9 ->", ["9 -> Doors & locks", "9 -> trip", "9 -> Doors & locks -> trip"]),
        ("97", ["97 -> trip reset"]),
        ('-> "trip"', ["9 -> trip", "Doors & locks -> trip", "9 -> Doors & locks -> trip"]),
        ("doors & LOCKS ->", ["Doors & locks -> trip"]),
        ("97 -> RES", ["97 -> trip reset"]),
        ("[", []),
    ],
)
def test_one_search_finds_patterns_and_rules(page, typed, found):
    visit(page, "patterns", sort="count")
    page.get_by_role("searchbox").fill(typed)
    expect(page.locator(".row .chain")).to_have_text(found)
    visit(page, "leads", search=typed)
    settle(page)
    expect(card(page, "Rules")).to_contain_text("Came true" if found else "Nothing matches")
    labels = {label for pattern in found for label in pattern.split(" -> ")}
    plain_rules = card(page, "Rules").locator(
        "tr", has_not_text=re.compile("no ")
    )  # and not those with an absence
    assert set(plain_rules.locator(".chip").all_inner_texts()) == labels
    assert set(page.locator(".box").all_inner_texts()) == labels


def test_the_same_search_finds_entities_by_a_part_of_their_names(page):
    for view, title in [("entities", "Entities"), ("alerts", "Alerts"), ("predictions", "Predictions")]:
        for typed, found in [
            ("UMP ->", {"Pump 9", "Pump 97"}),
            ("97 ->", {"Pump 97"}),
            ('"Pump 9"', {"Pump 9"}),
        ]:
            visit(page, view, search=typed)
            expect(page.get_by_role("searchbox")).to_have_value(typed)
            settle(page)
            assert set(card(page, title).locator(".entity").all_inner_texts()) == found, (view, typed)


def test_a_folded_pattern_opens_under_similar_and_is_found_by_its_copied_text(page):
    visit(page, "patterns")
    row = card(page, "Patterns").locator(".row", has_text="Doors & locks")
    link = row.get_by_role("link", name="similar")
    n_similar = int(link.inner_text().split()[0])
    link.click()
    page.reload()
    similar = card(page, "Similar").locator(".row")
    expect(similar).to_have_count(n_similar + 1)
    folded = similar.locator(".chain", has_text=re.compile("^Doors & locks -> trip$"))
    folded.select_text()
    copied = page.evaluate("String(getSelection())")
    assert copied == "Doors & locks -> trip"
    page.get_by_role("searchbox").fill(copied)
    expect(card(page, "Patterns").locator(".row .chain").first).to_have_text(copied)

    visit(page, "leads")
    link = card(page, "Rules").get_by_role("link", name=re.compile(r"^\d similar")).first
    n_similar = int(link.inner_text().split()[0])
    link.click()
    expect(card(page, "Similar").locator("tbody tr")).to_have_count(n_similar + 1)


#: Sets a font, and gives the page's width and whatever is cut off at the side of its card.
OVERFLOW = """async (font) => {
    const sheet = await new CSSStyleSheet().replace(font && `* { font: ${font} !important; }`);
    document.adoptedStyleSheets = [sheet];
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    const isCutOff = (node) => {
        const box = node.getBoundingClientRect();
        const holder = node.parentElement.closest(".card, #figures") ?? document.body;
        const frame = holder.getBoundingClientRect();
        return box.width && (box.left < frame.left - 1 || box.right > frame.right + 1);
    };
    const nodes = [...document.querySelectorAll("body *:not(.plot *, .ticks *, .graph svg *, .arrow *)")];
    return [document.documentElement.scrollWidth, nodes.filter(isCutOff).map((node) => node.outerHTML)];
}"""


def assert_fits(page):
    for width, font in [(1280, ""), (820, ""), (380, ""), (320, ""), (380, "bold 20px monospace")]:
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(OVERFLOW, font) == [width, []], (page.url, font)
    page.evaluate(OVERFLOW, "")


def test_long_names_are_whole_and_nothing_is_off_the_screen(page):
    page.goto(page.base)
    expect(page.get_by_role("button", name="Open")).to_be_visible()
    assert_fits(page)
    page.goto(page.link)
    expect(page.get_by_role("status")).to_have_text("Needs attention")
    for view in [*VIEWS, "entity"]:
        visit(page, view, entity=f"{LONG} 3", alert=1, pattern=f"{STEPS[0]} -> {STEPS[1]}", range="between")
        settle(page)
        assert_fits(page)
    expect(card(page, "Timeline").locator(".lane bdi")).to_have_text(STEPS)

    page.set_viewport_size({"width": 1280, "height": 700})
    visit(page, "leads", search="step")
    expect(page.locator(".box")).to_have_count(len(STEPS))
    assert sorted(page.locator(".box").all_inner_texts()) == STEPS
    assert min(box.bounding_box()["width"] for box in page.locator(".box").all()) > 150, "it is not shrunk"

    visit(page, "patterns", search="step")
    card(page, "Witnesses").get_by_role("link", name=f"{LONG} 3").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"{LONG} 3")
