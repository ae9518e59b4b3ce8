"""Each library query's whole answer on a graph small enough to work it out by hand."""

import pytest

from graph.query import saved
from graph.query.guard import run_query
from graph.query.guard.json_values import JsonNode
from graph.query.guard.result_graph import network_of
from tests.graph.query.saved.conftest import LINK, OTHER_LINK
from tests.graphs import put
from tests.support import ROOT, empty


def at(clock, day=1):
    return f"2024-01-0{day}T{clock}Z"


ANSWERS = [
    (
        "account-tweets",
        {"user": "1"},
        [
            ["12", at("00:00:00", 2), "post", 0, 1, 0, 0, "text 12"],
            ["11", at("00:00:00"), "post", 1, 3, 1, 1, "text 11"],
        ],
    ),
    (
        "account-amplifiers",
        {"user": "@USER_A"},
        [
            ["4", "User_d", 2, True, 0.4],
            ["2", "User_b", 1, False, 0.9],
            ["5", "User_e", 1, True, 0.8],
        ],
    ),
    (
        "account-network",
        {"user": "user_a"},
        [["4", "1", 2], ["1", "5", 1], ["2", "1", 1], ["3", "1", 1], ["5", "1", 1]],
    ),
    ("shared-audiences", {"user": 1}, [["2", "User_b", 2, 0.5], ["3", "User_c", 1, 0.25]]),
    ("common-followers", {"user": "1", "other": "2"}, [["5", "User_e", 50], ["4", "User_d", 40]]),
    (
        "follow-path",
        {"user": "3", "other": "2"},
        [["3", "1", "FOLLOWS", at("00:00:00")], ["1", "2", "FOLLOWS", at("00:00:09")]],
    ),
    ("follow-path", {"user": "2", "other": "3"}, []),
    ("follow-path", {"user": "2", "other": "2"}, []),
    (
        "communities",
        {},
        [[0, 3, ["User_a", "User_c", "User_b"], 0.4], [1, 2, ["User_e", "User_d"], 0.6]],
    ),
    (
        "bots-among-retweeters",
        {"user": "1"},
        [["4", "User_d", 2, "bot", 0.4, 3], ["5", "User_e", 1, None, 0.8, 3]],
    ),
    ("bots-among-retweeters", {"threshold": "0.85"}, [["4", "User_d", 2, "bot", 0.4, 3]]),
    ("bot-targets", {}, [["1", "User_a", 3, 2], ["2", "User_b", 1, 1]]),
    ("coordination-network", {}, [["4", "5", "retweet", 2, 0.5, 1]]),
    ("coordination-network", {"run": "old"}, [["4", "5", "retweet", 3, 0.5, 1]]),
    ("top-hashtags", {}, [["sun", 3], ["rain", 1], ["wind", 1]]),
    (
        "top-hashtags",
        {"since": "2024-01-01 00:01", "until": "2 Jan 2024"},
        [["sun", 1], ["wind", 1]],
    ),
    (
        "hashtag-amplifiers",
        {"hashtag": "#SUN"},
        [["4", "User_d", 3, 0.4], ["2", "User_b", 1, 0.9], ["5", "User_e", 1, 0.8]],
    ),
    ("hashtag-network", {}, [["4", "1", 2], ["2", "1", 1], ["4", "2", 1], ["5", "1", 1]]),
    ("hashtag-timeline", {"hashtag": "sun"}, [["2024-01-01", 1, 1, 2], ["2024-01-02", 1, 0, 1]]),
    ("related-hashtags", {"hashtag": "sun"}, [["sun", "rain", 1]]),
    ("top-links", {}, [[LINK, "example.org", 2], [OTHER_LINK, "example.net", 1]]),
    ("top-links", {"domain": "Example.NET"}, [[OTHER_LINK, "example.net", 1]]),
    (
        "link-sharers",
        {"link": LINK},
        [[at("00:00:00"), "11", "1", "User_a", 3], [at("00:01:00"), "21", "2", "User_b", 1]],
    ),
    # User 3 had liked tweet 21 before the time predicted for.
    ("predicted-against-actual", {}, [["m", "like", 7, 2, 0.2, 0], ["m", "like", 10, 1, 0.9, 1]]),
    (
        "account-predictions",
        {"user": "3"},
        [
            ["11", 0.9, None, None, None, ["LIKED", "REPLIED"], "text 11"],
            ["21", 0.8, None, None, None, ["LIKED"], "text 21"],
            ["12", 0.2, None, None, None, [], "text 12"],
        ],
    ),
    (
        "top-tweets",
        {"limit": "2"},
        [
            ["11", "1", "User_a", at("00:00:00"), 6, "text 11"],
            ["21", "2", "User_b", at("00:01:00"), 2, "text 21"],
        ],
    ),
    (
        "top-tweets",
        {"since": "2024-01-02"},
        [["12", "1", "User_a", at("00:00:00", 2), 1, "text 12"]],
    ),
    (
        "tweet-cascade",
        {"tweet": "11"},
        [
            ["4", "11", "RETWEETED", at("00:00:10")],
            ["5", "11", "RETWEETED", at("00:00:20")],
            ["31", "11", "REPLY_TO", at("00:01:40")],
            ["22", "31", "REPLY_TO", at("00:03:20")],
            ["51", "11", "QUOTE_OF", at("01:00:05")],
            ["2", "11", "RETWEETED", at("01:00:30")],
            ["1", "51", "RETWEETED", at("01:01:00")],
        ],
    ),
    ("tweet-spread", {}, [[at("00:00:00"), 1, 2, 1, 0], [at("01:00:00"), 0, 1, 0, 1]]),
    (
        "tweet-thread",
        {"tweet": "22"},
        [
            ["11", "1", "User_a", at("00:00:00"), "text 11"],
            ["31", "3", "User_c", at("00:01:40"), "text 31"],
            ["22", "2", "User_b", at("00:03:20"), "text 22"],
        ],
    ),
]
SAMPLING = [name for name, query in saved.library().items() if "$sample" in query.cypher]


def run(db, name, given):
    query = saved.find(db, name)
    return run_query(db, query.cypher, saved.bind(db, query, given))


def key(cell):
    is_node = isinstance(cell, JsonNode)
    return cell["properties"].get("id", cell["properties"].get("tag")) if is_node else cell


@pytest.mark.parametrize(("name", "given", "rows"), ANSWERS, ids=[a[0] for a in ANSWERS])
def test_answers(graph, name, given, rows):
    result = run(graph, name, given)
    complete = [True] if name in SAMPLING else []
    assert [[key(cell) for cell in row] for row in result.rows] == [r + complete for r in rows]
    drawn = network_of(graph, result)["edges"]
    assert len(drawn) == (len(rows) if saved.library()[name].view == "network" else 0)


def test_every_query_is_tested_and_in_the_manual():
    manual = (ROOT / "docs" / "queries.md").read_text()
    assert {name for name, _, _ in ANSWERS} == saved.library().keys()
    for name, query in saved.library().items():
        assert f"`{name}`" in manual
        assert query.description
        assert all(p.type != "any" and p.description for p in query.parameters)


HUB = 2000


@pytest.fixture(scope="module")
def hubs(server):
    """One account, tweet, hashtag and link, each with HUB neighbours of every kind."""
    empty(server)
    fans = [f"fan{n}" for n in range(HUB)]
    posts = [f"post{n}" for n in range(HUB)]
    put(
        server,
        tweets=[{"id": post, "author_id": "hub", "created_at": 0} for post in posts],
        tags=[(post, tag) for post in posts for tag in ("hub", "other")],
        links=[(post, "hub") for post in posts],
        follows=[(fan, followed) for fan in fans for followed in ("hub", "fan0")],
        engagements=[
            (fan, tweet, "retweet", 1)
            for n, fan in enumerate(fans)
            for tweet in ("post0", posts[n], posts[n - 1])
        ],
        labels=[(fan, "bot") for fan in fans],
    )
    server.write("MATCH (u:User {id: 'hub'})-->(t:Tweet) CREATE (u)-[:PREDICTED {like: 0.1}]->(t)")
    server.read("CALL db.prepareForReplanning()")
    return server


def accesses(step):
    return step["dbHits"] + sum(map(accesses, step.get("children", ())))


@pytest.mark.parametrize("name", SAMPLING)
def test_a_hub_is_sampled_rather_than_read_and_the_rows_say_so(hubs, name):
    query = saved.library()[name]
    given = {"user": "hub", "other": "fan0", "tweet": "post0", "hashtag": "hub", "link": "hub"}
    given = {p.name: given.get(p.name) for p in query.parameters} | {"sample": 30}
    with hubs.session() as session:
        result = session.run(f"PROFILE {query.cypher}", saved.bind(hubs, query, given))
        assert not any(row["complete"] for row in result)
        assert accesses(result.consume().profile) < HUB
