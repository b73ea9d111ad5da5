"""Test helpers that drive the console in a browser or over HTTP."""

import html
import re

from playwright.async_api import expect


async def sign_in(page, operator, path="/orders"):
    """Sign in with the key of the API client `operator`, and wait until the page at `path` is live."""
    await page.goto(f"{operator.server.url}/console{path}")
    await page.get_by_label("Your personal key").fill(operator.token)
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Live", exact=True)).to_be_visible()


def extract_form_fields(response):
    """Return the fields that a browser would post from the page's last form."""
    form = response.text.rpartition("<form")[2]
    inputs = re.findall(r'<input[^>]* name="(\w+)" value="([^"]*)"', form)
    return {name: html.unescape(value) for name, value in inputs}


def extract_text(response):
    """Return the text content of the page's `main` element."""
    main = response.text.partition("<main")[2].partition("</main>")[0].partition(">")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", main.replace("><", "> <"))).split())


class ConsoleClient:
    """An HTTP client for the console that keeps its session cookie."""

    def __init__(self, http, server):
        self.http = http
        self.base_url = f"{server.url}/console"

    async def get(self, path, **params):
        return await self.http.get(self.base_url + path, params=params or None)

    async def get_text(self, path, **params):
        response = await self.get(path, **params)
        assert response.status_code == 200, extract_text(response)
        return extract_text(response)

    async def post(self, path, fields, **options):
        return await self.http.post(self.base_url + path, data=fields, **options)

    async def submit_form(self, path, **overrides):
        """Load the form at `path`, and post its fields with `overrides` applied."""
        return await self.post(path, extract_form_fields(await self.get(path)) | overrides)

    async def run_action(self, name, subject, order, reason="Ticket 7", **overrides):
        path = f"/actions/{name}/{subject['id']}?order={order['id']}"
        return await self.submit_form(path, reason=reason, step="confirm", **overrides)
