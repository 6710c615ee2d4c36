import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.report import folder
from tests.samples import FLEET, RUN

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert program, f"Put one of {BROWSERS} on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a run's page, which must raise no error and fetch nothing."""
    page = browser.new_page()
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    address = (tmp_path / folder.PAGE).as_uri()

    def open_page(run, fragment=""):
        folder.write(run, tmp_path)
        page.goto(address + fragment)
        return page

    yield open_page
    page.close()
    assert (errors, requests) == ([], [address])


def visible_cases(page):
    return [name.partition("::")[2] for name in page.locator("tr.case:visible th").all_inner_texts()]


def test_runtimes_stand_in_order_beside_the_first_change(show):
    page = show(RUN)
    assert page.locator("#grid thead th").all_inner_texts() == ["Case", "2.9", "2.15", "2.22", "Changes in"]
    assert page.locator("tr.failing td").last.inner_text() == "2.15"


@pytest.mark.parametrize(
    ("label", "cases"),
    [
        ("Failing", ["test_breaks_<b>[reference]"]),
        ("Differs between runtimes", ["test_breaks_<b>[reference]"]),
        ("Differs from upstream", ["test_better[reference]", "test_better[upstream]"]),
    ],
)
def test_filter(show, label, cases):
    page = show(RUN)
    page.get_by_label(label).check()
    assert visible_cases(page) == cases
    page.get_by_label(label).uncheck()
    assert len(visible_cases(page)) == 5


def test_a_link_can_turn_a_filter_on(show):
    assert visible_cases(show(RUN, "#failing")) == ["test_breaks_<b>[reference]"]


def test_search(show):
    page = show(RUN)
    page.get_by_label("Find a case").fill("STEADY upstream")
    assert visible_cases(page) == ["test_steady[upstream]"]


def test_a_click_shows_the_detail_as_text(show):
    page = show(RUN)
    page.get_by_role("button", name="failed").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("<script>window.ran = 1</script>")
    assert page.evaluate("window.ran") is None
    page.keyboard.press("Escape")
    page.get_by_role("button", name="known").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Workaround: Wait.")


def test_a_fleet_leads_with_its_models_and_a_name_shows_its_results(show):
    page = show(FLEET)
    assert page.locator("#models td:nth-child(2)").all_inner_texts() == [
        "breaks",
        "changes its answers",
        "already broken",
        "fine",
    ]
    page.get_by_role("button", name="ranker/7").click()
    assert visible_cases(page) == ["serve[python]", "serve[cpp]"]


def test_a_move_shows_only_its_own_consequences(show):
    page = show(RUN, "#from=2.9&to=2.22")
    rows = page.locator("#upgrade article:visible h4")
    assert rows.all_inner_texts() == ["breaks_<b>", "suite"]
    page.locator("#upgrade [type=search]").fill("BREAKS_")
    assert (rows.all_inner_texts(), page.locator("#upgrade output").inner_text()) == (["breaks_<b>"], "1 of 2 entries")
    page.locator("#upgrade [type=search]").fill("")
    page.locator("select[name=to]").select_option("2.15")
    assert rows.all_inner_texts() == ["breaks_<b>"]
    page.locator("select[name=from]").select_option("2.22")
    assert rows.all_inner_texts() == []
    expect(page.locator("#upgrade")).to_contain_text("Nothing was timed on both", use_inner_text=True)
