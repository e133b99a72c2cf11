"""The system's Chromium, on the page of a service with the demo."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service import serve, taurho
from tests.web.visit import QUIET, Visit


@pytest.fixture(scope="module")
def browser():
    """For no longer than the module, since Playwright runs an event loop in this thread."""
    found = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if not found:
        pytest.skip(
            "The page is not tested: install Debian's chromium, or set CHROMIUM to its path."
        )
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture(scope="module")
def demo(tmp_path_factory, browser):
    folder = tmp_path_factory.mktemp("page")
    with serve(folder, demo="true") as service:
        taurho(folder, "example", folder).check_returncode()
        yield service


@pytest.fixture
def visit(browser, demo):
    """It fails the test if the console shows an error, other than a refusal that was expected."""
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        yield (visit := Visit(context.new_page(), demo))
        assert visit.faults == []
