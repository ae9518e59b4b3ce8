from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli.main import cli
from examples.simulated.jetstream import like, post, timed, uri
from graph.core.errors import Problem
from graph.ingest.formats.parse import from_records
from graph.ingest.formats.readers.jetstream import read_live
from workers.collect.bluesky import disk, names
from workers.collect.bluesky.api import Api
from workers.collect.bluesky.request import Request, api_address, stream_address
from workers.collect.bluesky.selection import select

A, B = "did:plc:a", "did:plc:b"


@pytest.fixture
def chosen(db):
    def choose(events, **options):
        batch = from_records(
            timed(events, 1_700_000_000_000_000), partial(read_live, syncs={})
        ).batch
        return sorted(select(db, Request("", **options), batch)[1] - 1)

    return choose


@pytest.mark.parametrize(
    ("word", "yes", "no"),
    [
        ("art", ["ART!", "#art", "AIのartです"], ["party", "arté", "art_"]),
        ("#art", ["so #Art"], ["art", "#artist"]),
        ("new  york", ["New\nYork"], ["newyork", "york new"]),
        ("c++", ["in c++."], ["in c"]),
        ("cafe\u0301", ["Café"], ["cafe"]),
        ("地震", ["昨日地震が"], ["地"]),
        ("기후", ["기후가 변한다"], ["기"]),
        ("climate", ["ＣＬＩＭＡＴＥ"], ["@climate.bsky.social", "https://a.org/climate"]),
        ("🦋", ["a🦋b"], ["ab"]),
    ],
)
def test_words_are_whole_in_any_case(chosen, word, yes, no):
    events = [post(A, str(n), text) for n, text in enumerate(yes + no)]
    assert chosen(events, words=[word]) == list(range(len(yes)))


def test_many_phrases_can_be_asked_for(chosen):
    events = [post(A, "0", "see item 299"), post(A, "1", "see item 300")]
    assert chosen(events, words=[f"item {n}" for n in range(300)]) == [0]


def test_accounts_or_words_and_then_languages(chosen):
    events = [
        post(A, "0", langs=["ja", "pt-BR"]),
        post(B, "1", "word", langs=["PT"]),
        post(A, "2", langs=["ptx"]),
        post(B, "3", langs=["pt"]),
        post(A, "4"),
        like(B, "5", uri(A, "older")),
    ]
    assert chosen(events, accounts=[A], words=["word"], languages=["pt"]) == [0, 1]
    assert chosen(events, accounts=[A]) == [0, 2, 4, 5]
    assert chosen(events[5:], languages=["pt"], words=["word"]) == []


def test_a_sample_holds_every_smaller_one_and_its_posts_likes(chosen):
    posts = [post(A, str(n)) for n in range(2000)]
    small, large = chosen(posts, sample=0.1), chosen(posts, sample=0.5)
    assert set(small) < set(large)
    assert 160 < len(small) < 240
    assert chosen([like(B, str(n), uri(A, n)) for n in range(2000)], sample=0.1) == small


@given(st.text(min_size=1, max_size=12).filter(lambda word: word.isprintable() and word.strip()))
def test_any_word_finds_itself(chosen, word):
    assert chosen([post(A, "1", f"a {word} b")], words=[word]) == [0]


def test_addresses_and_accounts_as_people_write_them():
    assert stream_address("https://example.org/") == "wss://example.org/subscribe"
    assert stream_address("example.org") == "wss://example.org/subscribe"
    assert stream_address("ws://127.0.0.1:9/a") == "ws://127.0.0.1:9/a"
    with Api(None) as api:
        assert names.accounts([f" {A}", f"https://bsky.app/profile/{B}/", A], [], api) == [A, B]


def test_bluesky_s_hosts_are_the_default_unless_the_stream_is_local():
    assert stream_address(None).endswith("bsky.network/xrpc/network.bsky.jetstream.subscribeEvents")
    assert api_address(None, stream_address(None)) == "https://public.api.bsky.app"
    assert api_address(None, "ws://127.0.0.1:9/subscribe") is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--url", "ws://user:secret@127.0.0.1"], "without a login"),
        (["--url", "ws://127.0.0.1:port"], "not valid"),
        (["--sample", "5"], "5%"),
        (["--keep", "7"], "needs a unit"),
        (["--for", "0s"], "longer than nothing"),
        (["--lang", "english"], "language code"),
        (["--word", " "], "--word"),
        (["--min-free", "much"], "not a size"),
        (["--since", "2999-01-01"], "in the past"),
        (["--account", "a.example.org"], "--api-url"),
        (["--reader", "someone"], "not a Bluesky account"),
        (["--only-named"], "needs an --account"),
        (["--only", "likes"], "add --history"),
        (["--history", "--word", "a"], "--word is for the stream"),
        (["--api-url", "http://127.0.0.1:9", "--post", "3kabc"], "not a post"),
    ],
)
def test_bad_options_are_refused_before_anything_starts(options, message, tmp_path):
    env = {"FLOCKGRAPH_JETSTREAM_URL": "ws://127.0.0.1:9", "FLOCKGRAPH_HOME": str(tmp_path)}
    error = CliRunner().invoke(cli, ["collect", "bluesky", *options], env=env).exception
    assert isinstance(error, Problem) and message in str(error)
    assert not list(tmp_path.iterdir())


def test_the_outlook_levels_off_only_if_there_is_room():
    week = 7 * 86_400_000
    assert disk.outlook(2e9, week, 10**11) == "growing by about 2.0 GB a day, up to 14.0 GB"
    assert disk.outlook(2e9, week, 10**10).endswith("with room for 5.0 days")
