"""The tutorial is followed in a browser, and the pages show what it says."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from app.web.pages.upload import EXAMPLE_USERS
from graph.ingest.simulate import simulate
from graph.ingest.simulate.population import TOPICS
from tests.app.web.support import finish_job, panel, settle
from tests.graphs import values
from tests.support import ROOT

TUTORIAL = " ".join((ROOT / "docs" / "tutorial.md").read_text().split())


@pytest.mark.slow
def test_from_a_scrapers_file_to_three_findings(cli, db, page, tmp_path):
    steps = iter(re.findall(r"\*\*(.+?)\*\*", TUTORIAL.partition("## With your own")[0]))

    def step(name, role="link", scope="main"):
        """The tutorial names each control in bold, in the order of their use."""
        assert next(steps) == name
        return page.locator(scope).get_by_role(role, name=name, exact=True).first

    def follow(name, scope="main"):
        with page.expect_navigation():
            step(name, scope=scope).click()
        settle(page)

    def run(menu, button, link):
        follow(menu, "nav")
        step(button, "button").click()
        assert next(steps) == link
        finish_job(page, link)

    def download(name, role):
        with page.expect_download() as started:
            step(name, role).click()
        started.value.save_as(path := tmp_path / started.value.suggested_filename)
        assert f"`{path.name}`" in TUTORIAL
        return path

    shutil.rmtree(cli.home / "store" / "topics", ignore_errors=True)
    tables = simulate(EXAMPLE_USERS)
    page.goto("/")
    follow("Upload", "nav")
    page.locator("[type=file]").set_input_files(
        download("Download a simulated file to try", "link")
    )
    step("Load", "button").click()
    expect(panel(page, "Loaded")).to_contain_text(re.compile(r"Rejected\s*0"))
    follow("See the overview")
    posts = f"{tables['tweets'].height:,}"
    expect(page.locator(".stats dd").first).to_have_text(posts)
    assert f"{posts} posts" in TUTORIAL

    follow("Topics", "nav")
    assert next(steps) == "Count"
    page.get_by_label("Count").fill(str(len(TOPICS)))
    step("Find topics", "button").click()
    assert next(steps) == "See the topics"
    finish_job(page, "See the topics")
    listed = [set(text.split(", ")) for text in page.locator("td.brief b").all_inner_texts()]
    assert all(any(terms <= set(words.split()) for terms in listed) for words in TOPICS)
    assert page.locator("td.brief b").first.inner_text() in TUTORIAL

    run("Communities", "Analyse", "See the communities")
    follow("Community 0")
    assert panel(page, "Distinctive").locator(".chip").first.inner_text() in TUTORIAL
    step("Name", "textbox").fill("The largest")
    step("Save the name", "button").click()
    expect(page.locator("h1")).to_have_text("The largest")

    run("Coordination", "Find groups", "See the groups")
    rings = tables["labels"].filter(label="bot").group_by("group").agg("user_id")["user_id"]
    groups = values(db, "MATCH (u)-[:MEMBER_OF]->(g) RETURN g.number, collect(u.id)")
    assert sorted(sorted(members) for _, members in groups) == sorted(map(sorted, rings))
    assert f"{len(rings)} groups of {len(rings[0])} accounts" in TUTORIAL
    follow("Group 1")
    step("Evidence", "button").click()
    expect(page.locator("#evidence article").first).to_be_visible()

    follow("Findings", "nav")
    findings = download("Download the findings", "button").read_text("utf-8")
    assert "The largest" in findings and "was not run" not in findings
    assert list(steps) == []
