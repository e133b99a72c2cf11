"""One tab, as a person uses it."""

import os
import re
from pathlib import Path

from playwright.sync_api import expect

from tests.service import KEY

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
DROP = "input[type=file][aria-label='{}']"


class Visit:
    def __init__(self, page, service):
        self.page, self.service, self.url = page, service, str(service.base_url)
        self.faults, self.refusals = [], set()
        page.on("console", self._note)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message) or dialog.dismiss())
        page.on("request", self._check_address)

    def _note(self, message):
        status = re.search(r"responded with a status of (\d+)", message.text)
        if message.type in ("error", "warning") and not (
            status and int(status[1]) in self.refusals
        ):
            self.faults.append(f"{message.location}: {message.text}")

    def _check_address(self, request):
        if not request.url.startswith((self.url, "data:", "blob:", "file:")) or KEY in request.url:
            self.faults.append(request.url)

    def open(self, route="", key=KEY):
        self.page.goto(f"{self.url}/#{route and f'/{route}&'}key={key}")
        return self.page

    def drop(self, label, file, content=None):
        given = {"name": file, "mimeType": "text/plain", "buffer": content}
        self.page.set_input_files(
            DROP.format(label), given if content else self.service.folder / file
        )

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).first.click()

    def choose(self, label, value):
        self.page.locator(f"label:has(> span:text-is('{label}')) select").select_option(value)

    def sees(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def saved(self, button):
        with self.page.expect_download() as started:
            self.click(button)
        started.value.save_as(path := self.service.folder / started.value.suggested_filename)
        return path

    def looks_right(self, name):
        """Its charts are drawn, and it fits a phone. SCREENSHOTS names a folder for pictures."""
        page = self.page
        for width in 375, 1200:
            page.set_viewport_size({"width": width, "height": 800})
            for chart in page.locator(".chart").all():
                drawn = chart.locator("svg.main-svg").first
                expect(drawn).to_have_attribute("width", str(chart.evaluate("c => c.clientWidth")))
            assert page.evaluate("() => document.documentElement.scrollWidth") <= width
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=Path(folder, f"{name}-{width}.png"), full_page=True)
