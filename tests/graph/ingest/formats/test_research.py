"""Research sets and edge lists."""

import json

import pytest

from graph.core.errors import Problem
from tests.graph.ingest.formats.support import TIME, V1_TIME, v1_user, v2_post, v2_user

RECSYS = [
    *("101\t7", "H1\tH2", "T", "Photo\tGIF", "L1\tL2", "D1\tD2", "Retweet", "LANG", "1539202764"),
    *("A", "10", "11", "true", "1300000000", "R", "20", "21", "false", "1400000000", "true"),
    *("", "", "", "1539202824"),
]


def test_a_recsys_row(read):
    found = read("\x01".join(RECSYS) + "\n" + "\x01".join(RECSYS[:20]))
    columns = ("id", "author_id", "type", "tokens", "media_count", "gif_count", "created_at")
    assert found("tweets", *columns) == {("T", "A", "retweet", (101, 7), 2, 1, TIME)}
    assert found("users", "id", "followers_count", "verified", "observed_at") == {
        ("A", 10, True, TIME),
        ("R", 20, False, TIME),
    }
    assert found("follows", "follower_id", "followed_id", "at", "standing") == {
        ("A", "R", TIME, True)
    }
    assert found("engagements", "action", "at") == {
        ("shown", TIME),
        ("like", "2018-10-10T20:20:24Z"),
    }
    assert found("engagements", "user_id", "outcome") == {("R", "known")}
    assert found("links", "url", "domain") == {("L1", "D1"), ("L2", "D2")}
    assert found("tags", "tag") == {"H1", "H2"}
    assert found.rejects == [(2, "the row has 20 of 24 fields")]


def test_unlabelled_recsys_rows_have_no_known_outcome(read):
    assert read("\x01".join(RECSYS[:20]))("engagements", "action", "outcome") == {
        ("shown", "unknown")
    }


def test_twibot_20(read):
    profile = {
        "screen_name": "user_7 ",
        "verified": "False ",
        "url": "None ",
        "friends_count": "4 ",
    }
    profile |= {
        "created_at": f"{V1_TIME} ",
        "entities": "{'url': {'urls': [{'expanded_url': 'u'}]}} ",
    }
    neighbor = {"following": ["8"], "follower": ["9"]}
    users = [
        {
            "ID": "7",
            "profile": profile,
            "tweet": ["RT @a: #b\n"],
            "neighbor": neighbor,
            "label": "1",
        },
        {"ID": "8", "profile": None, "tweet": None, "neighbor": None, "label": "0"},
    ]
    found = read(json.dumps(users), "dev.json")
    columns = ("screen_name", "verified", "following_count", "created_at", "url")
    assert found("users", *columns) == {("user_7", False, 4, TIME, "u")}
    assert found.follows == {("7", "8"), ("9", "7")}
    assert found("labels", "user_id", "label", "split") == {
        ("7", "bot", "val"),
        ("8", "human", "val"),
    }
    assert found("tweets", "author_id", "text") == {("7", "RT @a: #b")}
    assert (found("tags", "tag"), found("mentions", "handle")) == ({"b"}, set())


def test_twibot_22_posts_and_users_share_their_ids(read):
    entities = {"user_mentions": [{"id": 8, "screen_name": "user_8"}], "hashtags": [{"text": "a"}]}
    nodes = [
        v2_user("u7", created_at="2018-10-10 20:19:24+00:00", entities=None),
        v2_post("t1", 7, author_id=7, entities=entities, referenced_tweets=None),
        v2_post("t2", 8, referenced_tweets=[{"id": 1, "type": "retweeted"}]),
        {"id": "l5", "name": "a list", "member_count": 3},
    ]
    found = read(json.dumps(nodes))
    assert found("users", "id", "created_at") == {("7", TIME)}
    assert found("tweets", "id", "author_id") == {("1", "7")}
    assert found.engaged == {("8", "retweet", "1")} and found("mentions", "user_id") == {"8"}
    assert read("id,label\nu7,bot\n")("labels", "user_id", "label") == {("7", "bot")}
    assert read("id,split\nu7,valid\nu8,support\n")("labels", "user_id", "split") == {("7", "val")}


def test_twibot_22_nodes_converted_from_older_sets(read):
    nodes = [
        v2_user("u7", protected="None ", verified="False ", entities="{'url': None} "),
        {"id": "u8", "username": None, "public_metrics": {"followers_count": 4}},
        {"id": "l5", "name": "a list", "owner_id": "7"},
    ]
    found = read(json.dumps(nodes))
    assert found("users", "id") == {"7", "8"} and found("users", "verified") == {False}
    assert found("users", "id", "followers_count") == {("8", 4)}


def test_twibot_22_list_edges_are_not_follows(read):
    edges = """source_id,relation,target_id
        u1,following,u2\nu3,followers,u4\nu5,friend,u6\nu7,follow,u8
        l1,followed,u1\nu1,followed,l1\nu1,own,l1\nl1,membership,u2\nu1,following,l2\nt1,discuss,h1
        u1,post,t1\nu2,post,t2\nu3,like,t1\nt2,mentioned,u1\nt3,mentioned,u4
        t3,replied_to,t1\nt2,retweeted,t1\nu1,pokes,u2"""
    found = read(edges)
    assert found.follows == {("1", "2"), ("4", "3"), ("5", "6"), ("8", "7")}
    assert found.engaged == {("2", "retweet", "1"), ("3", "like", "1")}
    assert found("tweets", "id", "author_id") == {("1", "1")}
    assert found("tweets", "id", "reply_to_id") == {("3", "1")}
    assert found("mentions", "tweet_id", "user_id") == {("3", "4")}
    assert found.rejects == [(19, "the relation 'pokes' is unknown")]
    assert found.reading.ignored.total() == 6


CRESCI = (
    "id,screen_name,friends_count,verified,default_profile,description,created_at,timestamp,updated\n"
    f"7,user_7,4,NULL,1,NULL,{V1_TIME},2018-10-10 22:19:24,2019-01-01 00:00:00\n"
)


def test_cresci_users_take_their_label_from_their_folder(read):
    found = read(CRESCI, "social_spambots_1.csv/users.csv")
    columns = ("following_count", "default_profile", "created_at", "observed_at")
    assert found("users", *columns) == {(4, True, TIME, "2019-01-01T00:00:00Z")}
    assert found("users", "verified") == found("users", "description") == set()
    assert found("labels", "label", "group") == {("bot", "social_spambots_1")}
    assert read(CRESCI, "genuine_accounts.csv/users.csv")("labels", "label") == {"human"}
    with_dataset = CRESCI.replace("updated", "updated,dataset").replace(":00\n", ":00,TFP\n")
    assert read(with_dataset)("labels", "label", "group") == {("human", "TFP")}
    undated = CRESCI.replace("updated", "other")
    assert read(undated, "fake_followers.csv/users.csv")("labels", "label") == {"bot"}
    assert "--label" in read(CRESCI).notes and read(CRESCI)("labels", "label") == set()
    assert read(CRESCI, label="bot")("labels", "label") == {"bot"}


def test_cresci_tweets(read):
    found = read(
        "id,text,user_id,in_reply_to_status_id,in_reply_to_user_id,retweeted_status_id,created_at\n"
        f"1,#a,7,0,0,0,{V1_TIME}\n2,RT @b: c,7,0,0,5,{V1_TIME}\n3,d,7,1,7,0,{V1_TIME}\n"
    )
    assert found("tweets", "id", "text") == {("1", "#a"), ("5", "c"), ("3", "d")}
    assert found("tweets", "id", "author_id", "reply_to_id") == {("3", "7", "1")}
    assert found.engaged == {("7", "retweet", "5")} and found("tags", "tag") == {"a"}


def test_bot_repository(read):
    found = read(json.dumps([{"created_at": V1_TIME, "user": v1_user(7)}]))
    assert found("users", "id", "observed_at") == {("7", TIME)} and found("tweets", "id") == set()
    found = read(json.dumps([{"created_at": V1_TIME, "user": v1_user(7), "new_field": 1}]))
    assert found("users", "id", "observed_at") == {("7", TIME)}
    flat = {
        "probe_timestamp": V1_TIME,
        "user_created_at": V1_TIME,
        "user_id": 7,
        "screen_name": "a",
    }
    assert read(json.dumps([flat]))("users", "id", "observed_at", "created_at") == {
        ("7", TIME, TIME)
    }
    assert read("101\t1\n102\t0\n")("labels", "label") == {"bot", "human"}
    for labels in ("1234567\tbot\n8\thuman\n", "1234567 1\n8 0\n"):
        assert read(labels)("labels", "user_id", "label") == {("1234567", "bot"), ("8", "human")}


@pytest.mark.parametrize(
    "content",
    [
        "# From\tTo\n1\t2\n2\t3\n",
        "1,2,1.0\n2,3,1\n",
        "1 2 {'weight': 1}\n2 3 {}\n",
        "source_id,target_id\n1,2\n2,3\n",
        "Source;Target;Type;Id;Label;Weight\n1;2;Directed;0;;1\n2;3;Directed;1;;1\n",
    ],
)
def test_an_edge_list(read, content):
    assert read(content).follows == {("1", "2"), ("2", "3")} and "--edges" in read(content).notes
    assert read(content, edges="followed-by").follows == {("2", "1"), ("3", "2")}


def test_gephi_edges_of_other_kinds(read):
    found = read("Source,Target,Type,Kind\na,b,Undirected,\na,c,Directed,Retweet\na,d,,Like\n")
    assert found.follows == {("a", "b"), ("b", "a")} and "not a follow" in found.rejects[0][1]
    assert found("ties", "source_id", "kind", "target_id") == {("a", "retweet", "c")}
    assert read("Id,Label\n1,A name\n")("users", "id", "name") == {("1", "A name")}


def test_a_users_table_with_a_label_column_stays_a_users_table(read):
    found = read("id,label,followers_count\nu1,bot,5\n")
    assert found("users", "id", "followers_count") == {("u1", 5)}
    assert found.reading.columns["label"] == "own" and found("labels", "label") == set()


@pytest.mark.parametrize(
    ("content", "name", "doubt"),
    [
        ("1,2,0.5\n2,3,1\n", "edges.csv", "weights"),
        ("1 2 {'weight': 3}\n2 3 {}\n", "edges.txt", "weights"),
        ("1 2 7 9\n2 3 8 9\n", "edges.txt", "more columns"),
        ("source,target,topic\n1,2,a\n2,3,b\n", "edges.csv", "other columns"),
        ("1 2\n2 3\n", "hashtag_network.txt", "name"),
        ("1 2\n2 3\n", "co-retweet.txt", "name"),
    ],
)
def test_follows_are_never_guessed_from_other_edges(read, content, name, doubt):
    with pytest.raises(Problem, match=f"{doubt}.*--edges"):
        read(content, name)
    assert read(content, name, edges="follows").follows == {("1", "2"), ("2", "3")}
    found = read(content, name, edges="mentions")
    assert (found("ties", "kind"), found.follows) == ({"mention"}, set())


def test_repeated_ties_add_up(read):
    found = read("from,to,weight\n1,2,2\n1,2,\n2,1,x\n", "RetweetNetwork.csv")
    ties = found("ties", "source_id", "target_id", "kind", "weight")
    assert ties == {("1", "2", "retweet", 3), ("2", "1", "retweet", 1)}
    assert found.reading.spoilt == {"weight": 1}


def test_only_what_looks_like_data_is_an_edge_list(read):
    assert read("a b\nb c\n").follows == {("a", "b"), ("b", "c")}
    for other in ("day,count\n1,5\n2,7\n", "hello world\n"):
        with pytest.raises(Problem, match="no known format"):
            read(other)


def test_bare_ids_need_an_option(read):
    with pytest.raises(Problem, match="--followers-of"):
        read("7\n8\n")
    assert read("7\n8\n", followers_of="1").follows == {("7", "1"), ("8", "1")}
