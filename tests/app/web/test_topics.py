"""Terms, topics, comparisons, hashtags and links, over REST and in a browser."""

import csv
import io
import json
import shutil
from urllib.parse import quote

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.app.web.support import SCRIPT, finish_job, panel, press, settle, visit
from tests.graphs import DAY, put
from tests.support import empty, eventually
from tests.themes import THEMES, texts_about

LINK = "https://example.org/ice?page=2"
# Each author posts on one theme and one day, and is retweeted by these readers. The first day's
# audience of `ann` splits on the second, where those of `bob` and `cy` merge.
AUTHORS = {
    "ann": ("climate", 0, range(12)),
    "bob": ("football", 0, range(12, 19)),
    "cy": ("football", 0, range(19, 24)),
    "dee": ("cooking", 1, range(7)),
    "eve": ("cooking", 1, range(7, 12)),
    "fay": ("cooking", 1, range(12, 24)),
}
POSTS = 20
SIDES = {"a": "2024-01-01", "b": "2024-01-02"}


@pytest.fixture(scope="module", autouse=True)
def collection(cli, server, api):
    empty(server)
    shutil.rmtree(cli.home / "store" / "topics", ignore_errors=True)
    texts = {theme: iter(texts_about(theme, 3 * POSTS)) for theme in THEMES}
    put(
        server,
        users=[{"id": name, "screen_name": name.title()} for name in AUTHORS],
        tweets=[
            {"id": f"post-{name}-{n}", "author_id": name, "text": next(texts[theme])}
            | {"created_at": day * DAY + 600 * n}
            for name, (theme, day, _) in AUTHORS.items()
            for n in range(POSTS)
        ],
        tags=[*((f"post-ann-{n}", "Ice") for n in range(12)), ("post-ann-0", SCRIPT)],
        links=[(f"post-{name}-0", LINK, "example.org") for name in ("ann", "dee")],
        engagements=[
            (f"r{reader}", f"post-{name}-0", "retweet", day * DAY + 100 - reader)
            for name, (_, day, readers) in AUTHORS.items()
            for reader in readers
        ],
    )
    eventually(lambda: api["reader"].get("/hashtags/ice").is_success, 60)


@pytest.fixture(scope="module")
def get(api):
    def get(path, status=200, **parameters):
        reply = api["reader"].get(path, params=parameters)
        assert reply.status_code == status, reply.text
        return reply.json() if status == 200 else reply.json()["detail"]

    return get


@pytest.fixture(scope="module")
def run(cli):
    return json.loads(cli("analyze", "topics", "--count", 3, "--json").stdout)


def test_topics_have_terms_posts_and_a_timeline(run):
    listed = [(t["posts"], t["accounts"], t["retweets"]) for t in run["topics"]]
    assert listed == [(60, 3, 24), (40, 2, 12), (20, 1, 12)]
    for topic, theme in zip(run["topics"], ("cooking", "football", "climate"), strict=True):
        assert len(topic["terms"]) >= 5
        assert set(topic["terms"]) <= set(THEMES[theme].split())
        assert {AUTHORS[post["author"]["id"]][0] for post in topic["typical"]} == {theme}
        assert sum(run["timeline"]["counts"][str(topic["number"])]) == topic["posts"]


def test_a_topic_is_a_slice(run, get):
    run_id = run["run"]["id"]
    terms = get("/terms", topic=f"{run_id}:1")
    assert terms["posts"] == 40
    assert {row["term"] for row in terms["terms"]} == set(THEMES["football"].split())
    assert "topics 0 to 2" in get("/terms", 404, topic=f"{run_id}:3")
    assert "There is no run" in get("/terms", 404, topic="../x:1")
    assert "RUN:NUMBER" in get("/terms", 400, topic="2")


def test_terms_are_counted_by_post_and_account(get):
    uses = sum("goal" in text for text in texts_about("football", 2 * POSTS))
    assert {"term": "goal", "posts": uses, "accounts": 2} in get("/terms")["terms"]
    domains = get("/terms", kind="domain")
    assert domains["terms"] == [{"term": "example.org", "posts": 2, "accounts": 2}]
    assert sum(domains["timeline"]["counts"]["example.org"]) == 2
    assert get("/terms", max_posts=50)["counted"] == 50
    assert get("/terms", kind="phrase", since="2030-01-01")["terms"] == []


def test_a_comparison(get):
    result = get("/comparison", **SIDES)
    counts = {"posts": 60, "retweets": 24, "accounts": 27, "authors": 3}
    assert counts.items() <= result["a"]["counts"].items()
    assert result["shared"] == {"posts": 0, "accounts": 24}
    assert {row["term"] for row in result["b"]["terms"]} <= set(THEMES["cooking"].split())
    assert result["a"]["hashtags"] == [{"term": "ice", "a": pytest.approx(12 / 60), "b": 0}]
    assert result["measure"] == "posts"  # There are too few engagements for so many posts.
    result = get("/comparison", a="2024-01-01..2024-01-01 00:05", b="2024-01-02..2024-01-02 00:05")
    assert result["measure"] == "engagements"
    rose = [(row["user"]["id"], row["a"], row["b"] * 24) for row in result["rose"]]
    assert rose == [("fay", 0, 12), ("dee", 0, pytest.approx(7)), ("eve", 0, pytest.approx(5))]
    assert [row["user"]["id"] for row in result["fell"]] == ["ann", "bob", "cy"]


def test_communities_split_and_merge(get):
    changes = get("/comparison/communities", **SIDES)
    fates = {
        one["leaders"][0]["id"]: (one["fate"], one["counterparts"])
        for one in changes["a"] + changes["b"]
    }
    assert fates == {
        **{"ann": ("split", [1, 2]), "bob": ("merged", [0]), "cy": ("merged", [0])},
        **{"fay": ("merged", [1, 2]), "dee": ("split", [0]), "eve": ("split", [0])},
    }
    assert get("/comparison/communities", a="2024", b="2024-01")["agreement"] == 1


def test_sides_that_cannot_be_compared(get):
    assert "Nothing is in the slice (since 2019" in get("/comparison", 404, a="2019", b="2024")
    assert "is no saved slice" in get("/comparison", 404, a="spring", b="2024")
    assert "2024-02-30" in get("/comparison", 400, a="2024-02-30", b="2024")
    scope = "scope=MATCH (u:User) RETURN u"
    assert "needs the role writer" in get("/comparison", 403, a=scope, b="2024")


@pytest.mark.slow
def test_compare_in_a_terminal(cli):
    lines = [line.split() for line in cli("analyze", "compare", *SIDES.values()).stdout.split("\n")]
    assert ["retweets", "24", "24"] in lines
    assert ["#ice", "20.0%", "0.0%"] in lines
    assert ["A0", "13", "12", "split", "B1", "B2", "Ann,", "r0,", "r1"] in lines


def test_the_spread_of_a_link_within_a_slice(get):
    spread = get("/links", link=f"{LINK}&utm_source=x", limit=3)
    assert (spread["posts"], spread["retweets"], spread["accounts"]) == (2, 19, 14)
    first = [(one["user"]["id"], one["action"], one["retweets"]) for one in spread["amplifiers"]]
    assert first == [("ann", "post", 12), ("r11", "retweet", 0), ("r10", "retweet", 0)]
    later = get("/links", link=LINK, since=SIDES["b"])
    assert (later["posts"], later["retweets"], later["alongside"]) == (1, 7, {})
    assert get("/links", link=LINK, since="2030-01-01")["amplifiers"] == []
    assert "No post has the link" in get("/links", 404, link="no address")
    assert "No post has the hashtag" in get("/hashtags/%23", 404)


@pytest.mark.slow
def test_from_words_to_a_hashtag_and_a_link(page):
    assert "Commonest words" in visit(page, "/terms").inner_text()
    page.get_by_role("link", name="Hashtags").click()
    expect(page.locator(".chart .ytick")).to_have_count(2)
    assert page.locator("main img").count() == 0
    page.get_by_role("link", name="#ice").click()
    expect(page.locator("h1")).to_have_text("#ice")
    amplifiers = panel(page, "First amplifiers")
    assert amplifiers.locator(".handle").all_inner_texts()[:2] == ["@Ann", "r11"]
    with page.expect_download() as download:
        amplifiers.get_by_role("link", name="Amplifiers as CSV").click()
    assert len(list(csv.DictReader(download.value.path().open(encoding="utf-8-sig")))) == 13
    amplifiers.get_by_role("link", name="post", exact=True).click()
    page.get_by_role("link", name=LINK).click()
    expect(page.locator("h1")).to_have_text(LINK)
    assert SCRIPT.lower() in visit(page, f"/hashtags/{quote(SCRIPT, safe='')}").inner_text()


def test_every_post_of_a_hashtag_is_reached(page):
    page.goto("/hashtags/ice")
    posts, seen = panel(page, "Most retweeted"), []
    for shown in ("1 to 5", "6 to 10", "11 to 12"):
        if seen:
            posts.get_by_role("link", name="Next").click()
        expect(posts.locator(".range")).to_have_text(shown)
        seen += [link.get_attribute("href") for link in posts.locator("a.when").all()]
    assert seen[0] == "/tweets/post-ann-0"
    assert sorted(seen) == sorted(f"/tweets/post-ann-{n}" for n in range(12))


def test_the_topics_page(run, page):
    visit(page, "/topics")
    assert page.locator("td.brief b").all_inner_texts() == [
        ", ".join(topic["terms"][:3]) for topic in run["topics"]
    ]


@pytest.mark.slow
def test_finding_topics_and_narrowing_to_one(page):
    assert "No topics have been found" in visit(page, "/topics?until=2024-01-02").inner_text()
    page.get_by_label("Count").fill("2")
    press(page, "Find topics")
    finish_job(page, "See the topics")
    expect(panel(page, "2 topics")).to_contain_text(
        "60 posts, of which 0 fit none until 2024-01-02"
    )
    page.locator("td.brief a").last.click()
    expect(panel(page, "Typical posts").locator(".handle")).to_have_text(["@Ann"] * 5)
    page.locator("main").get_by_role("link", name="Words").click()
    expect(panel(page, "Commonest words")).to_contain_text("in 20 posts")


def test_the_compare_page(page):
    visit(page, "/compare")
    for side, name in SIDES.items():
        page.locator(f"input[name={side}]").fill(name)
    press(page, "Compare")
    expect(panel(page, "Communities of A")).to_contain_text("split into B1, B2")
    settle(page)
    assert panel(page, "Who fell").locator(".handle").all_inner_texts() == ["@Ann", "@Bob", "@Cy"]
    page.locator(".flows").scroll_into_view_if_needed()
    expect(page.locator(".sankey-link")).to_have_count(4)


def test_a_run_keeps_nothing_of_a_deleted_account(run, server, store, get, api):
    path = f"/topics/runs/{run['run']['id']}"
    put(server, deletes=[{"kind": "user", "id": "ann"}])
    eventually(lambda: len(get(path)["topics"]) == 2, 60)
    shown = json.dumps(get(path))
    assert not any(f'"{word}' in shown for word in ["ann", *THEMES["climate"].split()])
    name = f"topics/{run['run']['id']}"
    assert pl.read_parquet(io.BytesIO(store.read(f"{name}.parquet"))).dtypes == [
        pl.UInt64,
        pl.Int16,
    ]
    assert json.loads(store.read(f"{name}.json")).keys() == run["run"].keys()
    assert api["writer"].delete(path).is_success
    assert "There is no run" in get(path, 404)
    assert store.read(f"{name}.parquet") is None
