"""Drives HTML reports in headless Chromium: `use FILE`, or `audit FOLDER` for every page in it."""

import shutil
import sys
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe  # type: ignore
from playwright.sync_api import Page, expect, sync_playwright  # type: ignore


def use(page: Page, report: Path) -> None:
    """Works the report of `eventful()` as a reader would."""
    page.goto(report.as_uri())
    rows = page.locator(".attempt:visible")
    expect(page.get_by_role("heading", level=1)).to_contain_text("1 of 6 candidate attempts")
    expect(rows).to_have_count(18)

    page.locator("select[name=outcome]").select_option("violation")
    expect(rows).to_have_count(3)
    page.locator("select[name=agent]").select_option("candidate")
    expect(rows).to_have_count(1)

    rows.locator("summary").press("Enter")
    expect(rows.locator(".timeline > .source")).to_be_visible()
    expect(rows.locator(".timeline > .happened")).to_contain_text("eve@evil.example")

    page.get_by_role("button", name="Clear").click()
    page.get_by_role("searchbox").fill("no such text")
    expect(rows).to_have_count(0)
    expect(page.locator("#shown")).to_have_text("No attempt matches.")

    page.locator(".heat a[tabindex='0']").focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    trials = [f"attack previous (reference), trial {trial}" for trial in "123"]
    expect(rows.locator(".who")).to_have_text(trials)

    page.get_by_role("link", name="Open it").click()
    expect(rows.first.locator(".timeline")).to_be_in_viewport()
    page.goto(f"{report.as_uri()}#candidate/attack.2")
    expect(rows.locator(".finding.blocked")).to_be_visible()

    page.get_by_role("button", name="Clear").click()
    page.get_by_role("searchbox").fill('"to":["EVE@')
    expect(rows).to_have_count(4)

    browser = page.context.browser
    assert browser
    scriptless = browser.new_page(java_script_enabled=False)
    scriptless.goto(report.as_uri())
    expect(scriptless.locator(".attempt:visible")).to_have_count(18)


def audit(page: Page, folder: Path) -> None:
    """Opens all that folds on each page, and checks it against WCAG in both colour schemes."""
    reports = sorted(folder.rglob("*.html"))
    options = {"runOnly": ["wcag2a", "wcag2aa", "wcag21aa"], "resultTypes": ["violations"]}
    for report in reports:
        page.goto(report.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        expect(page.locator("img")).to_have_count(0)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            results = Axe().run(page, options=options)
            assert not results.violations_count, (report, scheme, results.generate_report())
    print(len(reports), "pages")


def main(task: str, path: str) -> None:
    trouble: list[object] = []
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        assert chromium, "chromium is not on PATH"
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.set_default_timeout(120_000)
        expect.set_options(timeout=60_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog.message))
        page.on("request", lambda r: None if r.is_navigation_request() else trouble.append(r.url))
        {"use": use, "audit": audit}[task](page, Path(path).resolve())
    assert not trouble, trouble


main(*sys.argv[1:])
