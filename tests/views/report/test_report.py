"""The report, as a real browser shows it."""

import shutil
from pathlib import Path

import pytest

from support import need, save, series

HOSTILE = "</script><b>bold</b><img src=x onerror=alert(1)>{{ 7*7 }}"


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def opened(browser):
    """Opens report.html on a phone with no network. Any error or request fails the test."""
    context, trouble = browser.new_context(viewport={"width": 360, "height": 740}, offline=True), []

    def open_report():
        page, address = context.new_page(), Path("report.html").absolute().as_uri()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        page.goto(address)
        return page

    yield open_report
    context.close()
    assert trouble == []


def scaled(factor, arch="cpu"):
    return series(arch, lambda n: factor * (1e-9 * n**2 + 2e-6))


def listed(page):
    return page.locator("#index tbody tr:visible td:first-child").all_inner_texts()


def test_search_and_sort(cli, opened):
    for symbol, factor in {"k10": 100, "k9": 1, "Other": 20}.items():
        save(scaled(factor, "cuda0" if symbol == "k9" else "cpu"), symbol=symbol)
    assert "100%" in cli("report", "-o", "report.html").stderr
    page = opened()
    page.get_by_role("button", name="symbol").click()
    assert listed(page) == ["k9", "k10", "Other"]
    page.get_by_role("button", name="longest").click()
    assert listed(page) == ["k10", "Other", "k9"]  # 6.71 s, 1.34 s, 67.1 ms
    page.get_by_role("button", name="longest").click()
    assert listed(page) == ["k9", "Other", "k10"]
    page.fill("#search", "K CUDA")
    assert listed(page) == page.locator("main h2:visible").all_inner_texts() == ["k9"]


def test_regressions_come_first_and_a_section_has_it_all(cli, opened):
    def stepped(n):
        return 1e-11 * n**2 * (3 if n > 1000 else 1) + 1e-4

    for symbol in ("a", "z"):
        save(scaled(1), symbol=symbol, label="before")
    save(scaled(1), symbol="a")
    cliff = series("cuda0", lambda n: 1e-7 * n * (4 if n > 300 else 1), warnings=("It was noisy.",))
    save(scaled(2), cliff, series("cuda1", stepped), symbol="z", machine={"processor": "Abacus"})
    cli("report", "--baseline", "before", "-q")
    page = opened()
    assert listed(page) == page.locator("main h2").all_inner_texts() == ["z", "a"]
    assert page.locator("#changes li").all_inner_texts()[0].startswith("z on cpu: +100%")
    text = page.locator("#s0").text_content()
    for words in ("Non-Linear", "Regime: between 256 and 512", "Crossover at", "It was noisy.", "baseline"):
        assert words in text
    assert page.locator("body").text_content().count("Abacus") == 1
    assert page.locator("h2").all_inner_texts()[:2] == ["What changed against before", "What is fastest"]
    assert page.locator("#s0 svg").count() == 3  # against the baseline, the models, and the trend
    assert [page.locator("#s0 svg").nth(number).locator(".dots").count() for number in (0, 1)] == [2, 3]
    assert text.count("+100%") >= 2
    assert "-50%" not in text


def test_names_stay_text_and_fit_a_phone(cli, opened):
    for factor in (1, 2):
        both = [
            series(time=lambda n, f=factor * k: f * n, variant={"v": HOSTILE * k}, size_unit=HOSTILE) for k in (1, 2)
        ]
        save(*both, symbol=HOSTILE, host=HOSTILE, label=HOSTILE, machine={HOSTILE: HOSTILE})
    save(symbol="x" * 1000 + "\x1b[31m", host=HOSTILE)
    cli("report", "--baseline", "previous", "--title", HOSTILE)
    page = opened()
    assert page.locator("b, img").count() == 0
    assert page.locator("script").count() == 1
    assert page.title() == listed(page)[0] == HOSTILE
    assert listed(page)[1].endswith("x\\x1b[31m")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_samples_and_what_goes_wrong(cli):
    cli("report", "--samples", "-o", "out/samples.html")
    assert Path("out/samples.html").read_text().count('class="symbol"') >= 13
    assert "no such models" in cli("report", code=1).stderr
    save()
    assert "must end in .html" in cli("report", "-o", "report.json", code=2).stderr
    cli("report", "absent", code=1)
    assert not Path("report.html").exists()
