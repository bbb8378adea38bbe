"""The review page, in Chromium."""

import os
import shutil
import signal
from collections import defaultdict

import pytest
from helpers import cli, finish, missing, wait_until
from playwright.sync_api import expect, sync_playwright
from web_helpers import ROWS, is_same, labels_in, read_csv, url_of, write_csv

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=60_000)
MARKUP = (
    """<img src=x onerror="document.title='run'">'"</td><script>document.title='run'</script>"""
)


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)):
        missing("the page's tests need Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture
def tabs(browser):
    """Opens pages, none of which may fail in a script or ask anything of another site."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(60_000)

    def opened(url):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda own: own.url.startswith(url) or faults.append(own.url))
        page.goto(url)
        return page

    yield opened
    context.close()
    assert not faults


@pytest.fixture
def table(tmp_path):
    return write_csv(tmp_path / "people.csv", ROWS)


@pytest.fixture
def labels(tmp_path):
    return tmp_path / "labels.csv"


def shown(page):
    return tuple(page.locator(".pair tr:first-child th").all_text_contents()[:2])


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")


def press(page, key):
    """Return the pair that was shown."""
    pair = shown(page)
    page.keyboard.press(key)
    settled(page)
    return pair


def click(page, locator):
    locator.click()
    settled(page)


def search(page, words):
    page.get_by_role("link", name="Entities").click()
    page.get_by_role("searchbox").fill(words)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def downloaded(page, link=0):
    page.get_by_role("link", name="Quality").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="csv").nth(link).click()
    return download.value.path()


def test_labelling_by_keyboard_with_undo_and_changes(tabs, start, table, labels):
    process = start("review", table, "--labels", labels, "--http", 0, "--json")
    page = tabs(url_of(process))
    first, skipped, second = press(page, "y"), press(page, "s"), press(page, "n")
    assert len({first, skipped, second, shown(page)}) == 4
    assert labels_in(labels) == [(*first, "yes"), (*second, "no")]
    expect(page.locator("#count")).to_contain_text("2 answered")
    assert page.locator("mark").count()
    press(page, "u")
    assert (shown(page), labels_in(labels)) == (second, [(*first, "yes")])
    press(page, "u")
    assert press(page, "n") == skipped
    page.get_by_role("link", name="Answers").click()
    click(page, page.get_by_role("button", name="No").last)
    assert labels_in(labels) == [(*skipped, "no"), (*first, "no")]
    click(page, page.get_by_role("button", name="Take back").first)
    assert labels_in(labels) == [(*skipped, "no")]
    assert finish(process, signal.SIGINT) == {"records": len(ROWS), "answers": 1}


def test_two_tabs_and_a_kill_lose_no_answer(tabs, start, table, labels):
    process = start("review", table, "--labels", labels, "--http", 0)
    url = url_of(process)
    pages, given = [tabs(url), tabs(url)], []
    for page in pages * 4:
        word = "yes" if is_same(*shown(page)) else "no"
        given.append((*press(page, word[0]), word))
    process.kill()
    process.wait()
    assert labels_in(labels) == given and len({*given}) == 8
    waiting = press(pages[0], "y")
    expect(pages[0].get_by_role("alert")).to_contain_text("the server does not answer")
    url_of(start("review", table, "--labels", labels, "--http", url.rpartition(":")[2]))
    assert press(pages[0], "y") == waiting
    press(pages[1], "u")  # Its own last answer, and not the other tab's.
    assert labels_in(labels) == [*given[:-1], (*waiting, "yes")]


@pytest.mark.parametrize("command", ["review", "resolve"])
def test_taking_out_joining_and_downloading(tabs, start, table, labels, state, command, tmp_path):
    flags = ("--labels", labels) if command == "review" else ("--state", state)
    process = start(command, table, *flags, "--http", 0)
    url = url_of(process)
    if command == "resolve":
        wait_until(
            lambda: f'"records": {len(ROWS)}' in cli("inspect", state, "--json", status=None).stdout
        )
    page, members = tabs(url), defaultdict(list)

    def entities():
        return {row["id"]: row["entity"] for row in read_csv(downloaded(page))}

    for name, entity in entities().items():
        members[entity].append(name)
    (stray, *rest), (other, *_) = [own for own in members.values() if len(own) > 2][:2]
    search(page, stray)
    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=stray, exact=True))
    row.get_by_role("link", name="Why here").click()
    expect(page.get_by_role("heading")).to_have_text("These are one entity")
    expect(page.locator("main")).to_contain_text("are linked, with a probability")
    page.go_back()
    click(page, row.get_by_role("button", name="Take out"))
    page.locator("section", has=row).get_by_role("link", name="Join…").click()
    page.get_by_role("searchbox").fill(other)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    theirs = page.locator("section", has=page.get_by_role("rowheader", name=other, exact=True))
    click(page, theirs.get_by_role("button", name="Join this"))
    after = entities()
    assert after[stray] == after[other] and after[stray] not in map(after.get, rest)

    page.get_by_role("link", name="Entities").click()
    page.get_by_text("What the columns hold").click()
    page.get_by_label("town").select_option("code")
    settled(page)
    assert page.locator("option[selected]").all_text_contents().count("code") == 1
    out = tmp_path / "out.csv"
    if command == "resolve":
        cli("resolve", "--state", state, "--entities", out)
        assert "town': 'code" in cli("inspect", state).stdout
    else:
        cli("dedupe", table, "--labels", labels, "--kind", "town=code", "--full", "-o", out)
    assert downloaded(page, int(command == "review")).read_bytes() == out.read_bytes()


def test_an_audit(tabs, start, table, labels, tmp_path):
    page = tabs(url_of(start("review", table, "--labels", labels, "--http", 0)))
    for number in range(12):
        press(page, "y" if is_same(*shown(page)) or not number else "n")
    page.get_by_role("link", name="Quality").click()
    expect(page.locator("#change")).to_contain_text("of the matched pairs")
    click(page, page.get_by_role("button", name="Start an audit"))
    for _ in range(20):
        last = press(page, "y" if is_same(*shown(page)) else "n")
    press(page, "u")
    assert shown(page) == last
    expect(page.locator("#count")).to_contain_text("19 of 100")
    page.get_by_role("link", name="See the figures").click()
    flags = "--labels", labels, "--audit", tmp_path / "labels-audit.csv"
    low = cli("dedupe", table, *flags).stderr.partition("audited recall")[2].split()[1].strip("(")
    expect(page.locator("#recall")).to_contain_text(f"from {float(low):.0%} to")
    assert len(labels_in(labels)) == 12


def test_markup_is_text_and_thirty_columns_fit_a_phone(tabs, start, labels, tmp_path):
    rows = [
        row
        | {"id": f"{MARKUP}&/{row['id']}", MARKUP: MARKUP}
        | {f"note {n}": f"{row['street']} {'x' * 5 * n}" for n in range(23)}
        for row in ROWS[:80]
    ]
    table = write_csv(tmp_path / "<b>.csv", rows)
    page = tabs(url_of(start("review", table, "--labels", labels, "--http", 0)))
    page.set_viewport_size({"width": 375, "height": 667})
    expect(page.get_by_role("button", name="Yes")).to_be_in_viewport()
    assert page.get_by_role("rowheader").count() >= 28
    assert page.get_by_role("cell", name=MARKUP, exact=True).count() == 2
    pair = press(page, "y")
    assert labels_in(labels) == [(*pair, "yes")] and pair[0].startswith(MARKUP)
    for link in "Label", "Answers", "Entities", "Why here":
        page.get_by_role("link", name=link).first.click()
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("img, b, main script").count() == 0 and page.title() != "run"
        assert page.evaluate("document.documentElement.scrollWidth") == 375
