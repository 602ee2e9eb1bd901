import shutil
import time

import pandas as pd
import pytest

from corrupt.report.page import write_report

sync_api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--no-first-run"]
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser):
    """Open a report. It must end the test without a complaint or a request."""
    page, complaints, requests = browser.new_page(), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(folder, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((folder / "report.html").as_uri())
        return page

    yield open_report
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert not complaints
    page.close()


def column(page, number):
    return page.locator(f"#rows tbody td:nth-child({number}) .value").all_inner_texts()


def test_names_show_as_typed(visit, evaluation):
    page = visit(evaluation)
    shown = page.locator("#groups details[open] td:first-child .value").all_inner_texts()
    assert sorted(shown) == ["$a_b$ & 100%", "007", "</script><i>|", "<b>x</b>"]
    assert page.inner_text("#listen .speaker") in shown
    assert page.locator("i, b:text-is('x')").count() == 0


def test_filter_and_sort(visit, evaluation):
    page, results = visit(evaluation), pd.read_parquet(evaluation / "results.parquet")
    assert page.inner_text("#count") == "24 of 24 rows"
    page.fill("#filter", "AWGN -oracle")
    assert page.inner_text("#count") == "4 of 24 rows"
    page.click("#rows th:has-text('EER')")
    wanted = results.query("noise == 'awgn' and reference == 'none'")["eer"].sort_values()
    assert column(page, 3) == [f"{100 * eer:.1f}" for eer in wanted]

    page.fill("#filter", "")
    page.click("#more")
    for _ in ("descending", "ascending"):
        page.click("#rows th:has-text('EER')")
        assert ["oracle" in system for system in column(page, 2)] == [False] * 16 + [True] * 8
    page.fill("#filter", "<b>no such thing")
    assert page.inner_text("#count") == "0 of 24 rows"


@pytest.mark.parametrize("width", [390, 1280])
def test_everything_fits_draws_and_plays(visit, evaluation, width):
    page = visit(evaluation, width)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    durations = "[...document.querySelectorAll('audio')].map(audio => audio.duration)"
    for _ in range(100):
        if (seconds := page.evaluate(durations)) == [1.0] * 9:
            break
        page.wait_for_timeout(50)
    assert seconds == [1.0] * 9


def test_twenty_thousand_rows_stay_quick(visit, altered):
    def with_many_classifiers(name, table):
        if name not in ("results", "means", "effects"):
            return table
        copies = table.loc[table.index.repeat(840)]
        return copies.assign(classifier=[f"<i>c{n % 840}." for n in range(len(copies))])

    folder = altered(with_many_classifiers)
    write_report(folder)
    assert (folder / "report.html").stat().st_size < 4e6
    page, start = visit(folder), time.perf_counter()
    page.click("#rows th:has-text('Accuracy')")
    page.fill("#filter", "<i>c839.")
    assert page.inner_text("#count") == "24 of 20,160 rows"
    assert time.perf_counter() - start < 5
    assert page.locator("#systems tbody tr:visible").count() < 20
    page.click("#systems .unfold")
    assert page.locator("#systems tbody tr:visible").count() > 200
