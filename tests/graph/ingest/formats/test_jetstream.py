from graph.ingest.load import load
from tests.graph.ingest.formats.support import TIME, event, lines

POST = "at://did:b/app.bsky.feed.post/1"
OWN = "at://did:a/app.bsky.feed.post/2"


def test_a_post_has_the_streams_time_and_its_facets(read):
    features = [{"tag": "a"}, {"uri": "https://example.org/a"}, {"did": "did:c"}]
    record = {
        "text": "a &amp; #b",
        "createdAt": "2099-01-01T00:00:00Z",
        "langs": ["de"],
        "tags": ["c"],
        "facets": [{"features": features}],
        "reply": {"parent": {"uri": POST}, "root": {"uri": POST + "0"}},
        "embed": {"record": {"record": {"uri": POST + "1"}}, "media": {"images": [{}, {}]}},
    }
    found = read(lines(event("did:a", "feed.post", "2", record)))
    columns = ("id", "text", "created_at", "lang", "reply_to_id", "quote_of_id", "photo_count")
    assert found("tweets", *columns) == {(OWN, "a &amp; #b", TIME, "de", POST, POST + "1", 2)}
    assert (POST, "did:b") in found("tweets", "id", "author_id")
    assert (found("tags", "tag"), found("mentions", "user_id")) == ({"a", "c"}, {"did:c"})
    assert found("links", "domain") == {"example.org"}


def test_blocks_and_feeds_are_not_follows_or_posts(read):
    feed = {"uri": "at://did:b/app.bsky.feed.generator/1"}
    found = read(
        lines(
            event("did:a", "graph.block", "1", {"subject": "did:b"}),
            event("did:a", "feed.like", "1", {"subject": feed}),
            event("did:a", "feed.post", "2", {"text": "a", "embed": {"record": feed}}),
        )
    )
    assert found.follows == found.engaged == found("tweets", "quote_of_id") == set()


def test_a_gallery_counts_as_photos(read):
    embed = {"$type": "app.bsky.embed.gallery", "items": [{"image": {}}] * 5}
    found = read(lines(event("did:plc:a", "feed.post", "a", {"text": "a", "embed": embed})))
    assert found("tweets", "photo_count") == {5}


def test_the_newer_envelope(read):
    commit = event("did:a", "graph.follow", "1", {"subject": "did:b"})["commit"]
    payloads = [commit, {"identity": {"handle": "a.example.org"}}]
    found = read(lines(*({"payload": {"did": "did:a", "time": TIME} | p} for p in payloads)))
    assert found("follows", "follower_id", "followed_id", "at") == {("did:a", "did:b", TIME)}
    assert found("users", "screen_name") == {"a.example.org"}


def test_edits_and_deletes_reach_the_graph(db, save):
    account = {"did": "did:c", "time_us": 1539202764000000, "kind": "account"}
    stream = lines(
        event("did:a", "feed.post", "2", {"text": "edited"}, 60, "update"),
        event("did:a", "feed.post", "2", {"text": "first"}),
        event("did:a", "feed.like", "1", {"subject": {"uri": POST}}),
        event("did:a", "feed.like", "1", operation="delete"),
        event("did:c", "feed.repost", "1", {"subject": {"uri": POST}}),
        account | {"account": {"active": False, "status": "deleted"}},
    )
    load(db, [save(stream)])
    assert db.read("MATCH ()-[r:LIKED|RETWEETED]->() RETURN r") == []
    query = "MATCH (t:Tweet {id: $id}) RETURN t.text AS text, t.created_at = datetime($at) AS first"
    assert db.read(query, id=OWN, at=TIME) == [{"text": "edited", "first": True}]
