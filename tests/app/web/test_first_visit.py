"""A new study in a real browser: logging in, empty states and the first upload."""

import re

import pytest
from playwright.sync_api import expect

from app import tokens
from graph.state import jobs
from tests.app.web.support import JAPANESE, SCRIPT, panel, press, settle, visit
from tests.graphs import put, snapshot_of

EMPTY = {
    "/": "The graph is empty",
    "/search": "that exact phrase",
    "/search?q=anything": "No tweet matches",
    "/query": "Results appear here",
    "/coordination": "No search has been run yet",
    "/anomalies": "No ranking yet",
    "/communities": "No network has been analysed yet",
    "/review": "Nothing to review",
    "/models": "No engagement model yet",
    "/jobs": "No jobs yet",
    "/operations": "Train bots",
}


def test_logging_in_and_out(page, store):
    page.goto("/jobs")
    press(page, "Log out")
    page.get_by_label("Token").fill("fg_wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    page.get_by_label("Token").fill(f" {tokens.issue(store, tokens.Role.reader)} ")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Jobs")
    assert page.evaluate("document.cookie") == ""

    page.goto("/upload")
    expect(page.get_by_role("button", name="Load", exact=True)).to_be_disabled()
    expect(page.locator("main")).to_contain_text("Needs the role writer")


def test_empty_states(db, page):
    snapshot_of(db)
    for path, words in EMPTY.items():
        expect(visit(page, path)).to_contain_text(words)
    for path in ("/users/nobody", "/tweets/none", "/models/x", "/jobs/x", "/nowhere"):
        assert page.goto(path).status == 404
        expect(page.locator("h1")).to_have_text("Not Found")


def test_stubs_say_what_is_unknown(db, page):
    put(db, engagements=[("u", "t", "like")])
    snapshot_of(db)
    user = visit(page, "/users/u")
    for words in ("no profile", "No bot model yet", "No engagement model yet", "No ties"):
        expect(user).to_contain_text(words)
    tweet = visit(page, "/tweets/t")
    for words in ("does not have this tweet's text", "No engagement has a time", "No replies"):
        expect(tweet).to_contain_text(words)
    expect(visit(page, "/").locator(".stats")).to_contain_text("1 id only")


def test_upload(db, page):
    def upload(text):
        file = {"name": "<img src=x>.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.locator("[type=file]").set_input_files(file)
        press(page, "Load")

    table = f"id,author_id,created_at,text\n1,a,2024-01-01,{JAPANESE}\n2,,2024-01-01,late\n"
    visit(page, "/upload")
    upload("no,known\ncolumns,here\n")
    expect(page.get_by_role("alert")).to_contain_text("<img src=x>.csv")
    page.get_by_label("Dry run").check()
    upload(table)
    expect(panel(page, "Checked")).to_contain_text("<img src=x>.csv")
    assert db.read("MATCH (t:Tweet) RETURN t") == []
    page.get_by_label("Dry run").uncheck()
    upload(table)
    expect(panel(page, "Loaded")).to_be_visible()
    expect(panel(page, "Rejected")).to_contain_text("author_id is missing")
    assert db.read("MATCH (t:Tweet) RETURN t.text AS text") == [{"text": JAPANESE}]
    upload(table)
    expect(panel(page, "Loaded")).to_contain_text(re.compile(r"New\s*0\s*Already known\s*1"))


def test_an_unknown_table_is_previewed_and_its_fields_are_chosen(db, page):
    table = f"nr,who,words,side\n1,Ann,{SCRIPT},north\n"
    visit(page, "/upload")
    file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": table.encode()}
    page.locator("[type=file]").set_input_files(file)
    press(page, "Load")
    expect(page.get_by_role("alert")).to_contain_text("Its columns are nr, who, words, side")
    expect(panel(page, "Columns")).to_contain_text("north")
    for column, field in (("nr", "id"), ("who", "screen_name"), ("words", "text")):
        page.get_by_label(f"Field of {column}").select_option(field)
    press(page, "Load")
    expect(panel(page, "Loaded")).to_contain_text("posts table")
    expect(page.get_by_label("Field of words")).to_have_value("text")
    posts = db.read("MATCH (u)-[:POSTED]->(t) RETURN [u.screen_name, t.id, t.text, t.side] AS post")
    assert posts == [{"post": ["Ann", "1", SCRIPT, "north"]}]


def test_a_job_shows_its_progress_and_can_be_cancelled(db, page):
    job = jobs.claim(db, jobs.create(db, "load", {"name": SCRIPT}, queued=False))
    with jobs.running(db, job) as run:
        expect(visit(page, f"/jobs/{run.id}")).to_contain_text(SCRIPT)
        run.report("Halfway there")
        expect(page.get_by_role("status")).to_contain_text("Halfway there")
        visit(page, "/jobs")
        press(page, "Cancel")
        expect(page.locator("tbody .tag")).to_have_text("cancelled")
        assert run.stop.wait(120)
    settle(page)


@pytest.mark.slow
def test_api_docs_list_every_call_and_try_one(api, page):
    paths = api["reader"].get("/openapi.json").json()["paths"]
    visit(page, "/docs")
    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))

    def opened(name):
        call = page.locator(f".opblock[id$='-{name}']")
        call.locator(".opblock-summary-control").click()
        return call

    expect(opened("predictions").locator("textarea")).to_have_value(re.compile("tweet_id"))
    call = opened("query")
    call.locator("textarea").fill('{"cypher": "RETURN 9007199254740992 + 1 AS long"}')
    press(call, "Execute")
    expect(call.locator(".live-responses-table")).to_contain_text("9007199254740993")

    call = opened("get_user")
    call.get_by_placeholder("id").fill("no/such?user")
    press(call, "Execute")
    expect(call.locator(".live-responses-table")).to_contain_text("with the id 'no/such?user'")
