"""Times, and the entities in a text."""

from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.core.errors import Problem
from graph.ingest.batch import TIME
from graph.ingest.formats.entities import expand, from_text
from graph.ingest.formats.times import parse_time, parse_times

MOMENT = datetime(2018, 10, 23, 20, 19, tzinfo=UTC)


def canonical(url):
    rows = expand(pl.DataFrame({"tweet_id": ["1"], "url": [url]})).select("url", "domain").rows()
    return rows[0] if rows else None


@pytest.mark.parametrize(
    "written",
    [
        *("2018-10-23T20:19:00Z", "2018-10-23 20:19", "2018-10-23T20:19:00.000Z"),
        *("2018-10-24T01:49:00+05:30", "2018-10-23 21:19:00+0100", "2018-10-23 20:19:00 UTC"),
        *("2018-10-23 22:19:00 +0200", "2018-10-23 22:19:00+02", "20181023T201900Z"),
        *("Tue Oct 23 20:19:00 +0000 2018", "Tue, 23 Oct 2018 20:19:00 GMT", "23 Oct 2018 20:19"),
        *("Tue Oct 23 2018 22:19:00 GMT+0200 (CEST)", "October 23, 2018 8:19 PM"),
        *("23/10/2018 20:19", "10/23/18 8:19:00 PM", "23.10.2018 20:19", "2018/10/23 20:19"),
        *("1540325940", "1540325940.0", "1540325940000", "1540325940000000", "1540325940000L"),
    ],
)
def test_each_spelling_gives_the_same_moment(written):
    assert parse_time(written) == MOMENT
    assert parse_times(pl.Series([written, " ", None])).to_list() == [MOMENT, None, None]


@pytest.mark.parametrize(
    "written",
    [
        *("yesterday", "12", "2018", "2018-13-01", "2018-02-30", "2018-10-2T", "Oct 2018"),
        *("2018-10-23T20:1", "2018-10-23T20:19:0", "2018-10-23 20:19 CST", "1.54E+09", "20:19"),
        *("01/02/2018", "9999-12-31T23:59:59-05:00", "31/13/2018"),
    ],
)
def test_an_unclear_time_is_named_with_its_row(written):
    with pytest.raises(Problem):
        parse_time(written)
    if not written.startswith("9999"):
        with pytest.raises(Problem, match="row 2") as error:
            parse_times(pl.Series(["2018-10-23", written]))
        assert written in str(error.value)


def test_spreadsheet_serials_count_only_among_their_kind():
    assert parse_times(pl.Series(["43396.846527778"])).to_list() == [MOMENT]
    with pytest.raises(Problem):
        parse_times(pl.Series(["43396", "120"]))
    assert parse_times(pl.Series([], dtype=pl.String)).dtype == TIME


@given(st.integers(10**12, 4 * 10**12), st.integers(-48, 48), st.sampled_from("T "))
def test_a_column_and_a_single_time_agree(millis, quarters, separator):
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=millis)
    written = moment.astimezone(timezone(timedelta(minutes=15 * quarters))).isoformat(separator)
    assert parse_time(written) == moment == parse_times(pl.Series([written]))[0]


@pytest.mark.parametrize(
    ("text", "tags", "handles", "urls"),
    [
        ("#a,#b #1 x#c &#39; #हिन्दी ＃東京 #cu…", ["a", "b", "हिन्दी", "東京"], [], []),
        (".@a a@example.org @b.bsky.social. @c.Then @cu…", [], ["a", "b.bsky.social", "c"], []),
        ("RT @a: hello @b", [], ["b"], []),
        ("(http://example.org/a_(b)), http://example.org/@a#b!", [], [], ["a_(b)", "@a"]),
        ("https://x.com/a/status/1 https://x.com/a/status/2/photo/1 http://exam…", [], [], []),
    ],
)
def test_entities_in_a_text(text, tags, handles, urls):
    found = from_text(pl.DataFrame({"id": ["1", "2"], "text": [text, None]}))
    assert found["tags"]["tag"].to_list() == tags
    assert found["mentions"]["handle"].to_list() == handles
    assert found["links"]["url"].to_list() == [f"http://example.org/{path}" for path in urls]


@pytest.mark.parametrize(
    ("url", "form"),
    [
        ("HTTPS://u:pw@Example.org:443/?fbclid=1#top", ("https://example.org", "example.org")),
        ("www.example.org/A?s=1", ("http://www.example.org/A?s=1", "example.org")),
        ("https://x.com/a/status/3?s=20&t=x", ("https://x.com/a/status/3", "x.com")),
        *((bad, None) for bad in ("", "NA", "javascript:alert(1)", "http://[", "http://a.b:x")),
        ("http://example.org/" + "a" * 4000, None),
    ],
    ids=range(9),
)
def test_canonical_links(url, form):
    assert canonical(url) == form


@given(st.text("aB.:/?&=#%_ !", max_size=20))
def test_a_canonical_link_stays_as_it_is(rest):
    if form := canonical(f"https://example.org/{rest}a"):
        assert canonical(form[0]) == form
