import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

# In text, in an attribute of either kind of quotes, and in a template.
SCRIPT = "'\"><script>alert(1)</script><img src=x onerror=alert(2)> {{ 7 * 7 }}"
ARABIC, JAPANESE, EMOJI = "مرحبا بالعالم من الصحراء", "今日は東京で桜が咲きました", "🎉 👩‍👩‍👧‍👦 🇯🇵"
SLASHED = "at://did:plc:a/app.bsky.feed.post/3k?x#y%20z"
# Plotly's marks for the nodes of a network, which are its last trace.
NODES = ".plot .trace:last-child .point"
ENDED = re.compile("succeeded|failed")
# Or Chromium calls its maker as it starts.
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@contextmanager
def chromium():
    # The shell has no windows of its own to draw, and takes less than half the time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "this needs Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET.split())


def settle(page):
    """Wait for every panel, and check that none failed."""
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    assert page.locator("p.error").all_inner_texts() == []


def visit(page, path):
    """Open a page, and check that it fits a telephone too and that no text became markup."""
    assert page.goto(path).status == 200
    settle(page)
    assert page.locator("main script, main img").count() == 0
    wide = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
    page.set_viewport_size(wide)
    return page.locator("main")


def panel(page, title):
    return page.locator(f"section:has(> h2:text-matches('^{title}'))")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def finish_job(page, link, timeout=None):
    """On a job's page, wait for its end and follow the link to what it made."""
    expect(page.get_by_role("status").locator(".tag")).to_have_text(ENDED, timeout=timeout)
    assert "succeeded" in page.get_by_role("status").inner_text()
    page.get_by_role("link", name=link).click()
    page.wait_for_load_state()
    settle(page)
