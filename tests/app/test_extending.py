"""A task and an operation of one file each reach every surface, with no other file changed."""

import json

import pytest
from playwright.sync_api import expect

import flockgraph
from graph.ingest.batch import Batch
from graph.ingest.writer import write
from tests.app.web.support import chromium, finish_job, panel, press
from tests.graphs import put
from tests.support import ROOT, Cli, empty, eventually

# Every process of the study then sees the two files as if they lay in these packages.
STARTUP = f"""
import ml.tasks, workers.operations
ml.tasks.__path__.append({str(ROOT / "tests/ml/toy")!r})
workers.operations.__path__.append({str(ROOT / "tests/app/toy")!r})
"""


@pytest.fixture(scope="module")
def extended(server, tables, tmp_path_factory):
    """A study with both files. It borrows the shared Neo4j, which is slow to start."""
    empty(server)
    write(server, Batch(tables))
    folder = tmp_path_factory.mktemp("extended")
    (folder / "sitecustomize.py").write_text(STARTUP)
    cli = Cli(
        folder / "home",
        PYTHONPATH=str(folder),
        FLOCKGRAPH_NEO4J_URI=server.settings.neo4j_uri,
        FLOCKGRAPH_NEO4J_PASSWORD=server.settings.neo4j_password.get_secret_value(),
        FLOCKGRAPH_RETRAIN_INTERVAL="1s",
    )
    try:
        cli.addresses = json.loads(cli("up", "--json").stdout)
        yield cli
    finally:
        cli("down")


@pytest.fixture(scope="module")
def study(extended):
    token = extended("token", "--role", "admin").stdout
    with flockgraph.connect(url=extended.addresses["api_url"], token=token) as study:
        yield study


@pytest.fixture(scope="module")
def page(extended):
    with chromium() as browser:
        page = browser.new_page(base_url=extended.addresses["api_url"])
        page.set_default_timeout(120_000)
        page.goto(extended.addresses["login_url"])
        yield page


@pytest.mark.slow
def test_an_operation_gets_a_command_a_call_a_method_and_a_form(extended, study, page):
    longest = study.request("GET", "/longest-tweets?top=2")
    assert len(longest["tweet_ids"]) == 2
    assert study.longest_tweets(top=2) == longest
    assert json.loads(extended("longest-tweets", "--top", 2, "--json").stdout) == longest
    assert "List the longest tweets." in extended("--help").stdout

    page.goto("/operations")
    form = page.locator("#longest_tweets")
    form.locator("summary").click()
    form.get_by_label("How many tweets to list.").fill("2")
    press(form, "Run")
    assert json.loads(form.locator("output pre").inner_text()) == longest


@pytest.mark.slow
def test_a_task_is_trained_evaluated_and_retrained(extended, server, study, page):
    options = ("--model", "forest", "--set", "trees=10", "--json")
    first = json.loads(extended("train", "popular", *options).stdout)
    assert study.query("MATCH (u:User) RETURN count(u.classified_popular) AS n")["n"][0] > 100
    comparison = study.evaluate_popular(models=["prior"])
    assert (comparison["task"], list(comparison["models"])) == ("popular", ["prior"])

    put(server, follows=[("1", "new")])
    models = eventually(lambda: len(cards := study.list_models()["models"]) > 1 and cards, 120)
    assert models[0]["request"]["scheduled"]
    assert models[0]["challenge"]["against"] == first["id"]

    page.goto("/models")
    form = panel(page, "Train popular models")
    form.locator("[name=model]").select_option("prior")
    press(form, "Train")
    finish_job(page, "Open the model")
    expect(page.locator("h1")).to_contain_text("prior")
