"""Clients of the console: a program's, and a browser."""

import shutil
import time
from contextlib import contextmanager, suppress

import httpx
from playwright.sync_api import expect, sync_playwright

from tests.line_kit import TIMEOUT_SECONDS, wait_for


@contextmanager
def api_client(config, **options):
    """Once the console answers."""
    headers, address = {"X-Inspector": "1"}, f"{config.console_url}api/"
    with httpx.Client(base_url=address, headers=headers, timeout=TIMEOUT_SECONDS, trust_env=False, **options) as client:

        def answers():
            with suppress(httpx.ConnectError):
                return client.get("session")

        wait_for(answers, lambda: time.sleep(0.2))
        yield client


@contextmanager
def browser_page(width=1024, height=768, **options):
    """Its `errors` has what the browser's console complained of."""
    expect.set_options(timeout=1000 * TIMEOUT_SECONDS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page
