"""X's formats, and the faults that they are known for."""

import csv
import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.core.errors import Problem
from graph.ingest.formats.readers import api_v2
from graph.ingest.load import load
from tests.graph.ingest.formats.support import (
    TIME,
    V1_TIME,
    Read,
    event,
    lines,
    v1_post,
    v1_user,
    v2_post,
    v2_ref,
    v2_user,
    values,
)

SEEN = "2019-01-01T00:00:00Z"
LINK = "https://example.org/a"


def page(*posts, url="https://api.example.org/2/tweets/search/all?query=a%20b", **includes):
    return {
        "data": list(posts),
        "includes": includes,
        "__twarc": {"url": url, "retrieved_at": SEEN},
    }


def graphql_post(id, author, legacy=(), **more):
    user = {"rest_id": str(author), "id": "VXNlcg==", "core": {"screen_name": f"user_{author}"}}
    user["relationship_counts"] = {"followers": 3}
    legacy = {"full_text": f"post {id}", "created_at": V1_TIME, "entities": {}} | dict(legacy)
    return {"rest_id": str(id), "core": {"user_results": {"result": user}}, "legacy": legacy} | more


def timeline(*entries):
    entries = [{"entryId": id, "content": {"result": result}} for id, result in entries]
    return {"data": {"timeline": {"instructions": [{"entries": entries}]}}, "errors": []}


def table(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


LONG_V1 = v1_post(
    1,
    7,
    id=1.0e18,
    truncated=True,
    text="a &amp; b… https://t.co/x",
    lang="en",
    favorite_count=2,
    source='<a href="https://example.org">An &amp; App</a>',
    timestamp_ms="1546300800000",
    in_reply_to_status_id_str="2",
    in_reply_to_user_id_str="8",
    quoted_status_id_str="3",
    quoted_status=v1_post(3, 9),
    extended_tweet={
        "full_text": "a &amp; b #Tag",
        "entities": {
            "hashtags": [{"text": "Tag"}],
            "user_mentions": [{"id_str": "8", "screen_name": "user_8"}],
            "urls": [
                {"expanded_url": f"{LINK}?utm_source=x"},
                {"expanded_url": "https://twitter.com/a/status/3"},
            ],
        },
        "extended_entities": {"media": [{"type": "photo"}, {"type": "video"}]},
    },
)
LONG_V2 = page(
    v2_post(
        1,
        7,
        lang="en",
        source="An & App",
        public_metrics={"like_count": 2},
        in_reply_to_user_id="8",
        referenced_posts=[{"type": "replied_to", "id": "2"}, {"type": "quoted", "id": "3"}],
        attachments={"media_keys": ["3_1", "7_2"]},
        entities={
            "urls": [
                {"expanded_url": "https://x.com/a/status/3"},
                {"media_key": "3_1", "url": LINK + "b"},
            ]
        },
        note_post={
            "text": "a &amp; b #Tag",
            "entities": {
                "hashtags": [{"tag": "Tag"}],
                "mentions": [{"username": "User_8"}],
                "urls": [{"expanded_url": "https://short.example.org", "unwound_url": LINK}],
            },
        },
    ),
    posts=[v2_post(3, 9)],
    users=[v2_user(7), v2_user(8)],
)
LONG_GRAPHQL = {
    "source_platform": "twitter.com",
    "id": 99,
    "timestamp_collected": 1546300800000,
    "data": {
        "tweet": graphql_post(
            1,
            7,
            {
                k: LONG_V1[k]
                for k in (
                    "lang",
                    "favorite_count",
                    "in_reply_to_status_id_str",
                    "in_reply_to_user_id_str",
                )
            }
            | {"extended_entities": LONG_V1["extended_tweet"]["extended_entities"]},
            source=LONG_V1["source"],
            quoted_status_result={"result": graphql_post(3, 9)},
            note_tweet={
                "note_tweet_results": {
                    "result": {
                        "text": "a & b #Tag",
                        "entity_set": LONG_V1["extended_tweet"]["entities"],
                    }
                }
            },
        )
    },
}


@pytest.mark.parametrize("record", [LONG_V1, LONG_V2, LONG_GRAPHQL], ids=["v1", "v2", "graphql"])
@pytest.mark.parametrize("reordered", [False, True])
def test_all_that_matters_arrives_in_any_order_of_keys(read, record, reordered):
    if reordered:
        record = json.loads(json.dumps(record), object_pairs_hook=lambda pairs: dict(pairs[::-1]))
    found = read(lines(record | {"a_new_field": {"id": 5}}))
    assert found(
        "tweets", "id", "text", "created_at", "lang", "client", "like_count", "collected"
    ) == {("1", "a & b #Tag", TIME, "en", "An & App", 2, True)}
    assert found("tweets", "id", "author_id") == {("1", "7"), ("2", "8"), ("3", "9")}
    assert found("tweets", "reply_to_id", "quote_of_id", "media_count", "video_count") == {
        ("2", "3", 2, 1)
    }
    assert (found("tags", "tag"), found("mentions", "user_id")) == ({"Tag"}, {"8"})
    assert found("links", "url", "domain") == {(LINK, "example.org")}
    assert ("user_7", SEEN) in found("users", "screen_name", "observed_at")
    assert found.rejects == []


def test_a_long_page_reads_like_a_short_one(read):
    """Long lines are skimmed for only the fields that the reader uses."""
    user = v2_user(
        9, public_metrics={"post_count": 1}, entities={"url": {"urls": [{"expanded_url": LINK}]}}
    )
    user |= dict.fromkeys(("description", "location", "profile_image_url"), "a")
    user |= {"verified": True, "protected": False, "created_at": TIME}
    short = LONG_V2 | {"includes": LONG_V2["includes"] | {"users": [v2_user(7), v2_user(8), user]}}
    assert api_v2.skim(json.dumps(short))
    plain, skimmed = (read(lines(short | {"pad": "x" * size})).batch for size in (0, 20_000))
    for name in plain.tables:
        assert skimmed.table(name).equals(plain.table(name))


def _places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _places(value[key], (*path, key))


FUZZED = [
    LONG_V1,
    LONG_V2,
    LONG_GRAPHQL,
    event("did:a", "feed.post", "1", {"text": "a", "embed": {}}),
]


@given(st.lists(values, min_size=1, max_size=3), st.sampled_from(FUZZED))
def test_a_wrong_value_anywhere_costs_at_most_its_record(read, wrong, record):
    changed = []
    for n, (*path, last) in enumerate(list(_places(record))[1:]):
        node = copy = json.loads(json.dumps(record))
        for key in path:
            node = node[key]
        node[last] = wrong[n % len(wrong)]
        changed.append(copy)
    assert "500" in read(lines(*changed, v1_post(500, 7)))("tweets", "id")


def test_a_page_that_holds_only_errors_is_passed_over(read):
    errors = {"errors": [{"title": "Not Found Error", "resource_id": "5"}]}
    found = read(lines(errors, page(v2_post(1, 7)), {"meta": {"result_count": 0}}))
    assert (found("tweets", "id"), found.rejects) == ({"1"}, [])
    assert found.reading.ignored == {"pages with only errors": 1, "empty pages": 1}


def test_data_without_includes_or_lists(read):
    bare = v2_post(2, 7, entities=None, referenced_tweets=None, attachments={})
    found = read(lines({"data": [v2_post(1, 7, text="#a https://t.co/x")]}, {"data": bare}))
    assert found("tweets", "id", "author_id") == {("1", "7"), ("2", "7")}
    assert (found("tags", "tag"), found("links", "url"), found.rejects) == ({"a"}, set(), [])


def test_absent_lists_in_v1(read):
    found = read(lines(v1_post(1, 7, entities={"urls": None}), v1_post(2, 7, entities=None)))
    assert (found("tweets", "id"), found.rejects) == ({"1", "2"}, [])


def test_a_withheld_author(read):
    withheld = {"id": "2", "text": "withheld", "withheld": {"scope": "user"}}
    found = read(lines(page(v2_post(1, 7), withheld, users=[]), v2_post(3, 8) | {"author": {}}))
    assert found("tweets", "id") == {"1", "2", "3"} and found("users", "id") == set()
    assert found("tweets", "id", "author_id") == {("1", "7"), ("3", "8")}


def test_a_referenced_post_without_author_or_entities(read):
    found = read(
        lines(page(v2_post(1, 7, **v2_ref("quoted", 2)), tweets=[{"id": "2", "text": "b"}]))
    )
    assert found("tweets", "id", "text") == {("1", "post 1"), ("2", "b")}
    assert found("tweets", "id", "author_id", "quote_of_id") == {("1", "7", "2")}


def test_a_broken_post_does_not_cost_its_page(read):
    found = read(lines(page(v2_post(1, 7, entities={"urls": 5}), {"text": "a"}, v2_post(2, 7))))
    assert found("tweets", "id") == {"2"} and len(found.rejects) == 2


def test_a_link_without_expanded_url(read):
    urls = [{"url": LINK, "expanded_url": None}, {"indices": [0, 1]}, {"url": ""}]
    found = read(
        lines(v1_post(1, 7, entities={"urls": urls}), v2_post(2, 7, entities={"urls": urls}))
    )
    assert found("links", "tweet_id", "url") == {("1", LINK), ("2", LINK)}


def test_a_retweet_of_a_quote_is_only_a_retweet(read):
    quote = {"quoted_status_id_str": "3", "quoted_status": v1_post(3, 9)}
    lead = {"text": "RT @user_8: po…", "entities": {"user_mentions": [{"id_str": "8"}]}}
    found = read(lines(v1_post(1, 7, retweeted_status=v1_post(2, 8, **quote), **quote, **lead)))
    assert found("engagements", "user_id", "tweet_id", "at", "record") == {("7", "2", TIME, "1")}
    assert found("tweets", "author_id", "quote_of_id") == {("8", "3")}
    assert found("tweets", "id", "text") == {("2", "post 2"), ("3", "post 3")}
    assert found("mentions", "user_id") == found("tweets", "collected") == set()


def test_a_retweet_whose_original_has_a_null_profile(read):
    shared = graphql_post(4, 8, core={"user_results": {"result": None}})
    retweet = graphql_post(3, 7, {"retweeted_status_result": {"result": shared}})
    found = read(lines(v1_post(1, 7, retweeted_status=v1_post(2, 8, user=None)), retweet))
    assert found.engaged == {("7", "retweet", "2"), ("7", "retweet", "4")}
    assert found("tweets", "id", "text") == {("2", "post 2"), ("4", "post 4")}


def test_an_absent_original_is_made_from_its_retweet(read):
    entities = {
        "mentions": [{"username": "user_8", "id": "8"}, {"username": "user_9"}],
        "hashtags": [{"tag": "a"}],
    }
    retweet = v2_post(
        1, 7, text="RT @user_8: #a @user_9", entities=entities, **v2_ref("retweeted", 2)
    )
    found = read(lines(page(retweet)))
    assert found("tweets", "id", "author_id", "text") == {("2", "8", "#a @user_9")}
    assert found("mentions", "tweet_id", "handle") == {("2", "user_9")}
    assert found("tags", "tweet_id", "tag") == {("2", "a")}
    assert found("tweets", "created_at") == set()


def test_a_cut_text_yields_to_the_whole_one_even_if_seen_later(db, save):
    cut = v1_post(1, 7, truncated=True, text="a b… https://t.co/x", timestamp_ms="1600000000000")
    load(db, [save(lines(v1_post(1, 7, full_text="a b c"), cut))])
    assert db.read("MATCH (t:Tweet) RETURN t.text AS text") == [{"text": "a b c"}]


@pytest.mark.parametrize(
    "content",
    [
        lines(v1_user(7)),
        lines({"users": [v1_user(7)], "next_cursor": 0}),
        lines({"ids": [7]}),
        lines({"data": [v2_user(7)]}),
        lines(
            timeline(
                ("user-7", {"rest_id": "7", "legacy": v1_user(7)}),
                ("who-to-follow-1", {"rest_id": "8", "legacy": v1_user(8)}),
            )
        ),
    ],
    ids=range(5),
)
def test_a_list_of_users_asks_whose_it_is(read, content):
    found = read(content)
    assert (found("users", "id"), found.follows) == (
        {"7"},
        set(),
    ) and "--followers-of" in found.notes
    assert read(content, followers_of="1").follows == {("7", "1")}
    assert read(content, following_of="1").follows == {("1", "7")}
    assert read(content, retweeters_of="1").engaged == {("7", "retweet", "1")}


def test_twarc_says_whose_list_it_is(read):
    found = read(lines(page(v2_user(7), url="https://api.example.org/2/users/1/followers?a=b")))
    assert (found.follows, found.notes) == ({("7", "1")}, "")


def test_notices_delete(read):
    notice = {"delete": {"status": {"id_str": "1", "user_id_str": "7"}}}
    assert read(lines(notice, {"limit": {"track": 5}}))("deletes", "id", "user_id") == {("1", "7")}
    notices = lines(*({"id": r, "action": "delete", "reason": r} for r in ("deleted", "scrub_geo")))
    assert len(read(notices).batch) == 0 and "--compliance" in read(notices).notes
    assert read(notices, compliance="users")("deletes", "kind", "id") == {("user", "deleted")}
    retyped = lines(*({"id": a, "action": a, "reason": "Deleted"} for a in ("Delete ", "keep")))
    assert read(retyped, compliance="posts")("deletes", "id", "reversible") == {("Delete", False)}


def test_zeeschuimer_reads_old_captures_and_names_other_platforms(read):
    old = {"type": "adaptive", "legacy": {"id_str": "1", "full_text": "a"}, "user": v1_user(7)}
    found = read(
        lines(*({"source_platform": p, "data": old} for p in ("twitter.com", "tiktok.com")))
    )
    assert found("tweets", "id", "author_id") == {("1", "7")} and "tiktok" in found.rejects[0][1]


def test_twarc_csv(read):
    common = {"author_id": "7", "author.username": "user_7", "created_at": TIME}
    found = read(
        table(
            common
            | {
                "id": "1",
                "text": "a\\nb",
                "referenced_tweets.retweeted.id": "2",
                "retweeted_user_id": "8",
            }
            | {
                "entities.urls": json.dumps([LINK, "pic.twitter.com/x"]),
                "entities.hashtags": '["#a"]',
            }
            | {"entities.mentions": '["@user_9"]', "public_metrics.like_count": "4.0"},
            common | {"id": "3", "text": '"a quotation"'},
            common | {"id": "4", "text": "an empty cell is no link", "entities.urls": '[""]'},
        )
    )
    assert found.engaged == {("7", "retweet", "2")}
    assert found("tweets", "id", "author_id", "text", "like_count") == {("2", "8", "a\nb", 4)}
    assert ("3", '"a quotation"') in found("tweets", "id", "text")
    assert found("links", "tweet_id", "url") == {("2", LINK)}
    assert (found("tags", "tag"), found("mentions", "handle")) == ({"a"}, {"user_9"})


def test_early_twarc_csv(read):
    row = v2_post(1, 7, text=json.dumps("é\n#a")) | {"entities.hashtags": '[{"tag": "a"}]'}
    row["referenced_tweets"] = '[{"type": "quoted", "id": "2"}]'
    found = read(table(row, v2_post(2, 8, text='"b"', type="quoted")))
    assert found("tweets", "id", "text") == {("1", "é\n#a"), ("2", "b")}
    assert found("tweets", "id", "quote_of_id", "collected") == {("1", "2", True)}
    assert found("tweets", "id", "collected") == {("1", True)} and found("tags", "tag") == {"a"}


def test_rtweet_csv(read):
    common = {"user_id": "x7", "screen_name": "user_7", "created_at": "2018-10-10 20:19:24"}
    found = read(
        table(
            common
            | {"status_id": "x1", "is_retweet": "TRUE", "text": "RT @user_8: @user_9 #a…"}
            | {"mentions_user_id": "x8 9", "mentions_screen_name": "user_8 user_9"}
            | {"retweet_status_id": "x2", "retweet_user_id": "x8", "retweet_text": "@user_9 #ab"},
            common
            | {"status_id": "x3", "is_retweet": "FALSE", "text": "b", "urls_expanded_url": "NA"},
            common
            | {"status_id": "x4", "is_retweet": "FALSE", "text": "c", "urls_expanded_url": ""},
        )
    )
    assert found("engagements", "user_id", "tweet_id", "at") == {("7", "2", TIME)}
    assert found("tweets", "id", "author_id") == {("2", "8"), ("3", "7"), ("4", "7")}
    assert (found("mentions", "tweet_id", "user_id"), found("tags", "tag")) == (
        {("2", "9")},
        {"ab"},
    )
    assert found("links", "url") == set()


@pytest.mark.parametrize("text", [str, json.dumps])
@pytest.mark.parametrize("listed", [str, json.dumps])
def test_twarc_csv_in_each_encoding_and_with_few_columns(read, text, listed):
    row = {"id": "1", "author.id": "7", "text": "é", "referenced_tweets.quoted.id": "2"}
    row = {column: text(cell) for column, cell in row.items()}
    found = read(table(row | {"entities.hashtags": listed(["#a"])}))
    assert found("tweets", "id", "author_id", "text", "quote_of_id") == {("1", "7", "é", "2")}
    assert found("tags", "tag") == {"a"}


def test_an_rtweet_retweet_without_its_lead_gives_the_original_its_quote(read):
    row = {"status_id": "x1", "user_id": "x7", "text": "a", "quoted_status_id": "x3"}
    row |= {"retweet_status_id": "x2", "retweet_user_id": "x8", "retweet_text": "a"}
    found = read(table(row | {"mentions_user_id": "x8 x9"}))
    assert found("tweets", "id", "author_id", "quote_of_id") == {("2", "8", "3")}
    assert found("mentions", "user_id") == {"9"}


def test_early_rtweet_csv(read):
    row = {"status_id": "1", "user_id": "7", "text": "a", "quote_status_id": "2"}
    found = read(table(row | {"in_reply_to_status_status_id": "3"}))
    assert found("tweets", "id", "quote_of_id", "reply_to_id") == {("1", "2", "3")}


@pytest.mark.parametrize("key", ["statuses", "results", "tweets", "data"])
def test_v1_posts_in_a_wrapper(read, key):
    found = read(lines({key: [v1_post(1, 7, id=1, retweeted_status=v1_post(2, 8))]}))
    assert found.engaged == {("7", "retweet", "2")}


def test_includes_without_data_or_on_a_line_of_their_own(read):
    includes = {"users": [v2_user(7)], "tweets": [v2_post(2, 7)]}
    for records in ([{"includes": includes, "errors": []}], [includes, {"result_count": 1}]):
        found = read(lines(*records))
        assert found("tweets", "id") == {"2"} and found("users", "screen_name") == {"user_7"}
        assert not found.rejects and not found.notes


@pytest.mark.parametrize("count", [1, 400])
def test_private_messages_from_the_api_are_not_posts(read, count):
    messages = [{"id": "1", "text": "private", "event_type": "MessageCreate"}] * count
    found = read(lines({"data": messages, "includes": {"users": [v2_user(7)]}}))
    assert found("tweets", "id") == set() and found.reading.ignored["private messages"] == count


def test_nan_stands_for_a_missing_list(read):
    assert read(lines(v2_post(1, 7, referenced_tweets=float("nan"))))("tweets", "id") == {"1"}


def test_a_rounded_json_number_is_reported_unless_a_string_is_beside_it(read):
    post = {"id": 1290000000000830000, "text": "a", "user": {"id": 7}}
    assert "ends in zeros" in read(lines(post)).rejects[0][1]
    assert not read(lines(post), trust_ids=True).rejects
    assert not read(lines(post | {"id_str": str(post["id"])})).rejects


def test_rtweet_users_csv(read):
    found = read("user_id,screen_name,account_created_at\nx7,user_7,2018-10-10 20:19:24\nTotal,,\n")
    assert found("users", "id", "screen_name", "created_at") == {("7", "user_7", TIME)}
    assert found.rejects == [(3, "the row is a total, not a record")]


def part(name, *entries):
    return f"window.YTD.{name}.part0 = {json.dumps(entries, indent=2)}"


def own(id, text, **more):
    return {
        "tweet": {"id_str": id, "full_text": text, "created_at": V1_TIME, "entities": {}} | more
    }


QUOTE = {"urls": [{"url": "https://t.co/q", "expanded_url": "https://twitter.com/b/status/9?s=20"}]}
ARCHIVE = {
    "account.js": part(
        "account",
        {
            "account": {
                "accountId": "7",
                "username": "user_7",
                "email": "SECRET",
                "phoneNumber": "SECRET",
            }
        },
    ),
    "direct-messages.js": part("direct_messages", v1_post(66, 7, text="SECRET")),
    "twitter-circle-tweet.js": part("twitter_circle_tweet", own("67", "SECRET")),
    "following.js": part("following"),
    "follower.js": part("follower", *({"follower": {"accountId": id}} for id in ("8", "-1"))),
    "like.js": part("like", {"like": {"tweetId": "9", "fullText": "liked"}}),
    "note-tweet.js": part(
        "note_tweet",
        {
            "noteTweet": {
                "createdAt": "2018-10-10T20:19:25.000Z",
                "core": {"text": "long and #whole"},
            }
        },
    ),
    "tweets.js": part(
        "tweets",
        own("1", "long an… https://t.co/x"),
        own("2", "look https://t.co/q", entities=QUOTE, favorite_count="3"),
        own(
            "3",
            "RT @user_8: shared",
            entities={"user_mentions": [{"id_str": "8", "screen_name": "user_8"}]},
        ),
        own("4", "@gone hi", entities={"user_mentions": [{"id_str": "-1", "screen_name": "gone"}]}),
    ),
    "tweets_media/1-a.jpg": "\xff\0",
}


def test_an_archive_loads_without_its_private_parts(db, tmp_path):
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        for name, content in ARCHIVE.items():
            archive.writestr(f"data/{name}", content)
    assert load(db, [tmp_path / "archive.zip"]).totals()["rejected"] == 0
    edges = db.read("MATCH (u:User)-[r]->(n) RETURN [u.id, type(r), coalesce(n.text, n.id)] AS e")
    assert {tuple(row["e"]) for row in edges} == {
        *(("7", "POSTED", text) for text in ("long and #whole", "look https://t.co/q", "@gone hi")),
        *(("7", "QUOTED", "liked"), ("7", "LIKED", "liked"), ("7", "RETWEETED", "shared")),
        *(("8", "POSTED", "shared"), ("8", "FOLLOWS", "7")),
    }
    keys = db.read("MATCH (n:User|Link|Hashtag) RETURN coalesce(n.id, n.url, n.tag) AS key")
    assert {row["key"] for row in keys} == {"7", "8", "whole"}
    assert "SECRET" not in str(db.read("MATCH (n) RETURN n {.*}"))


def test_an_archive_file_with_no_entries(read):
    found = read("window.YTD.like.part0 = [ ]")
    assert (len(found.batch), found.rejects, found.reading.formats) == (0, [], {"x-archive"})


def test_an_archive_file_alone_asks_for_its_owner(save):
    path = save(ARCHIVE["follower.js"])
    with pytest.raises(Problem, match="--owner"):
        Read(path)
    assert Read(path, owner="7").follows == {("8", "7")}
