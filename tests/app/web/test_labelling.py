"""A task of the user's own in a real browser."""

from playwright.sync_api import expect

from tests.app.web.support import SCRIPT, panel, press, settle, visit
from tests.graphs import put, snapshot_of, values


def test_a_task_is_started_and_a_label_is_given_undone_and_removed(db, page):
    def judge(key, tweet):
        expect(page.locator("#account .profile code")).to_have_text(tweet)
        page.keyboard.press(key)

    put(db, tweets=[{"id": f"t{n}", "author_id": "a", "text": f"rain {SCRIPT}"} for n in (0, 1)])
    snapshot_of(db)
    visit(page, "/review")
    page.get_by_text("Start a new task").click()
    page.locator("input[name=task]").fill("My Tone")
    page.locator("input[name=classes]").fill(f"warm, {SCRIPT}")
    page.locator("select[name=entity]").select_option("tweet")
    press(page, "Start")
    expect(page.locator("h1")).to_have_text("Review my_tone")
    judge("1", "t0")
    judge("u", "t1")
    judge("s", "t0")
    labels = "MATCH (t:Tweet) RETURN t.label_my_tone ORDER BY t.id"
    assert values(db, labels) == [(None,), (None,)]
    judge("2", "t1")
    expect(page.locator("#progress")).to_contain_text("9 more labels")
    assert values(db, labels) == [(None,), ("warm",)]

    visit(page, "/tweets/t1")
    expect(panel(page, "Labels").locator(".tag")).to_have_text("warm")
    press(panel(page, "Similar posts"), "Words")
    settle(page)
    expect(panel(page, "Similar posts").locator(".item b")).to_have_text("1.00")
    with page.expect_navigation():
        press(page, "Remove label")
    assert values(db, labels) == [(None,), (None,)]
