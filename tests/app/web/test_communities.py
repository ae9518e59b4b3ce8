"""Communities, their drawing and their downloads, in a real browser."""

import csv
from xml.etree import ElementTree

import networkx as nx
import pytest
from playwright.sync_api import expect

from tests.app.output.gexf import checked
from tests.app.web.support import NODES, SCRIPT, panel, press, settle, visit
from tests.graphs import put
from tests.ml.analyses.communities.support import PAIRS, analyze, put_circles
from tests.support import empty


@pytest.fixture(scope="module")
def run(server):
    empty(server)
    put_circles(server)
    put(server, engagements=[("b1", "b0-0", "like", 70)])
    return analyze(server)["run"]


def downloaded(page, name, folder, role="button"):
    with page.expect_download() as download:
        page.get_by_role(role, name=name, exact=True).click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_every_community_is_reached_named_and_used_as_a_slice(page, run, tmp_path):
    reply = page.request.get("/communities")
    assert "unsafe-eval" not in reply.headers["content-security-policy"]
    visit(page, "/communities")
    expect(page.locator(NODES)).to_have_count(20 + 2 * PAIRS)
    expect(page.locator(".community").first).to_contain_text("#bread")
    rows = downloaded(page, "Communities as CSV", tmp_path, "link").read_text("utf-8-sig")
    terms = [row["terms"] for row in csv.DictReader(rows.splitlines())]
    assert terms == ["sourdough", "regatta"] + [""] * PAIRS
    for first in (10, 20):
        page.locator("#list-communities").get_by_role("link", name="Next").click()
        expect(page.locator(".community").first).to_contain_text(f"Community {first}")

    page.locator(".captions").get_by_role("link", name="1 regatta").press("Enter")
    expect(panel(page, "Members").locator("tbody tr")).to_have_count(8)
    expect(panel(page, "Typical posts").locator(".text").first).to_contain_text("regatta")
    expect(panel(page, "Ties").locator("tbody tr")).to_have_text(
        ["Community 0 1"], use_inner_text=True
    )
    page.get_by_role("textbox", name="Name", exact=True).fill(SCRIPT)
    press(page, "Save the name")
    expect(page.locator("h1")).to_have_text(SCRIPT)
    visit(page, page.url)
    page.get_by_role("link", name="Use as a slice").click()
    page.wait_for_url(lambda address: "community=" in address)
    page.get_by_role("link", name="Search", exact=True).click()
    settle(page)
    expect(page.locator("article.tweet .text")).to_contain_text(["regatta"] * 8)
    assert "sourdough" not in page.locator("main").inner_text()

    page.goto("/communities")
    expect(page.locator(".captions")).to_contain_text(SCRIPT)
    picture = ElementTree.parse(downloaded(page, "Network as SVG", tmp_path))
    assert f"1 {SCRIPT}" in picture.getroot().itertext()
    file = downloaded(page, "Network as GEXF", tmp_path)
    assert sum(float(edge["weight"]) for edge in checked(file)) == 44 + 28 + 1 + PAIRS
    assert nx.read_gexf(file).nodes["s3"]["community_name"] == SCRIPT


def test_a_neighbourhood_downloads_with_its_parallel_edges_and_times(page, run, tmp_path):
    page.goto("/users/b1")
    page.locator(NODES).first.wait_for()
    edges = checked(downloaded(page, "Network as GEXF", tmp_path))
    between = [edge for edge in edges if (edge["source"], edge["target"]) == ("b1", "b0")]
    assert {edge["kind"]: edge["start"][11:19] for edge in between} == {
        "like": "00:01:10",
        "retweet": "00:00:50",
    }


@pytest.mark.slow
def test_a_query_downloads_with_the_graphs_ids(page, run, tmp_path):
    page.goto("/query")
    page.get_by_label("Cypher").fill(
        "MATCH p = (:User {id: 'b1'})-->(:Tweet {id: 'b0-0'}) RETURN p"
    )
    page.keyboard.press("Control+Enter")
    expect(page.locator(NODES)).to_have_count(2)
    edges = checked(downloaded(page, "Network as GEXF", tmp_path))
    assert {(edge["source"], edge["target"], edge["kind"], edge["start"]) for edge in edges} == {
        ("b1", "tweet:b0-0", "LIKED", "2024-01-01T00:01:10Z"),
        ("b1", "tweet:b0-0", "RETWEETED", "2024-01-01T00:00:50Z"),
    }
