"""The forms of the Models page, sent as they stand."""

import shutil

import pytest
from playwright.sync_api import expect

from graph.ingest.load import load
from graph.ingest.simulate import simulate, write_tables
from ml.core.registry import Registry
from tests.app.web.support import finish_job, panel, press, visit
from tests.support import empty

pytestmark = pytest.mark.slow
# Milliseconds. Every candidate is trained, and numba may have to compile first.
PATIENCE = 540_000


@pytest.fixture(scope="module", autouse=True)
def network(cli, server, tmp_path_factory):
    empty(server)
    shutil.rmtree(cli.home / "store" / "models", ignore_errors=True)
    folder = tmp_path_factory.mktemp("simulated")
    write_tables(simulate(users=200, engagements=4000, seed=2), folder)
    load(server, [folder])


@pytest.mark.parametrize(
    ("noun", "task"), [("engagement", "engagement"), ("bot", "bots"), ("popularity", "popularity")]
)
def test_a_default_training_activates_its_model(page, store, noun, task):
    page.goto("/models")
    press(panel(page, f"Train {noun}"), "Train")
    finish_job(page, "Open the model", PATIENCE)
    assert page.locator("h1").inner_text() == Registry(store).active_models()[task]
    assert panel(page, "Validation").locator("tbody td:not(.inner, .n)").count() > 1


def test_the_bot_report(page):
    page.goto("/models")
    form = page.locator("details.panel", has_text="Compare bot")
    form.locator("summary").first.click()
    press(form, "Compare")
    finish_job(page, "Open the report", PATIENCE)
    expect(page.locator("table").first).to_contain_text("graph-gbt")
    expect(page.locator(".chart .trace").first).to_be_attached()
    expect(visit(page, "/models")).to_contain_text("models compared on")
