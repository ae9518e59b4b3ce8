"""Every page in a real browser, on a simulated network with awkward text in it."""

import csv
import json
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from graph.ingest.load import load
from graph.ingest.simulate import simulate, write_tables
from ml.core.registry import Registry
from tests.app.web.support import (
    ARABIC,
    EMOJI,
    JAPANESE,
    NODES,
    SCRIPT,
    SLASHED,
    finish_job,
    panel,
    press,
    visit,
)
from tests.graphs import put, snapshot_of, values
from tests.support import empty

# Seconds after the fixtures' zero, within the simulated days.
AT = 70 * 86_400
ODD = "did:plc:a/b"
TWEET, USER = f"/tweets/{quote(SLASHED, safe='')}", f"/users/{ODD}"
TEXTS = {"ar": ARABIC, "ja": JAPANESE, "und": f"{EMOJI} {'w' * 400}"}


@pytest.fixture(scope="module", autouse=True)
def network(cli, server, tmp_path_factory):
    empty(server)
    shutil.rmtree(cli.home / "store" / "models", ignore_errors=True)
    folder = tmp_path_factory.mktemp("simulated")
    write_tables(simulate(users=200, engagements=4000, seed=2), folder)
    load(server, [folder])
    profile = dict.fromkeys(("screen_name", "name", "description", "location"), SCRIPT)
    root = {"id": SLASHED, "author_id": ODD, "created_at": AT, "collected": True}
    put(
        server,
        users=[{"id": ODD, "url": "javascript:alert(3)", "followers_count": 5, **profile}],
        tweets=[
            root | dict.fromkeys(("text", "client", "lang"), SCRIPT),
            *(
                root | {"id": lang, "text": text, "lang": lang, "reply_to_id": SLASHED}
                for lang, text in TEXTS.items()
            ),
        ],
        tags=[(SLASHED, SCRIPT)],
        links=[(SLASHED, "javascript:alert(4)", SCRIPT)],
        follows=[("1", ODD)],
        engagements=[(str(n), SLASHED, "retweet", AT + 900 * n) for n in range(1, 6)],
    )
    snapshot_of(server)


def run(page, cypher=None):
    if cypher:
        page.get_by_label("Cypher").fill(cypher)
    with page.expect_response("**/parts/result"):
        page.get_by_label("Cypher").press("Control+Enter")
    expect(page.locator("#query[aria-busy]")).to_have_count(0)
    return page.locator("#result")


def test_overview(page, server):
    [(hits,)] = values(server, "MATCH (t:Tweet {collected: true}) RETURN count(t)")
    page.goto("/")
    expect(page.locator(".stats dd").first).to_have_text(f"{hits:,}")
    visit(page, "/")
    expect(panel(page, "Clients")).to_contain_text(SCRIPT)
    expect(panel(page, "Bots against humans")).to_contain_text("Followers, median")
    for chart in page.locator(".chart").all():
        chart.scroll_into_view_if_needed()
        expect(chart.locator(".trace").first).to_be_attached()
    with page.expect_download() as download:
        page.get_by_role("link", name="Methods").click()
    assert "flockgraph" in download.value.path().read_text()


def test_search_by_keyboard_leads_to_a_tweet(page):
    page.goto("/jobs")
    page.keyboard.press("/")
    page.keyboard.type("東京")
    page.keyboard.press("Enter")
    panel(page, "Tweets").locator("a.when").click()
    expect(page.locator(".profile .text")).to_have_text(JAPANESE)
    expect(panel(page, "Thread")).to_contain_text(SCRIPT)
    visit(page, f"/search?q={quote(SCRIPT)}")
    expect(page.get_by_role("searchbox")).to_have_value(SCRIPT)
    expect(panel(page, "Accounts").locator(".text")).to_have_text(SCRIPT)

    visit(page, "/search?q=user")
    first = page.locator(".item .handle").all_inner_texts()
    panel(page, "Accounts").get_by_role("link", name="Next").click()
    expect(page.get_by_role("link", name="Previous")).to_be_visible()
    assert not set(first) & set(page.locator(".item .handle").all_inner_texts())


def test_a_tweet_whose_text_is_a_script(page):
    visit(page, TWEET)
    expect(page.locator(".profile .text")).to_have_text(SCRIPT)
    assert page.locator("a[href^='javascript:']").count() == 0
    replies = panel(page, "Thread").locator(".text")
    expect(replies).to_have_text(list(TEXTS.values()))
    directions = replies.evaluate_all("all => all.map(p => getComputedStyle(p).direction)")
    assert directions == ["rtl", "ltr", "ltr"]
    expect(panel(page, "Spread")).to_contain_text("6 accounts engaged, 1 of them known to follow")
    expect(panel(page, "Spread").locator(".trace")).to_have_count(2)


def test_a_user_and_their_neighbourhood(page):
    visit(page, USER)
    expect(page.locator("h1")).to_have_text(SCRIPT)
    assert page.locator("a[href^='javascript:']").count() == 0
    expect(panel(page, "Latest tweets").locator("article")).to_have_count(4)
    drawing = page.locator(".network")
    expect(drawing.locator(NODES)).to_have_count(6)
    drawing.get_by_role("button", name=SCRIPT).press("Enter")
    expect(drawing.locator(".about")).to_contain_text(SCRIPT)
    page.keyboard.press("Escape")

    expect(drawing.locator(".about")).to_be_hidden()

    drawing.hover(position={"x": 60, "y": 8})
    caption, corner = (
        drawing.get_by_role("button", name="@user_1", exact=True),
        drawing.bounding_box(),
    )
    before = caption.bounding_box()
    page.mouse.down()
    page.mouse.move(corner["x"] + 60, corner["y"] + 33, steps=3)
    page.mouse.up()
    assert caption.bounding_box()["y"] > before["y"] + 20
    press(drawing, "Fit")
    caption.press("Enter")
    drawing.get_by_role("link", name="@user_1").click()
    expect(page.locator("h1")).to_have_text("User 1")


def test_a_query_with_parameters_as_table_network_and_file(page):
    visit(page, "/query")
    page.get_by_label("Cypher").fill(
        "MATCH p = (t)-[:REPLY_TO]->(root:Tweet {id: $id}) // no $other\n"
        "RETURN t.id AS tweet_id, root.text AS text, '=1+1 $none' AS sum, p ORDER BY tweet_id"
    )
    expect(page.locator(".parameters input")).to_have_count(1)
    page.get_by_label("$id").fill(SLASHED)
    result = run(page)
    expect(result.locator(NODES)).to_have_count(4)
    press(result, "Table")
    expect(result.locator("tbody td:nth-child(2)")).to_have_text([SCRIPT] * 3)
    expect(result.get_by_role("link", name="ja", exact=True)).to_have_attribute(
        "href", "/tweets/ja"
    )

    with page.expect_download() as download:
        press(page, "Download CSV")
    rows = list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row[:3] for row in rows[1:]] == [[key, SCRIPT, "'=1+1 $none"] for key in TEXTS]
    with page.expect_download() as download:
        press(page, "JSON")
    assert [row["tweet_id"] for row in json.loads(download.value.path().read_text())] == [*TEXTS]

    mixed = run(page, "MATCH (:User {id: '1'})-[r:FOLLOWS]->() RETURN {nodes: 1} AS m, r LIMIT 1")
    expect(mixed.locator("td")).to_have_text(['{"nodes": 1}', "FOLLOWS"])
    expect(run(page, "MATCH (n:Link {url: 'none'}) RETURN n")).to_contain_text("No rows")
    page.reload()
    press(page, "History")
    page.locator("#history button").nth(2).click()
    expect(page.get_by_label("$id")).to_have_value(SLASHED)
    press(page, "Schema")
    expect(page.locator(".side")).to_contain_text("RETWEETED")


def test_a_query_error_is_marked_where_it_is(page):
    page.goto("/query")
    run(page, "MATCH (n)\nRETURN '🎉🎉' AS a, missing")
    expect(page.get_by_role("alert")).to_contain_text("missing")
    expect(page.locator(".editor mark")).to_have_text("missing")
    run(page, "MATCH (n) DETACH DELETE n")
    expect(page.get_by_role("alert")).to_contain_text("read-only")


def test_library_and_own_saved_queries(page, api):
    page.goto("/query")
    page.get_by_role("link", name="Amplifiers of an account").click()
    page.get_by_label("$user").fill(ODD)
    expect(run(page).locator("tbody tr")).to_have_count(5)
    press(page, "Save…")
    page.get_by_label("Name").fill("mine")
    page.get_by_label("Title").fill(SCRIPT)
    press(page.locator("dialog"), "Save")
    expect(page.locator("h1")).to_have_text(SCRIPT)
    assert len(api["reader"].post("/saved/mine/run", json={}).json()["rows"]) == 5
    press(page, "Delete")
    expect(page.locator("h1")).to_have_text("Query")
    assert api["reader"].get("/saved/mine").status_code == 404


def test_coordinated_groups_and_their_evidence(page):
    page.goto("/coordination")
    page.get_by_label("Window").fill("soon")
    press(page, "Find groups")
    expect(page.get_by_role("alert")).to_contain_text("soon")
    page.get_by_label("Window").fill("1m")
    press(page, "Find groups")
    finish_job(page, "See the groups")
    visit(page, page.url)
    visit(page, page.get_by_role("link", name="Group 1", exact=True).get_attribute("href"))
    expect(page.locator(NODES)).to_have_count(8)
    tie = panel(page, "Ties").locator("tbody tr").last
    press(tie, "Evidence")
    pair = tie.locator(".handle").all_inner_texts()
    expect(page.locator("#evidence .part > p .handle")).to_have_text(pair)
    expect(page.locator("#evidence")).to_contain_text("Retweeted the same tweet")
    tie.locator(".handle").first.click()
    expect(panel(page, "Signs")).to_contain_text("Group 1")


def test_anomalies_and_communities(page):
    page.goto("/anomalies")
    press(page, "Rank accounts")
    finish_job(page, "See the accounts")
    expect(visit(page, page.url)).to_contain_text("Clockwork")
    page.goto("/communities")
    page.get_by_role("combobox", name="Network").select_option("follow")
    press(page, "Analyse")
    finish_job(page, "See the communities")
    expect(visit(page, page.url).locator(".stats")).to_contain_text("Follow")
    expect(panel(page, "Most central").locator("tbody tr")).to_have_count(20)


def train(page, title, model):
    page.goto("/models")
    form = panel(page, title)
    form.get_by_role("combobox", name="Model").select_option(model)
    press(form, "Train")
    finish_job(page, "Open the model")
    expect(visit(page, page.url)).to_contain_text("Validation")
    return page.locator("h1").inner_text()


def test_training_rolling_back_and_predicting(page, store):
    kinds = ("recent-popularity", "prior")
    older, newer = (train(page, "Train engagement", kind) for kind in kinds)
    assert Registry(store).active_models()["engagement"] == newer
    expect(visit(page, "/models").locator(".chart .trace")).to_have_count(2)
    page.set_viewport_size({"width": 1280, "height": 800})
    cut = "all => all.filter(box => box.scrollWidth > box.clientWidth).length"
    assert page.locator(".scroll").evaluate_all(cut) == 0
    expect(page.locator("form", has_text="Roll back")).to_contain_text(older)
    press(page, "Roll back")
    expect(page.locator("tr", has_text=older)).to_contain_text("active")

    visit(page, "/users/1")
    expect(panel(page, "Recommended").locator("article")).to_have_count(8)
    visit(page, TWEET)
    expect(panel(page, "Likely audience")).to_contain_text(older)
    expect(page.get_by_label("Draft")).to_have_value(SCRIPT)
    press(page, "Find its audience")
    expect(page.locator("#draft .item")).to_have_count(8)


@pytest.mark.slow
def test_a_comparison_has_a_report(page):
    page.goto("/models")
    form = page.locator("details.panel", has_text="Compare engagement")
    form.locator("summary").first.click()
    form.get_by_label("recent-popularity").check()
    press(form, "Compare")
    finish_job(page, "Open the report")
    expect(page.locator("table").first).to_contain_text("recent-popularity")
    expect(page.locator(".chart .trace").first).to_be_attached()
    assert page.evaluate("origin") == "null"
    expect(visit(page, "/models")).to_contain_text("models compared on")


@pytest.mark.slow
def test_bot_scores_and_the_review_queue(page, server, log_in):
    def labelled():
        query = "MATCH (u:User) WHERE u.id IN $ids RETURN u.id AS id, u.label AS label"
        found = {row["id"]: row["label"] for row in server.read(query, ids=queued)}
        return [found[user] for user in queued]

    def judge(key, user):
        expect(page.locator("#account .profile code")).to_have_text(user)
        page.keyboard.press(key)

    unlabelled = [
        {"id": f"new{n}", "screen_name": f"new_{n}", "followers_count": n} for n in (1, 2)
    ]
    put(server, users=unlabelled)
    model = train(page, "Train bot", "graph-gbt")
    visit(page, "/users/1")
    expect(panel(page, "Bot score")).to_contain_text(model)
    expect(panel(page, "Bot score").locator(".reason").first).to_be_visible()

    visit(page, "/review")
    queued = page.locator("#queue a").evaluate_all("all => all.map(a => a.dataset.id)")
    assert sorted(queued) == [ODD, "new1", "new2"]
    for key, user in zip("bsh", queued, strict=True):
        judge(key, user)
    expect(page.locator("#finished")).to_be_visible()
    assert labelled() == ["bot", None, "human"]
    page.keyboard.press("u")
    expect(page.locator("#finished")).to_be_hidden()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    judge("b", queued[2])
    expect(page.locator("#queue .tag")).to_have_text(["bot", "bot"])
    assert labelled() == ["bot", None, "bot"]

    page.goto(f"/users/{queued[1]}")
    press(page, "Human")
    expect(page.locator(".profile .tag")).to_have_text("human")
    log_in("reader")
    # A chart has buttons too, once it is drawn.
    assert visit(page, "/models").locator(":scope > :not(.slice) form button:enabled").count() == 0
