"""Browser fixtures. All tests share one Chromium process, and each connects from its own event loop."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.waiting import wait_until

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def chromium_url(tmp_path_factory):
    executable = shutil.which("chromium")
    if executable is None:
        pytest.skip("`chromium` is not on the PATH")
    profile_directory = tmp_path_factory.mktemp("chromium")
    flags = [
        "--headless",
        "--remote-debugging-port=0",
        f"--user-data-dir={profile_directory}",
        "--disable-dev-shm-usage",
        "--disable-gpu",
        "--disable-popup-blocking",
        "--hide-scrollbars",
        "--disable-background-networking",
        "--disable-component-update",
        # Each window would also render its omnibox popups, at three times the cost of a page.
        "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    output_options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [executable, *flags, "about:blank"], start_new_session=True, **output_options
    ) as process:
        try:
            port_file = profile_directory / "DevToolsActivePort"
            port, *_ = wait_until(lambda: port_file.exists() and port_file.read_text().split(), "Chromium")
            yield f"http://127.0.0.1:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
async def open_page(chromium_url):
    """Return a page factory that takes browser context options. Script and CSP errors fail the test."""
    errors, contexts = [], []

    def record_csp_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium_url)

        async def create_page(**options):
            contexts.append(await browser.new_context(**options))
            page = await contexts[-1].new_page()
            page.on("pageerror", errors.append)
            page.on("console", record_csp_violation)
            return page

        yield create_page
        for context in contexts:
            await context.close()
    assert errors == []


@pytest.fixture
async def page(open_page):
    return await open_page()
