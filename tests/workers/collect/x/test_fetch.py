"""Fetching by id, from the command to the graph."""

import json

import pytest

from graph.core.errors import Problem
from graph.state.store import Store
from tests.graph.ingest.sources.support import kept_text
from tests.graphs import put
from tests.workers.collect.x.support import PAST, stored_posts, user_token


def some_posts(x, count):
    return [str(id) for id in x.world.between(PAST, PAST + 2 * count)[:count]]


def pairs(db, edge):
    query = f"MATCH (a)-[:{edge}]->(b) RETURN a.id AS a, b.id AS b"
    return sorted((row["a"], row["b"]) for row in db.read(query))


def test_hydration_gets_through_every_passing_fault(flockgraph, db, x, add_token, tmp_path):
    add_token()
    ids = some_posts(x, 450)
    (tmp_path / "ids.txt").write_text("\n".join([*ids, ids[0], str(int(ids[0]) + 999)]))
    x.faults.extend([503, "cut", 500])
    x.flaky.update({ids[7]: 2, ids[8]: 99})

    found = flockgraph.collect("hydrate", tmp_path / "ids.txt", "--max-spend", 20)

    assert (found["found"], found["missing"], found["failed"]) == (449, 1, 1)
    assert found["finished"]
    assert stored_posts(db) == set(ids) - {ids[8]}
    # The cut answer is booked at its worst.
    assert x.spent <= found["spent"] <= x.spent + 1.5
    post = next(id for id in ids[9:] if "referenced_tweets" not in x.world.post(id))
    query = """
        MATCH (u)-[:POSTED]->(t:Tweet {id: $id})-[:TAGGED]->(h)
        RETURN u.screen_name AS author, h.tag AS tag, t.observed_at IS NOT NULL AS dated
    """
    author = f"user_{x.world.post(post)['author_id']}"
    assert db.read(query, id=post) == [{"author": author, "tag": "simulated", "dated": True}]


@pytest.mark.parametrize("vocabulary", ["tweet", "post"])
def test_a_higher_cap_goes_on_where_the_cap_stopped(
    flockgraph, db, x, add_token, monkeypatch, vocabulary
):
    add_token()
    x.vocabulary = vocabulary
    monkeypatch.setenv("FLOCKGRAPH_X_VOCABULARY", vocabulary)
    ids = some_posts(x, 300)

    stopped = flockgraph.collect("hydrate", *ids, "--max-spend", 1.2)
    assert not stopped["finished"]
    assert 1.17 < x.spent == stopped["spent"] <= 1.2

    done = flockgraph.collect("hydrate", *ids, "--max-spend", 20)
    assert done["finished"]
    assert done["spent"] == x.spent
    assert stored_posts(db) == set(ids)
    assert set(x.asked.values()) == {1}


def test_what_x_no_longer_shows_is_deleted_unless_kept(flockgraph, db, x, add_token):
    add_token()
    ids = [id for id in some_posts(x, 30) if "referenced_tweets" not in x.world.post(id)][:6]
    flockgraph.collect("hydrate", *ids, "--max-spend", 1)
    x.world.gone = {ids[0]: "resource-not-found", ids[1]: "not-authorized-for-resource"}
    x.world.withheld, x.world.protected = {ids[2]}, {x.world.post(ids[3])["author_id"]}
    x.flaky[ids[4]] = 99

    assert flockgraph.collect("hydrate", *ids, "--max-spend", 1, "--again", "--no-purge")[
        "finished"
    ]
    assert stored_posts(db) == set(ids)
    assert flockgraph.collect("hydrate", *ids, "--max-spend", 1, "--again")["purged"] == 4
    assert stored_posts(db) == set(ids[4:])
    kept = kept_text(Store())
    assert [id for id in ids if id in kept] == ids[4:]

    x.world.gone, x.world.withheld, x.world.protected = {}, set(), set()
    flockgraph.collect("hydrate", *ids, "--max-spend", 1, "--again")
    assert stored_posts(db) == set(ids[1:])


def test_users_and_their_lists(flockgraph, db, x):
    post = some_posts(x, 1)[0]
    flockgraph("collect", "tokens", "add", input=f"Bearer {x.accounts.app_token()}\r\n")
    found = flockgraph.collect("users", 41, "@User_42", "https://x.com/nobody", "--max-spend", 1)
    assert (found["found"], found["missing"], found["spent"]) == (2, 1, 0.02)
    assert db.read("MATCH (u:User) RETURN u.id AS id, u.followers_count AS n ORDER BY id") == [
        {"id": "41", "n": 25},
        {"id": "42", "n": 25},
    ]

    # Short pages, and one whose token has expired.
    x.page_length, x.world.gone = 10, {"43": "not-authorized-for-resource"}
    x.before_answer = lambda: x.calls.total() < 6 and x.pages.clear()
    assert flockgraph.collect("follows", 41, 43, "--max-spend", 50)["missing"] == 2
    assert pairs(db, "FOLLOWS") == sorted(
        [(user, "41") for user in x.world.listed("followers", "41")]
        + [("41", user) for user in x.world.listed("following", "41")]
    )

    assert "user's token" in flockgraph.fails("collect", "engagers", post, "--max-spend", 1)
    flockgraph("collect", "tokens", "add", input=user_token(x, "7"))
    flockgraph.collect("engagers", post, "--limit", 12, "--max-spend", 1)
    for edge, kind in (("LIKED", "liking_users"), ("RETWEETED", "retweeted_by")):
        assert pairs(db, edge) == [(user, post) for user in x.world.listed(kind, post)[:12]]

    listed = flockgraph("collect", "tokens", "list", "--json").stdout
    assert sorted(token["kind"] for token in json.loads(listed)) == ["app", "user"]
    files = [*(flockgraph.home / "store").rglob("*"), *(flockgraph.home / "logs").iterdir()]
    seen = b"".join(file.read_bytes() for file in files if file.is_file()).decode(errors="ignore")
    seen += listed + str(db.read("MATCH (n) RETURN n {.*}"))
    assert not any(secret in seen for secret in x.accounts.issued)
    flockgraph("collect", "tokens", "remove", json.loads(listed)[0]["id"])
    assert len(list((flockgraph.home / "store" / "x-tokens").iterdir())) == 1


def test_nothing_is_called_without_a_cap_and_a_token_for_that_address(flockgraph, x, add_token):
    add_token(api_url=f"{x.url}/elsewhere")
    assert "--max-spend" in flockgraph.fails("collect", "hydrate", 20)
    assert "no working token" in flockgraph.fails("collect", "hydrate", 20, "--max-spend", 1)
    assert not x.calls


def test_a_refusal_that_will_last_ends_the_job_and_loses_nothing(flockgraph, db, x, add_token):
    add_token()
    ids = some_posts(x, 300)
    command = ("collect", "hydrate", *ids, "--max-spend", 9, "--workers", 1)
    x.credit = 1
    assert "no credit" in flockgraph.fails(*command)
    assert stored_posts(db) == x.paid_posts == set(ids[:100])

    x.credit = 9
    x.faults.append("usage-capped")
    assert "usage cap" in flockgraph.fails(*command)
    assert "300 found in 3 calls" in flockgraph(*command).stdout
    assert stored_posts(db) == set(ids)


def test_a_search_is_counted_first_and_stays_within_its_cap(flockgraph, db, x, add_token):
    add_token()
    x.matches = some_posts(x, 130)[::-1]
    search = ("search", "#simulated lang:en", "--no-profiles", "--max-spend")

    assert flockgraph.collect(*search, 0.6, "--count") == {"posts": 130, "most_cost": 0.65}
    assert not x.paid_posts
    # The money that is left after 118 posts would not pay for X's smallest page.
    stopped = flockgraph.collect(*search, 0.6)
    assert (stopped["finished"], stopped["found"]) == (False, 118)
    assert stopped["spent"] == x.spent == 0.6
    assert flockgraph.collect(*search, 1)["spent"] == x.spent == 0.66
    assert stored_posts(db) == set(x.matches)
    with pytest.raises(Problem, match="errors in the query"):
        flockgraph.collect("search", "(open", "--max-spend", 1)
    with pytest.raises(Problem, match="--archive"):
        flockgraph.collect("search", "old", "--since", "2023-11-14", "--max-spend", 1)


def test_a_timeline_and_the_archive_keep_to_their_dates(flockgraph, db, x, add_token):
    add_token()
    old, new = (str(x.world.between(start, start + 50)[0]) for start in (PAST - 10**8, PAST))
    x.matches, author = [new, old], x.world.post(new)["author_id"]

    flockgraph.collect("timeline", author, "--since", "2023-11-14", "--limit", 1, "--max-spend", 1)
    assert stored_posts(db) == {new}
    period = ("--archive", "--since", "2023-11-01", "--until", "2023-11-14")
    assert flockgraph.collect("search", "any", *period, "--max-spend", 1)["found"] == 1
    assert stored_posts(db) == {new, old}


def test_a_list_of_likers_that_ends_early_is_marked(flockgraph, db, x, add_token):
    add_token("1")
    put(db, tweets=[{"id": "20", "like_count": 25}, {"id": "21", "like_count": 900}])
    found = flockgraph.collect("engagers", 20, 21, 22, "--only", "likes", "--max-spend", 5)
    assert found["cut_short"] == 1
    assert db.value("MATCH (t:Tweet) WHERE t.likers_cut_short RETURN collect(t.id)") == ["21"]
