import pytest
from playwright.sync_api import expect

from graph.state import jobs
from tests.app.web.support import panel, press, visit


@pytest.mark.slow
def test_a_collection_is_started_watched_and_stopped(db, page):
    visit(page, "/collect")
    form = panel(page, "Bluesky")
    form.locator("[name=words]").fill("climate, #cop")
    form.get_by_text("More options").click()
    form.locator("[name=min_free]").fill("999TB")  # So it waits, and calls no server.
    press(form, "Collect")
    expect(page.locator("main")).to_contain_text("Paused")

    main = visit(page, "/collect")
    expect(panel(page, "Running")).to_contain_text("Paused")
    press(main, "Stop")
    expect(main).to_contain_text("Nothing is being collected")
    [job] = jobs.latest(db, 5, "collect-bluesky")
    assert (job["state"], job["parameters"]["words"]) == ("cancelled", ["climate", "#cop"])
