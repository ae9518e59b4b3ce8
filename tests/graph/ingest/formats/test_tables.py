"""Our own tables, as people save them."""

import csv
import io
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from graph.core.errors import Problem
from graph.ingest.formats import delimited
from graph.ingest.formats.whole_table import read_table
from tests.graph.ingest.formats.support import TIME, Read, lines

CLEAN = f"user_id,tweet_id,action,at\n007,t1,like,{TIME}\nü2,t2,retweet,\n"
ROWS = {("007", "like", "t1"), ("ü2", "retweet", "t2")}
QUOTED = f'"1","007","t1","like",{TIME}\n"2","ü2","t2","retweet",NA\n'
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "nfd": CLEAN.replace("ü", "u\u0308"),
    "words": CLEAN.replace("user_id,tweet_id,action,at", "User ID,tweetId,ACTION,Timestamp"),
    "title": 'My "study, 2018\n\nexported by,user_a\n' + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("Z\n", "Z\n\n  \n,,,\n") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "write.csv": '"","user_id","tweet_id","action","at"\n' + QUOTED,
    "write.table": '"user_id","tweet_id","action","at"\n' + QUOTED,
    "write.table's spaces": ('"user_id","tweet_id","action","at"\n' + QUOTED).replace(",", " "),
    "two files joined": CLEAN + CLEAN,
    "action's case": CLEAN.replace("like", "Like"),
    "json rows": lines(
        {"user_id": "007", "tweet_id": "t1", "action": "like", "at": TIME},
        {"action": "retweet", "tweet_id": "t2", "user_id": "ü2"},
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    found = read(SAVED[form])
    assert (found.engaged, found.rejects) == (ROWS, [])
    assert found("engagements", "user_id", "at") == {("007", TIME)}


def test_another_encoding_is_asked_for_and_then_read(read):
    [(line, reason)] = read(CLEAN.encode("cp1252")).rejects
    assert line == 3 and "--encoding" in reason
    assert read(CLEAN.encode("cp1252"), encoding="cp1252").engaged == ROWS


def test_parquet_keeps_long_ids_and_times(tmp_path):
    at = pl.Series([TIME]).str.to_datetime(time_zone="UTC").dt.convert_time_zone("Asia/Tokyo")
    frame = pl.DataFrame({"follower_id": [2**62 + 1], "followed_id": [12.0], "at": at, "x": [[1]]})
    frame = frame.with_columns(y=pl.lit(b"\xff"))
    frame.write_parquet(tmp_path / "f[1]")
    found = Read(tmp_path / "f[1]")("follows", "follower_id", "followed_id", "at")
    assert found == {(str(2**62 + 1), "12", TIME)}


def test_every_sheet_of_a_workbook_is_read_and_long_numbers_are_reported(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book", {"default_date_format": "d/m/yy h:mm"}) as book:
        book.add_worksheet("notes").write(0, 0, "Nothing here")
        book.add_worksheet("blank")
        sheet = book.add_worksheet()
        sheet.write(0, 1, "A title")
        at = datetime.fromisoformat(TIME[:-1])
        long = 1380242611781386245
        for row, cells in enumerate(
            [("follower_id", "followed_id", "at"), (12, str(long), at), (13, long)]
        ):
            sheet.write_row(row + 2, 1, cells)
        book.add_worksheet().write_row(0, 0, ["user_id", "label"])
        book.worksheets()[-1].write_row(1, 0, [12, "Bot"])
    found = Read(tmp_path / "book")
    assert found("follows", "follower_id", "followed_id", "at") == {("12", str(long), TIME)}
    assert found("labels", "user_id", "label") == {("12", "bot")}
    assert [(line, "rounded" in why) for line, why in found.rejects] == [(5, True)]
    assert "'notes' is skipped" in found.notes


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("u,t,poke,", "action 'poke' is not one of like, retweet, reply, quote, shown"),
        (",t,like,", "user_id is missing"),
        ("u,t,,", "action is missing"),
        ("u,t", "2 of the header's 4 fields"),
        ("u,t,like,,more", "5 of the header's 4 fields"),
        ('u,"t,like,', "never closed"),
        ("u,1.29E+18,like,", "rounded"),
        ('u,"1,29E+18",like,', "rounded"),
        ("u,1380242611781386240.0,like,", "rounded"),
        ("u,1380242611781390000,like,", "--trust-ids"),
        (f"{'u' * 4001},t,like,", "over 4000 bytes"),
        ("Total,t,like,", "a total"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_row_costs_only_itself(read, row, reason):
    found = read(CLEAN.replace("Z\n", f"Z\n{row}\n").replace("t2", '"t2"'))
    [(line, why)] = found.rejects
    assert found.engaged == ROWS and line == 3 and reason in why


def test_ids_that_end_in_zeros_are_judged_by_their_column(read):
    def follows(ids, **options):
        return read("follower_id,followed_id\n" + "".join(f"a,{i}\n" for i in ids), **options)

    real = [(329075482316 + n * 7919 << 22) + (n % 32 << 12) + n % 3 for n in range(5000)]
    assert any(id % 10_000 == 0 for id in real)
    assert follows(real).rejects == []
    by_javascript = [f"{float(id):.16e}".replace(".", "")[:17] + "00" for id in real[:20]]
    assert len(follows(by_javascript).rejects) == 20
    assert follows(by_javascript, trust_ids=True).rejects == []


@pytest.mark.parametrize(
    ("header", "missing"),
    [
        ("user_id,tweet_id,at", "no column action; the engagements table"),
        ("id,created_at,text", "no column author_id; the tweets table"),
        ("author_id,text", "no column id; the tweets table"),
        ("follower_id,at", "no column followed_id"),
        ("screen_name,followers_count", "no column id; the users table"),
        ("user_id,screen_name,followers_count", "no column id; the users table"),
        ("user_id,split", "no column label"),
        ("follower_id,followed_id,followed_id", "two columns called followed_id"),
    ],
)
def test_a_wrong_header_is_named(read, header, missing):
    with pytest.raises(Problem, match=missing):
        read(f"{header}\n" + ",".join("1" * (header.count(",") + 1)) + "\n")


def test_a_header_with_the_dots_of_r(read):
    assert read('"","User.ID","Tweet.ID","Action"\n"1",7,2,"like"\n').engaged == {
        ("7", "like", "2")
    }


def test_ids_kept_as_text_in_a_spreadsheet_lose_their_guard(read):
    found = read('follower_id,followed_id\n="7",\'8\n"=""9""",a\'1\n')
    assert found.follows == {("7", "8"), ("9", "a'1")}


def test_quotes_escaped_with_a_backslash(read):
    rows = (
        r'1,"say \"a\", ok",7',
        r'2,"\"b\" c",7',
        '3,"d\n\\"e\\"",7',
        r'4,"C:\",7',
        r'5,"\""",7',
    )
    found = read("id,text,author_id\n" + "\n".join(rows))
    assert found("tweets", "text") == {'say "a", ok', '"b" c', 'd\n"e"', "C:\\", '\\"'}


def test_our_tables_stay_ours_beside_columns_of_other_formats(read):
    found = read("id,author_id,reply_to_id,author.name\n1,7,2,a\n")
    assert found("tweets", "reply_to_id") == {"2"}
    found = read("id,screen_name,friends_count,updated,feature_a\n7,user_7,1,,2\n")
    assert found("users", "id") == {"7"} and found.reading.formats == {"users table"}
    found = read('{"id": "1", "author_id": "7", "text": "a", "like_count": 3}')
    assert found("tweets", "like_count") == {3}


def test_a_table_is_only_so_wide(read):
    with pytest.raises(Problem, match="over 16,384 columns"):
        read("id" + "," * 16_384)


def test_a_tweets_text_gives_its_entities(read):
    text = "@User_B #Tag https://www.Example.org/a?utm_source=x&id=1. https://x.com/a/status/5"
    found = read(f"id,author_id,text,quote_of_id\n1,7,{text},5\n2,7,,\n")
    assert found("tweets", "id", "collected") == {("1", True), ("2", True)}
    assert found("tags", "tweet_id", "tag") == {("1", "Tag")}
    assert found("mentions", "tweet_id", "handle") == {("1", "User_B")}
    assert found("links", "url", "domain") == {("https://www.example.org/a?id=1", "example.org")}


def test_a_line_break_in_a_text_is_kept_with_or_without_quotes(read):
    found = read('id,author_id,text,lang\n1,7,"a\n\nb",en\n2,7,c\nd,en\n3,7,,fr\n4,7\n')
    assert found("tweets", "id", "text") == {("1", "a\n\nb"), ("2", "c\nd")}
    assert found("tweets", "id", "lang") == {("1", "en"), ("2", "en"), ("3", "fr")}
    assert [line for line, _ in found.rejects] == [8]


@pytest.mark.parametrize(
    ("counts", "features"),
    [
        (("1234", "5.0"), ("1234.5", "-2.5e-1")),
        (("1,234", "5"), ("1,234.5", "−0.25")),
        (("1.234", "5,0"), ("1.234,5", "-0,25")),
        (("1\xa0234", "５"), ("1\xa0234,5", "-0,25")),
    ],
)
def test_numbers_are_read_in_each_spelling(read, counts, features):
    rows = "".join(f"{n};{counts[n]};{features[n]};WAHR\n" for n in (0, 1))
    found = read("id;followers_count;feature_a;verified\n" + rows)
    columns = ("followers_count", "feature_a", "verified")
    assert found("users", *columns) == {(1234, 1234.5, True), (5, -0.25, True)}


@pytest.mark.parametrize("row", ["12.000;", "1.5;", "-7;", "many;", ";1,234", ";inf", ";#DIV/0!"])
def test_an_unclear_number_costs_only_its_cell(read, row):
    found = read(f"id;followers_count;feature_a\n1;{row}\n2;;\n")
    assert found("users", "id") == {"1", "2"} and found.reading.spoilt.total() == 1
    assert found("users", "followers_count") == found("users", "feature_a") == set()


def test_dates_are_settled_by_the_file_or_asked_about(read):
    table = "follower_id,followed_id,at\na,b,01/02/2024 10:00\n"
    with pytest.raises(Problem, match="--dates day-first"):
        read(table)
    assert read(table, dates="month-first")("follows", "at") == {"2024-01-02T10:00:00Z"}
    assert "2024-02-01T10:00:00Z" in read(table + "a,c,13/02/2024\n")("follows", "at")
    stray = read(table + f"a,c,{TIME}\n" * 2)
    assert stray("follows", "followed_id", "at") == {("c", TIME)}
    [(line, reason)] = stray.rejects
    assert line == 2 and reason.startswith("at '01/02/2024 10:00'")


cells = st.text('ab ,;"\n', max_size=6).map(str.strip)


@given(st.lists(st.tuples(cells, cells), max_size=8), st.sampled_from(",;"), st.integers(1, 5))
def test_rows_survive_any_split_into_blocks(rows, separator, size):
    written = io.StringIO()
    rows = [(str(n), *row) for n, row in enumerate(rows)]
    csv.writer(written, delimiter=separator, lineterminator="\n").writerows(
        [("n", "a", "b"), *rows]
    )
    text = written.getvalue().encode().splitlines(keepends=True)
    blocks = [b"".join(text[at : at + size]) for at in range(0, len(text), size)]
    frames = delimited.frames(blocks, separator, ["n", "a", "b"], 1, text_columns=[1])
    assert [r for f in frames for r in f.select("n", "a", "b").fill_null("").rows()] == rows


def test_read_table_keeps_every_column_and_row(save):
    path = save("Pairs\nNote;User ID;tweet_id;AT;Note\n=x;007;t;;NA\n;007;t;2024-01-01;\n")
    assert read_table(path, ["user_id", "tweet_id"]).to_dict(as_series=False) == {
        "Note": ["=x", None],
        "user_id": ["007", "007"],
        "tweet_id": ["t", "t"],
        "at": [None, "2024-01-01"],
        "Note#2": ["NA", None],
    }
    assert read_table(save("user_id,tweet_id\n"), ["user_id"]).shape == (0, 2)
    with pytest.raises(Problem, match="no column tweet_id"):
        read_table(save("user_id,at\n1,\n"), ["user_id", "tweet_id"])
    with pytest.raises(Problem, match="line 3"):
        read_table(save("user_id,tweet_id\n1,2\n1\n"), ["user_id", "tweet_id"])
