from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from app import tokens
from graph.state.store import Store
from tests.app.web.support import chromium

PATIENCE_MS = 180_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def url(api):
    return f"http://{api['reader'].base_url.netloc.decode()}"


@pytest.fixture(scope="session")
def store(cli):
    return Store(str(cli.home / "store"))


# Playwright keeps an event loop running, which would upset later tests that start their own.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def profile(browser, url):
    """One for all of a module's tests, so that Plotly is fetched and compiled once."""
    context = browser.new_context(base_url=url, viewport={"width": 1440, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    return context


@pytest.fixture
def log_in(profile, store):
    def log_in(role):
        token = tokens.issue(store, tokens.Role(role))
        assert profile.request.post("/login?next=/healthz", form={"token": token}).ok

    return log_in


@pytest.fixture
def page(profile, log_in, url):
    """An admin's tab. The test fails if it calls another host, or a script or the server fails."""
    log_in("admin")
    tab, faults = profile.new_page(), []

    def requested(request):
        if urlsplit(request.url.removeprefix("blob:"))[:2] != urlsplit(url)[:2]:
            faults.append(request.url)

    def logged(message):
        # A refusal that a test asks for is logged too; breaches of the content policy are faults.
        if message.type == "error" and "status of 4" not in message.text:
            faults.append(message.text)

    def asked(dialog):
        if dialog.type != "confirm":
            faults.append(dialog.message)
        dialog.accept()

    tab.on("request", requested)
    tab.on("console", logged)
    tab.on("pageerror", lambda error: faults.append(error.message))
    tab.on("dialog", asked)
    yield tab
    tab.close()
    assert faults == []
