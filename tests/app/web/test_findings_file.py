"""The file of a slice's findings, from the command line, REST and the browser."""

import polars as pl
import pytest
from playwright.sync_api import expect

from graph.query.export.privacy import Privacy
from graph.results import communities
from tests.app.web.support import SCRIPT, press, visit
from tests.graphs import put
from tests.ml.analyses.communities.support import BAKERS, SAILORS, analyze, put_circles
from tests.support import empty


@pytest.fixture(scope="module", autouse=True)
def named_circles(server):
    """A network was analysed, and the other analyses were not."""
    empty(server)
    put_circles(server)
    put(server, users=[{"id": id, "screen_name": f"baker_{id}"} for id in BAKERS])
    communities.rename(server, analyze(server, seed=7)["run"], 0, SCRIPT)


@pytest.mark.slow
def test_the_file_stands_alone_and_states_its_methods(cli, browser, tmp_path):
    cli("analyze", "findings", "--out", written := tmp_path / "findings.html")
    tab = browser.new_page(offline=True, viewport={"width": 390, "height": 800})
    tab.set_content(written.read_text("utf-8"))
    parts = ["Summary", "Topics", "Communities", "Coordination", "Sources and software"]
    assert tab.locator("h2").all_inner_texts() == parts
    methods = tab.locator(".method").all_inner_texts()
    assert "Leiden" in methods[-2] and "the seed 7" in methods[-2]
    assert "within 60 seconds" in methods[-1]
    bakers = tab.locator("article", has_text="Community 0")
    assert all(words in bakers.inner_text() for words in (SCRIPT, "sourdough", "@baker_b"))
    assert tab.locator("circle").count() == 70
    assert tab.locator("script, img, link, a, [src]").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    tab.close()


@pytest.mark.parametrize("option", ["ids_only", "pseudonymize"])
def test_the_rules_for_sharing_hold(api, store, option):
    assert api["writer"].get("/findings").status_code == 403
    for format in ("json", "html"):
        text = api["admin"].get("/findings", params={option: True, "format": format}).text
        words = ("sourdough", "bread", "oven.example", "baker_b", "alert(1)", "2024-")
        assert [word for word in words if word in text] == []
    shown = api["admin"].get("/findings", params={option: True}).json()
    key = store.read("keys/pseudonyms") or b""
    ids = Privacy(pseudonymize=option == "pseudonymize", key=key).ids(pl.Series(SAILORS))
    assert len(set(ids) & set(shown["communities"]["rows"][1]["members"])) == 3
    sliced = api["admin"].get("/findings", params={option: True, "hashtags": "bread"})
    assert sliced.json()["summary"]["counts"]["Tweet"] == 12 and "bread" not in sliced.text


def test_the_page_downloads_the_findings_of_its_slice(page):
    expect(visit(page, "/findings?hashtags=sail")).to_contain_text("No run on this slice")
    with page.expect_download() as download:
        press(page, "Download the findings")
    text = download.value.path().read_text("utf-8")
    assert "Findings on <bdi>#sail" in text and "oven.example" not in text
    assert text.count("has no finished run on the slice") == 3
