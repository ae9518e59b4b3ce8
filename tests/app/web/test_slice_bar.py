"""The slice bar and the Overview in a real browser."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from graph.ingest.writer import write
from tests.app.two_years import TWO_YEARS
from tests.app.web.support import SCRIPT, panel, press, settle, visit
from tests.graphs import DAY, put


def address(page):
    return parse_qs(urlsplit(page.url).query)


def expect_hits(page, count):
    expect(page.locator(".stats dd").first).to_have_text(str(count))


@pytest.mark.slow
def test_the_bar_narrows_a_page_follows_links_and_saves_its_slice(db, page):
    write(db, TWO_YEARS)
    visit(page, "/")
    bar = page.get_by_role("region", name="Slice")
    expect_hits(page, 4)
    panel(page, "Hashtags").get_by_role("link", name="#weather").click()
    expect_hits(page, 2)
    press(bar, "Narrow")
    bar.get_by_label("Words or phrases").fill("regen, snow")
    press(bar, "Apply")
    expect_hits(page, 1)
    narrowed = {"hashtags": ["weather"], "words": ["regen", "snow"]}
    assert address(page) == narrowed

    page.get_by_role("navigation").get_by_role("link", name="Jobs").click()
    expect(bar).to_contain_text("This page is not narrowed")
    assert address(page) == narrowed
    press(bar, "Narrow")
    bar.get_by_label("Name of the slice").fill("wet")
    press(bar, "Save")
    expect(bar).to_contain_text("slice wet: #weather, “regen” or “snow”")
    page.get_by_role("navigation").get_by_role("link", name="Overview").click()
    expect_hits(page, 1)
    assert address(page) == {"slice": ["wet"]}

    bar.locator(".chip").click()
    expect_hits(page, 4)
    assert page.get_by_role("link", name="Jobs").get_attribute("href") == "/jobs"
    page.go_back()
    expect_hits(page, 1)
    expect(visit(page, f"/?words={SCRIPT}")).to_contain_text("Nothing is in the slice")


def test_dragging_across_a_timeline_sets_the_period(db, page):
    write(db, TWO_YEARS)
    page.goto("/")
    area = panel(page, "Tweets").locator(".nsewdrag")
    expect(area).to_be_visible()
    expect(panel(page, "Tweets")).to_contain_text("Drag across a timeline")
    box = area.bounding_box()
    page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()
    expect_hits(page, 1)
    [since], [until] = address(page).values()
    assert re.fullmatch(
        r"2024-(09|10)-\d\dT00:00:00Z 2025-0[23]-\d\dT00:00:00Z", f"{since} {until}"
    )
    settle(page)


def test_a_short_collection_is_drawn_by_the_minute_despite_an_old_parent(db, page):
    posts = [
        {"id": f"t{n}", "author_id": "a", "created_at": 60 * n, "collected": True} for n in range(3)
    ]
    put(db, tweets=[*posts, {"id": "old", "author_id": "b", "created_at": -84 * DAY}])
    page.goto("/")
    expect(panel(page, "Tweets")).to_contain_text("per minute")
    expect(panel(page, "Tweets").locator(".trace").first.locator(".point")).to_have_count(3)


def test_the_overview_catches_up_with_a_second_load_by_itself(db, page):
    def post(id):
        put(db, tweets=[{"id": id, "author_id": "a", "created_at": 0, "collected": True}])

    post("1")
    page.goto("/")
    expect_hits(page, 1)
    post("2")
    page.goto("/")
    expect_hits(page, 2)
    post("3")  # As if in another tab.
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect_hits(page, 3)
