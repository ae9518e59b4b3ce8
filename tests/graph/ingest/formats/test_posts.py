"""Posts as researchers' scripts and data sets hold them, and tables that only look like them."""

import csv
import io
import json
import re

import pandas as pd
import pytest
import rdata

from graph.core.errors import Problem
from graph.ingest.formats import text
from graph.ingest.load import load
from tests.graph.ingest.formats.support import Read, lines, v1_post

# Two Snowflake ids, and when they were made.
ONE, TWO = "1366531214529269761", "1366532976136949762"
AT, LATER = "2021-03-01T23:30:05Z", "2021-03-01T23:37:05Z"
ADDRESS = f"https://twitter.com/Ann/status/{ONE}"


def table(*rows):
    written = io.StringIO()
    writer = csv.DictWriter(written, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return written.getvalue()


ANN = {"id": 7, "id_str": "7", "screen_name": "Ann", "followers_count": 5}
LAYOUTS = {
    "tweepy by pandas": table(
        {"created_at": AT, "id": ONE, "full_text": "#a", "user": ANN, "entities": {"urls": []}}
    ),
    "v1 normalised": table(
        {"id_str": ONE, "text": "#a", "user.id": 7, "user.screen_name": "Ann", "created_at": AT}
    ),
    "v2 by pandas": table(
        {"id": ONE, "author_id": 7, "text": "#a", "created_at": AT, "public_metrics": {"a": 1}}
    ),
    "hydrator": f"created_at,id,retweet_id,text,tweet_url,user_screen_name\n{AT},{ONE},,#a,,Ann\n",
    "twitteR": f'"",text,created,id,screenName,isRetweet\n1,#a,3/1/21 23:30,{ONE},Ann,FALSE\n',
    "academictwitteR": f"tweet_id,user_username,text,author_id,created_at\n{ONE},Ann,#a,7,{AT}\n",
    "dmi-tcat": f"id,time,from_user_name,text,from_user_id\n{ONE},1614641405,Ann,#a,7\n",
    "brandwatch": f"Report\nDate,Url,Author,Full Text\n2021-03-02 00:30:05,{ADDRESS},Ann,#a\n",
    "meltwater": (
        f"Date\tURL\tHit Sentence\tInfluencer\n01-Mar-2021 06:30PM\t{ADDRESS}\t#a\t@Ann\n"
    ).encode("utf-16"),
    "author in the address": f"id,link,content,date\n1.36653E+18,{ADDRESS},#a,2021-03-01 17:30\n",
    "stock set": f"tweet_id,writer,post_date,body,like_num\n{ONE},Ann,1614641405,#a,3\n",
    "no sign but the ids": f"id,user,date,text\n{ONE},Ann,01/03/2021,#a\n",
    "numbered rows": f"id,tweet_id,username,tweet\n1,{ONE},Ann,#a\n",
    "printed bytes": f"id,created_at,screen_name,text\n{ONE},{AT},Ann,b'#a'\n",
    "sentiment140": f'"0","{ONE}","Mon Mar 01 16:30:05 PDT 2021","NO_QUERY","Ann","#a"\n',
    "apify": lines(
        {"id": ONE, "text": "#a", "createdAt": AT, "author": {"id": "7", "userName": "Ann"}}
    ),
    "twscrape": lines(
        {"id": int(ONE), "id_str": ONE, "rawContent": "#a", "user": {"id": 7, "username": "Ann"}}
    ),
    "wrapped": json.dumps({"data": [{"id": ONE, "text": "#a", "username": "Ann", "date": AT}]}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_post(read, layout):
    found = read(LAYOUTS[layout])
    [(id, author, at, written)] = found("tweets", "id", "author_id", "created_at", "text")
    assert (id, at, written, found.rejects) == (ONE, AT, "#a", [])
    assert author in ("7", "@ann") and found("tags", "tag") == {"a"}
    assert found("users", "id", "screen_name") <= {(author, "Ann")}


OTHER_THINGS = {
    "reddit": "id,author,body,subreddit,created_utc\nk1,ann,hello,news,1614641405\n",
    "reddit posts": "id,title,score,url,created\nk1,hello,3,https://example.org,1614641405\n",
    "youtube": "id,video_id,author,text,like_count\nUgx,v1,ann,hello,3\n",
    "mastodon": "id,created_at,content,account.id,url\n105817334825,2021-03-01,hi,7,http://a.b/1\n",
    "instagram": "id,username,caption,likes\n2520000000000000001,ann,hello,3\n",
    "news": "author,date,content,url\nann,2021-03-01,hello,https://example.org/a\n",
    "an id and a link": "id,url\n1,https://example.org\n",
    "labelled texts": "id,label,tweet\n1,0,hello\n2,1,there\n",
    "labelled post ids": "id,label\n" + "".join(f"{int(ONE) + n},{n % 2}\n" for n in range(6)),
    "post ids and flags": "".join(f"{int(ONE) + n}\t{n % 2}\n" for n in range(6)),
    "users and their posts": "".join(f"{n % 2 + 7} {int(ONE) + n}\n" for n in range(6)),
    "nodexl vertices": "Vertex,Label,ID,Name,Followers\nann,,3,Ann,5\n",
    "numbered texts": lines({"id": 1, "text": "hello"}),
    "posts without texts": "id,screen_name\n" + "".join(f"{n},ann\n" for n in range(6)),
    "edges to posts": "source,target\n" + "".join(f"7,{int(ONE) + n}\n" for n in range(6)),
    "hacker news": lines({"id": 8863, "by": "ann", "text": "hello", "type": "comment"}),
    "accounts of a shop": lines({"id": 1, "username": "ann", "title": "Dr", "email": "a@b.c"}),
}


@pytest.mark.parametrize("name", OTHER_THINGS)
def test_other_things_are_refused(read, name):
    with pytest.raises(Problem, match=r"--column|--edges"):
        read(OTHER_THINGS[name])


def test_profiles_with_masked_handles_are_users(read):
    found = read("id,screen_name,followers_count\n" + "".join(f"{n},xxx,7\n" for n in range(6)))
    assert len(found("users", "id")) == 6


def test_the_user_says_what_a_column_is(read):
    row = {"nr": "1", "who": "Ann", "words": "#a", "text": "a note", "date": "2020-01-01"}
    chosen = {"id": "nr", "screen_name": "who", "text": "words", "created_at": ""}
    for content in (table(row), lines(row)):
        found = read(content, columns=chosen)
        assert found("tweets", "id", "author_id", "text") == {("1", "@ann", "#a")}
        assert found("tweets", "created_at") == set()
    pairs = read("a,b\n1,2\n", columns={"follower_id": "B", "followed_id": "a"})
    assert pairs.follows == {("2", "1")}
    with pytest.raises(Problem, match="no column 'word'"):
        read(table(row), columns={"text": "word"})
    with pytest.raises(Problem, match="no field 'txt'"):
        read(table(row), columns={"txt": "words"})


def test_a_dry_run_shows_the_columns_and_first_rows(save):
    path = save(f"Tweet ID,User,Tweet,stance,rank,code\n{ONE},Ann,a,pro,1.5,007\n")
    [file] = load(None, [path]).as_dict()["files"]
    fields = {"Tweet ID": "id", "User": "screen_name", "Tweet": "text"}
    assert file["columns"] == fields | dict.fromkeys(("stance", "rank", "code"), "own")
    assert file["preview"][0]["stance"] == "pro"
    assert Read(path)("tweets", "own_stance", "own_rank", "own_code") == {("pro", 1.5, "007")}


def test_posts_without_an_author_ask_for_one(read):
    content = f"id,text,isRetweet,date\n{ONE},a,f,2021-03-01\n{TWO},RT @b: c,t,2021-03-01\n"
    with pytest.raises(Problem, match="--owner @HANDLE"):
        read(content)
    found = read(content, owner="@Ann")
    assert found("tweets", "id", "author_id") == {(ONE, "@ann")}
    assert found("reposts", "user_id", "at", "author_id", "text") == {("@ann", LATER, "@b", "c")}


def test_posts_without_ids_by_accounts_without_handles(read):
    rows = [("Ann B", "2010-01-01 10:00:01", AT), ("Ann B", "2012-01-01 10:00:01", AT)]
    rows += [rows[0], (*rows[0][:2], LATER)]
    content = "".join(f"{name},{joined},{at},same,False\n" for name, joined, at in rows)
    found = read("user_name,user_created,date,text,is_retweet\n" + content)
    assert len(found("tweets", "id")) == 3 and len(found("users", "id", "name")) == 2
    assert found("users", "screen_name") == set()


def test_rounded_ids_yield_to_digests_and_handles(read):
    header = "tweet_id,user_id,user_screen_name,created_at,tweet\n"
    found = read(f"{header}1.3165e+18,1.2e+18,Ann,{AT},a\n1.3165e+18,360666534.0,Bo,{AT},b\n")
    assert found("tweets", "author_id") == {"@ann", "360666534"}
    assert len(found("tweets", "id")) == found.reading.spoilt["id"] == 2


def test_ids_as_a_spreadsheet_shows_them(read):
    found = read(f'tweet_id,user,text\n"{int(ONE):,}",Ann,a\n{TWO},Bo,b\n#DIV/0!,Bo,c\n')
    assert found("tweets", "id") == {ONE, TWO} and "is not a number" in found.rejects[0][1]


def test_rows_from_other_sites_are_rejected(read):
    found = read(f"Url,Author,Snippet\n{ADDRESS},Ann,a\nhttps://example.org/a,Bo,b\n")
    assert found("tweets", "id") == {ONE} and found.rejects == [(3, "its address is no post on X")]


@pytest.mark.parametrize(
    "columns",
    [
        {"sourcetweet_type": "retweeted", "sourcetweet_id": ONE},
        {"Twitter Retweet of": ADDRESS},
        {"referenced_tweets": f"[<ReferencedTweet id={ONE} type='retweeted'>]"},
        {"retweeted_status": {"id_str": ONE, "text": "a", "user": ANN}},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_each_way_to_name_a_retweets_original(read, columns):
    found = read(table({"tweet_id": TWO, "user_id": 8, "text": "a", "date": LATER} | columns))
    assert found("engagements", "user_id", "tweet_id", "at", "record") == {("8", ONE, LATER, TWO)}
    assert found("tweets", "id", "text") == {(ONE, "a")}


def test_a_quote_in_the_column_of_retweets(read):
    row = {"Url": f"https://x.com/Bo/status/{TWO}", "Snippet": "a", "Engagement Type": "QUOTE"}
    found = read(table(row | {"Twitter Retweet of": ADDRESS}))
    assert found("tweets", "id", "quote_of_id") == {(TWO, ONE)} and found.engaged == set()


def test_flattened_bluesky_posts(read):
    first, second = (f"at://did:plc:{name}/app.bsky.feed.post/1" for name in "ab")
    found = read(lines({"text": "&amp;", "author": "did:plc:b", "uri": second, "reply_to": first}))
    assert found("tweets", "id", "text", "reply_to_id") == {(second, "&amp;", first)}
    assert found("tweets", "author_id") == {"did:plc:a", "did:plc:b"}


def test_a_row_that_is_the_original_of_a_later_retweet(read):
    row = {"id": ONE, "user_id": 7, "tweet": "a", "retweet": True}
    found = read(table(row | {"retweet_id": TWO, "user_rt_id": 8}))
    assert found("tweets", "id", "author_id") == {(ONE, "7")}
    assert found.engaged == {("8", "retweet", ONE)}


def test_a_retweet_in_v1_keeps_its_client(read):
    by_text = v1_post(3, 7, text="RT @Bo: b", source="<a>script</a>")
    found = read(lines(v1_post(1, 7, retweeted_status=v1_post(2, 8), source="script"), by_text))
    assert found("engagements", "client") == found("reposts", "client") == {"script"}
    assert found("tweets", "id") == {"2"} and ("@bo", "Bo") in found("users", "id", "screen_name")


def test_users_of_scrapers_are_users(read):
    user = {"id": 7, "username": "Ann", "displayname": "A", "followersCount": 5, "side": "north"}
    for content in (lines(user), table(user), table(ANN | {"id": "7.1e+0", "side": "north"})):
        columns = ("id", "screen_name", "followers_count", "own_side")
        assert read(content)("users", *columns) == {("7", "Ann", 5, "north")}


def test_users_may_be_declared_by_handle(read):
    found = read("who,followers\n@Ann,5\n", columns={"screen_name": "who"})
    assert found("users", "id", "screen_name", "followers_count") == {("@ann", "Ann", 5)}


def test_columns_and_lines_hold_across_blocks(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 300)
    rows = [{"tweet_id": int(ONE) + n, "user": "Ann", "text": "a\n\nb"} for n in range(20)]
    found = read(table(*rows, rows[0] | {"user": ""}, rows[1] | {"in_reply_to_status_id": TWO}))
    assert len(found("tweets", "id", "text")) == 20 and found("tweets", "reply_to_id") == {TWO}
    assert found.rejects == [(62, "author_id is missing")]


@pytest.mark.parametrize("write", [rdata.write_rds, rdata.write_rda])
def test_a_data_frame_of_r(tmp_path, write):
    frame = pd.DataFrame({"status_id": [ONE, TWO], "screen_name": pd.Categorical(["Ann", "Bo"])})
    frame = frame.assign(text=["é #a", "b"], favorite_count=[3.0, float("nan")], is_retweet=False)
    frame = frame.astype({"status_id": "string", "text": "string"})
    write(tmp_path / "saved", frame if write is rdata.write_rds else {"tweets": frame, "n": 1})
    found = Read(tmp_path / "saved")
    assert found("tweets", "id", "author_id", "text") == {(ONE, "@ann", "é #a"), (TWO, "@bo", "b")}
    assert found("tweets", "like_count") == {3}


def test_lists_of_the_bluesky_appview(read):
    ann, bo = ({"did": f"did:plc:{name}", "handle": f"{name}.example.com"} for name in ("a", "b"))
    assert read(lines({"subject": ann, "followers": [bo]})).follows == {("did:plc:b", "did:plc:a")}
    assert read(lines({"subject": ann, "follows": [bo]})).follows == {("did:plc:a", "did:plc:b")}
    likes = read(lines({"uri": "at://p", "likes": [{"actor": bo, "indexedAt": AT}]}))
    assert likes.engaged == {("did:plc:b", "like", "at://p")}
    post = {"uri": "at://p", "author": ann, "record": {"text": "a", "createdAt": LATER}}
    answer = {"post": post | {"uri": "at://q", "author": bo}}
    thread = read(lines({"thread": {"post": post | {"indexedAt": AT}, "replies": [answer]}}))
    assert thread("tweets", "id", "created_at") == {("at://p", AT), ("at://q", LATER)}


def test_a_column_called_tweets_holds_texts_or_counts(read):
    posts = read("username,followers,time,tweets\nAnn,5,1/20/2015 0:08,good day\n")
    assert posts("tweets", "author_id", "text") == {("@ann", "good day")}
    users = read("id,username,followers,tweets\n7,Ann,5,12K\n")
    assert (users("users", "id"), users("tweets", "id")) == ({"7"}, set())


@pytest.mark.parametrize("id", ["tweet_id", "id"])
def test_the_advice_for_posts_gives_posts(read, id):
    content = f"author;{id};score\nAnn;{ONE};3\n"
    with pytest.raises(Problem) as refusal:
        read(content, columns={"name": "nothing"})
    advice = str(refusal.value).partition("; if they are users")[0]
    found = read(content, columns=dict(re.findall(r"--column (\w+)=(\w*)", advice)))
    assert found("tweets", "id", "author_id") == {(ONE, "@ann")}


def test_authors_that_are_mostly_numbers_are_ids(read):
    with pytest.raises(Problem, match="--column author_id=author"):
        read(f"author,tweet_id\n7,{ONE}\n8,{TWO}\nUnknown-1,{int(TWO) + 1}\n")


def test_a_posts_id_is_never_a_users(read):
    row, chosen = {"tweet_id": ONE, "who": "Ann"}, {"id": "tweet_id", "screen_name": "who"}
    assert read(table(row), columns=chosen)("users", "id") == {"@ann"}
    with pytest.raises(Problem, match="'tweet_id' names posts"):
        read(lines(row), columns=chosen)


def test_a_missing_header_is_named(read):
    with pytest.raises(Problem, match="add a row that names the columns"):
        read("Ann,1614641405,good day\nBo,1614641406,good night\n")


def test_ids_tell_day_from_month_in_every_column(read):
    rounded = read("id,screenName,created,text\n1.36653E+18,Ann,01/03/21 23:30,a\n")
    assert rounded("tweets", "created_at") == {"2021-03-01T23:30:00Z"}
    row = {"tweet_id": ONE, "user": "Ann", "text": "a", "date": "3/1/2021 23:30"}
    found = read(table(row | {"scraped_at": "3/2/2021"}), dates="day-first")
    assert found("tweets", "observed_at") == {"2021-03-02T00:00:00Z"}


def test_characters_as_r_prints_them(read):
    printed = "<U+0001F600><ed><U+00A0><U+00BD><ed><U+00B8><U+0080><U+D800> a<U+2026>"
    found = read(table({"tweet_id": ONE, "user": "Ann", "text": f"RT @Bo: {printed}"}))
    assert found("reposts", "text") == {"😀😀<U+D800> a…"}


def test_a_last_link_to_a_post_is_a_quote(read):
    header = "id,text,urls,user_screen_name,user_default_profile_image,user_screen_name\n"
    found = read(f"{header}{TWO},a,{ADDRESS}?s=20,Bo,true,Bo\n{ONE},b,{ADDRESS},Ann,false,Ann\n")
    assert found("tweets", "id", "quote_of_id") == {(TWO, ONE)} and not found("links", "url")
    assert ("@bo", True) in found("users", "id", "default_profile_image")
    assert "own" not in found.reading.columns.values()


def test_a_parent_without_an_id_is_the_post_of_its_own_row(read):
    first = {"DID": "did:plc:a", "Handle": "a.bsky.social", "CreatedAt": AT, "Text": "a"}
    parent = {f"Parent {name}": value for name, value in first.items()}
    found = read(table(first, {"DID": "did:plc:b", "CreatedAt": LATER, "Text": "b"} | parent))
    ids = {author: id for id, author in found("tweets", "id", "author_id")}
    assert found("tweets", "id") == set(ids.values())
    assert found("tweets", "id", "reply_to_id") == {(ids["did:plc:b"], ids["did:plc:a"])}


def test_trolls_keep_their_exact_id_and_their_language(read):
    row = {"author": "ANN", "content": "a", "language": "English", "alt_external_id": 7}
    found = read(table(row | {"publish_date": AT, "harvested_date": AT, "tweet_id": ONE}))
    assert found("tweets", "author_id", "own_language") == {("7", "English")}


def test_a_name_is_rejected_as_no_handle(read):
    found = read("who,tweet\nAnn B,a\nBo,b\n", columns={"screen_name": "who"})
    assert found.rejects == [(2, "screen_name 'Ann B' is not a handle")]


def test_an_edge_never_loses_its_time(read):
    likes = read(f"user_id,tweet_id,action,at\n7,1,like,soon\n7,2,like,\n7,3,like,{AT}\n")
    assert likes("engagements", "tweet_id") == {"2", "3"} and likes.rejects[0][0] == 2
    posts = read(f"id,author_id,created_at,text\n1,7,{AT},a\n2,8,soon,RT @Ann: a\n3,8,soon,b\n")
    assert posts("tweets", "id") == {"1", "3"} and [line for line, _ in posts.rejects] == [3]


def test_edges_between_handles(read):
    content = "From,To\nAnn,@Bo\n7,Ann\n"
    plain, named = read(content), read(content, handles=True)
    assert plain.follows == {("Ann", "@bo"), ("7", "Ann")} and "--handles" in plain.notes
    assert named.follows == {("@ann", "@bo"), ("7", "@ann")} and "--handles" not in named.notes
    assert named("users", "id", "screen_name") == {("@ann", "Ann"), ("@bo", "Bo")}
    nodes = read("Id,Label\nAnn,Ann B\n", handles=True)
    assert nodes("users", "id", "name") == {("@ann", "Ann B")}


def test_a_last_row_without_its_line_end_is_read_with_the_others(read):
    found = read(f"tweet_id,user,text,code\n{ONE},Ann,a,b7\n{TWO},Bo,b,7")
    assert found("tweets", "own_code") == {"b7", "7"}


def test_a_header_alone_is_called_so(read):
    with pytest.raises(Problem, match="a header but no rows"):
        read("id_str,from_user,text,created_at\n")


def test_a_post_may_have_a_null_text(read):
    post = {"tweet_id": ONE, "username": "Ann", "text": "a"}
    assert read(lines(post, post | {"tweet_id": TWO, "text": None}))("tweets", "id") == {ONE, TWO}


def test_a_dash_is_no_end_of_an_edge(read):
    found = read("source,target\n-,-\n7,8\n")
    assert found.follows == {("7", "8")} and found.rejects == [(2, "source '-' is not an id")]
