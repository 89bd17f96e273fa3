import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSER_FLAGS = [
    *("--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def browser():
    names = ["chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=BROWSER_FLAGS)


@pytest.fixture
def visit(browser):
    """Open a page offline. Any console message, error, dialog or request fails the test."""
    pages, trouble = [], []

    def open_page(path, address="", **options):
        page = browser.new_page(offline=True, **options)
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(event, lambda what: trouble.append(str(what)))
        allowed = ("data:", path.as_uri())
        page.on("request", lambda one: one.url.startswith(allowed) or trouble.append(one.url))
        page.goto(path.as_uri() + address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []
