"""In a real browser: counts, links, pages of lists, downloads, queries and advice."""

import csv
import shutil
import subprocess
import xml.etree.ElementTree as ET

import pytest
from playwright.sync_api import expect

from tests.app.web.support import JAPANESE, finish_job, panel, press, settle, visit
from tests.graphs import DAY, put, snapshot_of
from tests.support import empty

STAR, POST, RETWEET = "813286", "1290000000000000001", "1290000000000000777"
SKY = "at://did:plc:abc/app.bsky.feed.post/3kq"
RING = [f"r{n:02}" for n in range(1, 21)]
AWKWARD = ["=1+1", "+49 30", "@SUM(A1)", "007", "12e45", 'a;b,"c"\nd', JAPANESE]


@pytest.fixture(scope="module", autouse=True)
def graph(server):
    """Twenty accounts retweet three tweets within seconds, of which the last two have no text."""
    empty(server)
    text = "It’s a solar\nstorage day #AI with @ring_1, see https://example.org/a?b=1&c=2."
    put(
        server,
        users=[
            {"id": STAR, "screen_name": "big_star", "followers_count": 130_165_813},
            {"id": "did:plc:abc", "screen_name": "small_star.bsky.social"},
            *({"id": user, "screen_name": f"ring_{user[1:]}"} for user in RING),
        ],
        tweets=[
            {"id": POST, "author_id": STAR, "created_at": 0, "text": text, "like_count": 9000},
            {"id": SKY, "author_id": "did:plc:abc", "created_at": DAY, "text": "#airbnb solar"},
            *({"id": f"mute{n}", "author_id": STAR, "created_at": n * DAY} for n in (2, 3)),
            *(
                {"id": f"{POST[:-2]}1{n}", "author_id": "w", "created_at": -n, "text": text}
                for n, text in enumerate(AWKWARD)
            ),
        ],
        tags=[(POST, "AI"), (SKY, "airbnb")],
        follows=[(RING[0], "did:plc:abc")],
        engagements=[
            {"user_id": STAR, "tweet_id": SKY, "action": "retweet", "at": DAY, "record": RETWEET},
            *(
                (user, tweet, "retweet", day * DAY + n)
                for tweet, day in ((POST, 0), ("mute2", 2), ("mute3", 3))
                for n, user in enumerate(RING, 1)
            ),
        ],
    )
    snapshot_of(server)


def download(scope, name):
    page = getattr(scope, "page", scope)
    with page.expect_download() as started:
        scope.get_by_label(name, exact=True).click()
    return started.value.path()


def records(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_a_tweet_links_out_and_lists_every_retweeter(page):
    visit(page, f"/tweets/{POST}")
    for name, address in {
        "Open on X": f"https://x.com/i/status/{POST}",
        "https://example.org": "https://example.org/a?b=1&c=2",
        "@ring_1": "/search?q=%40ring_1",
    }.items():
        link = page.locator(".profile").get_by_role("link", name=name)
        assert link.get_attribute("href") == address

    spread, seen = panel(page, "Spread"), []
    for shown in ("1 to 8", "9 to 16", "17 to 20"):
        if seen:
            spread.get_by_role("link", name="Next").click()
        expect(spread.locator(".range")).to_have_text(f"{shown} of 20")
        seen += spread.locator("tbody .handle").all_inner_texts()
    assert seen == [f"@ring_{user[1:]}" for user in RING]
    assert [row["user_id"] for row in records(download(spread, "Engagements as CSV"))] == RING

    points = records(download(spread, "Engagements so far as CSV"))
    assert (points[-1]["series"], points[-1]["y"]) == ("Retweet", "20")
    picture = ET.parse(download(spread, "Engagements so far as SVG")).getroot()
    assert picture.find(".//{*}path[@class='js-line']") is not None

    page.goto(f"/tweets/{SKY}")
    link = page.get_by_role("link", name="Open on Bluesky")
    assert link.get_attribute("href") == "https://bsky.app/profile/did:plc:abc/post/3kq"
    expect(panel(page, "Spread").locator("tbody")).to_contain_text("130,165,813")
    panel(page, "Spread").get_by_role("link", name="@big_star").click()
    link = page.get_by_role("link", name="Open on X")
    expect(link).to_have_attribute("href", f"https://x.com/i/user/{STAR}")
    assert len(records(download(page, "Engaged by as CSV"))) == 20


def test_search_ranks_by_the_platforms_counts_within_the_slice(page):
    page.goto("/search?q=star")
    expect(panel(page, "Accounts").locator(".when")).to_have_text(
        ["130,165,813 followers", "1 follower in the graph"]
    )
    page.goto("/search?q=%23ai")
    expect(panel(page, "Tweets").locator("article")).to_contain_text(["9,000 likes"])
    page.goto("/search?q=solar&since=2024-01-02")
    expect(panel(page, "Tweets").locator(".text")).to_have_text(["#airbnb solar"])


@pytest.mark.parametrize(
    ("asked", "tweets"),
    [
        ({"q": "#ai"}, [POST]),
        ({"q": "solar #AI"}, [POST]),
        ({"q": "@ring"}, []),
        ({"q": "it's"}, [POST]),
        ({"q": "“solar storage”"}, [POST]),
        ({"q": RETWEET}, [SKY]),
        ({"q": f"https://x.com/big_star/status/{RETWEET}"}, [SKY]),
        ({"q": "https://bsky.app/profile/small_star.bsky.social/post/3kq"}, [SKY]),
        ({"q": "bsky.app/profile/did:plc:abc/post/3kq?ref=x"}, [SKY]),
        ({"q": "bsky.app/profile/did:plc:other/post/3kq"}, []),
        ({"q": "solar"}, [POST, SKY]),
        ({"q": "solar", "hashtags": "airbnb"}, [SKY]),
        ({"q": "", "since": "2024-01-03"}, ["mute2", "mute3"]),
    ],
)
def test_what_people_type_is_found(api, asked, tweets):
    reply = api["reader"].get("/search", params=asked).json()
    assert [card["id"] for card in reply["tweets"]] == tweets


@pytest.mark.slow
def test_the_search_box_takes_pasted_text_and_leads_to_every_match(page):
    def search(typed):
        page.get_by_role("searchbox").fill(typed)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto("/search")
    for typed, text in {
        "it's “solar storage”": "It’s a solar",
        RETWEET: "#airbnb solar",
        "https://bsky.app/profile/small_star.bsky.social/post/3kq": "#airbnb solar",
    }.items():
        search(typed)
        expect(page.locator("main .text").first).to_contain_text(text)
    search("r")
    accounts = panel(page, "Accounts")
    expect(accounts.locator(".range")).to_have_text("1 to 20 of 22")
    accounts.get_by_role("link", name="Next").click()
    expect(accounts.locator(".range")).to_have_text("21 to 22 of 22")
    expect(accounts.locator(".handle")).to_have_count(2)


@pytest.mark.slow
def test_a_query_infers_types_warns_and_keeps_its_work(page):
    def run():
        with page.expect_response("**/parts/result"):
            press(page, "Run Ctrl ↵")
        expect(page.locator("#query[aria-busy]")).to_have_count(0)

    page.goto("/query")
    editor, result = page.get_by_label("Cypher"), page.locator("#result")
    editor.fill("MATCH (u:Usr)-[:RETWEETS]->() RETURN u.folowers LIMIT $n")
    run()
    expect(page.get_by_role("alert")).to_have_text("$n is empty; give it a value.")
    page.get_by_label("$n").fill("5")
    run()
    expect(result.locator(".warning code")).to_have_text(["Usr", "folowers", "RETWEETS"])

    cypher = (
        "MATCH (source)-[r:RETWEETED]->(t)<-[:POSTED]-(target) UNWIND range(1, 3) AS n "
        "WITH * WHERE target.followers_count > $min AND r.at >= $from AND target.id = $who "
        "RETURN source, target ORDER BY source.id"
    )
    editor.fill(cypher)
    for name, value in {"$min": "10,000", "$from": "2024-01-03", "$who": STAR}.items():
        page.get_by_label(name).fill(value)
    run()
    press(result, "Table")
    result.get_by_role("link", name="Next").click()
    expect(result.locator(".range")).to_have_text("101 to 120 of 120")
    rows = records(download(result, "Result as CSV"))
    ends = {"source": "r01", "source_label": "ring_01", "target": STAR}
    assert (len(rows), rows[0]) == (120, ends | {"target_label": "big_star"})

    page.goto("/jobs")
    page.go_back()
    expect(result.get_by_role("status")).to_contain_text("120 rows")
    editor.fill(f"{cypher} // not yet run")
    page.reload()
    expect(editor).to_have_value(f"{cypher} // not yet run")
    expect(page.get_by_label("$min")).to_have_value("10,000")


@pytest.mark.slow
def test_coordination_says_what_it_searched_and_keeps_earlier_groups(page):
    def search(address, window, *, discount):
        page.goto(address)
        page.get_by_label("Window").fill(window)
        page.get_by_label("Min weight").fill("1")
        page.get_by_text("More options").click()
        page.get_by_label("Discount").set_checked(discount)
        press(page, "Find groups")
        finish_job(page, "See the groups")

    search("/coordination?since=2024-01-03", "5 min", discount=False)
    expect(page.locator("main")).to_contain_text("all kinds, within 5 min")
    expect(panel(page, "Searches")).to_contain_text("since 2024-01-03")
    expect(panel(page, "Groups")).to_contain_text("@ring_01")
    page.get_by_role("link", name="Group 1", exact=True).click()
    settle(page)
    expect(page.locator("#evidence article")).to_contain_text(["@big_star", "@big_star"])
    expect(page.locator("#evidence article").first).to_contain_text("does not have this tweet")
    ties = panel(page, "Ties")
    ties.get_by_role("link", name="Next").click()
    expect(ties.locator(".range")).to_have_text("16 to 30 of 190")
    rows = records(download(ties, "Ties as CSV"))
    assert len({(row["source_handle"], row["target_handle"]) for row in rows}) == 190

    search("/coordination?until=2024-01-02", "1 h", discount=True)
    expect(panel(page, "Groups")).to_contain_text("190 pairs of accounts matched often enough")
    page.goto(f"/users/{RING[0]}")
    expect(panel(page, "Signs")).to_contain_text("Group 1, of 20 accounts")


def test_messages_lead_to_fields_and_pages(page):
    page.goto("/upload")
    file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": b"nr,who,words\n1,Ann,Hi\n"}
    page.locator("[type=file]").set_input_files(file)
    press(page, "Load")
    page.get_by_role("alert").get_by_role("link", name="Columns").first.click()
    expect(page.locator("[name=columns]")).to_be_focused()
    assert "--" not in page.get_by_role("alert").inner_text()

    page.goto("/query")
    page.get_by_label("Cypher").fill("CREATE (n)")
    page.keyboard.press("Control+Enter")
    page.get_by_role("alert").get_by_role("link", name="Upload page").click()
    expect(page.locator("h1")).to_have_text("Upload")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_reads_a_download_as_text(page, tmp_path):
    page.goto("/users/w")
    shutil.copy(download(page, "Tweets as CSV"), tmp_path / "tweets.csv")
    # Commas, double quotes and UTF-8, as its import dialog offers. Formulas are evaluated.
    options = ["--headless", "--infilter=CSV:44,34,76", "--convert-to", "fods", "tweets.csv"]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, *options], cwd=tmp_path, check=True, timeout=200)

    def read(cell):
        kinds = [value for name, value in cell.attrib.items() if name.endswith("}value-type")]
        assert not any(name.endswith("}formula") for name in cell.attrib)
        lines = ("".join(line.itertext()) for line in cell.iterfind("{*}p"))
        return kinds[0], "\n".join(lines).removeprefix("'")

    header, *rows = ET.parse(tmp_path / "tweets.fods").iterfind(".//{*}table-row")
    assert [read(cell) for cell in header[:2]] == [("string", "id"), ("string", "text")]
    assert [[read(cell) for cell in row[:2]] for row in rows] == [
        [("string", f"{POST[:-2]}1{n}"), ("string", text)] for n, text in enumerate(AWKWARD)
    ]
