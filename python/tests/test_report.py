"""The report in a real browser."""

import json
import os

import pytest
from conftest import run
from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("GNER_PIPE_TEST_CHROMIUM")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
MARKUP = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1><!--{data}"
LABEL = "<svg onload=window.ran=1>"
TEXTS = {
    "gapped": "🙂 Stiff neck and back since Monday",
    "nested": "The Bank of Peru (a+b) opened",
    MARKUP: f"Oslo {MARKUP}",
}
GOLD = {
    "gapped": [("ADR", [(2, 12)]), ("ADR", [(2, 7), (17, 21)])],
    "nested": [("ORG", [(4, 16)]), ("LOC", [(12, 16)])],
    MARKUP: [(LABEL, [(0, 4)])],
}
FOUND = {
    "gapped": [("ADR", [(2, 12)], 0.99), ("DATE", [(28, 34)], 0.3)],
    "nested": [("ORG", [(4, 16)], 0.9), ("ORG", [(12, 16)], 0.6)],
    MARKUP: [(LABEL, [(0, 4)], 0.8)],
}

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="GNER_PIPE_TEST_CHROMIUM is not set")


def write_table(mentions, path):
    def entity(label, spans, score=None):
        return {"label": label, "spans": spans, "score": score}

    rows = (
        {"id": key, "text": TEXTS[key], "entities": [entity(*each) for each in listed]}
        for key, listed in mentions.items()
    )
    path.with_suffix(".jsonl").write_text("\n".join(map(json.dumps, rows)))
    run("convert", path.with_suffix(".jsonl"), "-o", path)
    return path


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, which must then ask for nothing else and raise no error."""
    trouble, path = [], tmp_path / "report.html"

    def show(*arguments, **settings):
        run("report", *arguments, "-o", path)
        page = browser.new_page(offline=True, **settings)
        page.on("request", lambda it: it.url == path.as_uri() or trouble.append(it.url))
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.goto(path.as_uri())
        return page

    yield show
    assert trouble == []


@pytest.fixture
def scored(tmp_path):
    found = write_table(FOUND, tmp_path / "found.parquet")
    return found, "--gold", write_table(GOLD, tmp_path / "gold.parquet")


# Without its policy too, so that the second line of defence cannot hide a failure of the first.
@pytest.mark.parametrize("bypass_csp", [False, True])
def test_markup_in_a_text_an_id_or_a_label_stays_text(show, scored, bypass_csp):
    page = show(*scored, bypass_csp=bypass_csp)
    assert page.locator(".text").all_text_contents() == [t for t in TEXTS.values() for _ in "ab"]
    assert page.locator("article h3").all_text_contents() == list(TEXTS)
    assert LABEL in page.locator("#label option").all_text_contents()
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_each_filter_leaves_the_rows_that_match(show, scored):
    page = show(*scored)
    rows = page.locator("article h3")
    for field, value, expected in [
        ("Label", "LOC", ["nested"]),
        ("Label", LABEL, [MARKUP]),
        ("Shape", "discontinuous", ["gapped"]),
        ("Shape", "nested", ["nested"]),
        ("Error", "wrong label", ["nested"]),
        ("Error", "wrong boundary", []),
        ("Error", "any error", ["gapped", "nested"]),
    ]:
        page.get_by_role("combobox", name=field).select_option(label=value)
        expect(rows).to_have_text(expected)
        page.get_by_role("button", name="Clear").click()
        expect(rows).to_have_count(3)
    page.get_by_role("spinbutton", name="Least score").fill("0.85")
    expect(rows).to_have_text(["gapped", "nested"])
    page.get_by_role("spinbutton", name="Most score").fill("0.95")
    expect(rows).to_have_text(["nested"])


def test_a_discontinuous_mention_is_drawn_under_its_own_words_and_errors_are_named(show, scored):
    gold = show(*scored).locator(".text").first
    lanes = gold.locator(".lane[title='ADR: Stiff … back, missed']")
    drawn = lanes.evaluate_all("all => all.map(it => [it.parentNode.textContent, it.className])")
    assert "".join(words for words, kind in drawn if "part" in kind) == "Stiffback"
    assert "".join(words for words, kind in drawn if "gap" in kind) == " neck and "
    assert "missed" in lanes.first.get_attribute("data-caption")


def test_the_keyboard_is_enough_and_a_narrow_dark_screen_holds_it(show, scored):
    page = show(*scored, viewport={"width": 340, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 19, 23)"
    page.keyboard.type("/(A+B")
    expect(page.locator("mark")).to_have_text(["(a+b", "(a+b"])
    page.keyboard.press("Tab")
    page.keyboard.type("ADR")
    expect(page.get_by_role("status")).to_have_text("0 of 3 rows match.")


def test_figures_cover_every_row_while_a_stated_sample_is_drawn(show, scored, tmp_path):
    many = "SELECT concat(id, value) AS id, text, entities FROM t, range(1000)"
    run("sql", many, "-t", f"t={scored[0]}", "-o", tmp_path / "many.parquet")
    page = show(tmp_path / "many.parquet", "--examples=40")
    expect(page.locator("#totals")).to_contain_text("Mentions5,000")
    expect(page.locator("#sample")).to_contain_text("sample of 40 of the 3,000 rows")
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator("article")).to_have_count(40)
    expect(page.locator("article").nth(25)).to_be_focused()
