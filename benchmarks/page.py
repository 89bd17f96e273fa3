"""How long Chromium takes to draw the first chart of a video report. It needs Playwright.

python -m benchmarks.page RUN/report.html [OTHER/report.html ...]
"""

import argparse
import shutil
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

FLAGS = [
    *("--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# The time is taken after the frame that holds the chart.
WATCH = """new MutationObserver((_, observer) => {
  if (!document.querySelector("#viewer .chart path")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.firstChart = performance.now())));
}).observe(document, { subtree: true, childList: true })"""


def seconds_to_first_chart(browser: Browser, path: Path) -> float:
    with browser.new_page(offline=True) as page:
        page.add_init_script(WATCH)
        page.wait_for_timeout(1000)  # For the new tab to come to rest.
        page.goto(path.resolve().as_uri(), wait_until="commit")
        return page.wait_for_function("() => window.firstChart", polling=100).json_value() / 1000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.page", description=__doc__)
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        rounds = [
            [seconds_to_first_chart(browser, path) for path in given.pages]
            for _ in range(given.repeats)
        ]
    for path, times in zip(given.pages, zip(*rounds, strict=True), strict=True):
        print(f"{path}: {median(times):.2f} s ({min(times):.2f} to {max(times):.2f})")


if __name__ == "__main__":
    main()
