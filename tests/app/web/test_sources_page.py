import re

from playwright.sync_api import expect

from graph.ingest.load import load
from tests.app.web.support import SCRIPT, finish_job, press, settle, visit
from tests.graphs import values


def test_a_source_is_unloaded_after_a_look_at_what_would_go(db, store, page, log_in, tmp_path):
    wrong = tmp_path / f"{SCRIPT.replace('/', '')}.csv"
    wrong.write_text("follower_id,followed_id\na,c\nc,d\n")
    (right := tmp_path / "follows.csv").write_text("follower_id,followed_id\na,b\n")
    load(db, [right, wrong], store=store)

    main = visit(page, "/sources")
    press(main.get_by_role("row").filter(has_text="alert"), "Unload…")
    expect(main.locator(".stats dd").first).to_have_text("2")
    settle(page)
    assert main.locator("script, img").count() == 0
    press(main, "Unload")
    finish_job(page, "See the sources")
    expect(main.locator("tbody tr")).to_have_text([re.compile("follows.csv")])
    assert values(db, "MATCH (u:User) RETURN u.id ORDER BY u.id") == [("a",), ("b",)]

    log_in("writer")
    assert visit(page, "/sources").get_by_role("button", name="Unload").count() == 0
