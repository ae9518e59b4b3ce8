"""The query page neither cuts a download nor replaces a saved query unnoticed."""

import json

from playwright.sync_api import expect

from graph.query import saved
from tests.app.web.support import press


def download(page, cypher):
    page.get_by_label("Cypher").fill(cypher)
    with page.expect_download() as started:
        press(page, "JSON")
    return started.value.suggested_filename, len(json.loads(started.value.path().read_text()))


def test_a_download_is_whole_or_named_as_cut(page):
    page.goto("/query")
    assert download(page, "UNWIND range(1, 10001) AS n RETURN n") == ("query.json", 10_001)
    wide = "UNWIND range(1, 20) AS n RETURN reduce(s = 'x', i IN range(1, 20) | s + s) AS s"
    assert download(page, wide) == ("query-truncated.json", 15)
    expect(page.get_by_role("alert")).to_contain_text("stops at a limit")


def test_replacing_a_saved_query_is_asked_about(server, page):
    saved.save(server, "ours", saved.Definition(cypher="RETURN 1", title="A colleague's"))
    page.goto("/query")
    page.get_by_label("Cypher").fill("RETURN 2")
    press(page, "Save…")
    page.get_by_label("Name").fill("ours")
    page.evaluate("() => { window.confirm = (text) => !(window.asked = text); }")
    press(page.locator("dialog"), "Save")
    page.wait_for_function("() => window.asked?.includes(`A colleague's`)")
    assert saved.find(server, "ours").cypher == "RETURN 1"
    page.evaluate("() => { window.confirm = () => true; }")
    press(page.locator("dialog"), "Save")
    expect(page.locator("h1")).to_have_text("ours")
    assert saved.delete(server, "ours").cypher == "RETURN 2"
