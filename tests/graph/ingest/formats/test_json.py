"""JSON in each layout, sound and broken."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.core.errors import Problem
from graph.ingest.formats.records import Records
from graph.ingest.formats.text import MAX_RECORD
from tests.graph.ingest.formats.support import lines, v1_post, values

POSTS = [v1_post(n, 7, text=f'{{"é" {n}}}') for n in (1, 2, 3)]
LAYOUTS = {
    "lines": lines(*POSTS),
    "array": json.dumps(POSTS),
    "pretty array": json.dumps(POSTS, indent=2),
    "pretty objects": "\n".join(json.dumps(post, indent=2) for post in POSTS),
    "no line ends": "".join(map(json.dumps, POSTS)),
    "an array a line": lines(POSTS[:2], POSTS[2:]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_the_same(read, layout):
    for content in (LAYOUTS[layout], f"// saved\r\n{LAYOUTS[layout]}".encode("utf-16")):
        found = read(content)
        assert found("tweets", "id", "text") == {(p["id_str"], p["text"]) for p in POSTS}
        assert found.rejects == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_malformed_record_costs_only_itself(read, layout):
    content = LAYOUTS[layout].replace('"id_str": "2"', '"id_str": 2x')
    found = read(content)
    assert found("tweets", "id") == {"1", "3"}
    assert [why for _, why in found.rejects] == ["the JSON is cut off or malformed"]


def test_a_line_cut_off_anywhere_costs_only_itself():
    first, second, third = map(json.dumps, POSTS)
    for end in range(1, len(second)):
        found = list(Records(iter([f"{first}\n{second[:end]}\n{third}\n{second[:end]}"])))
        assert [(line, isinstance(record, dict)) for line, record in found] == [
            *((1, True), (2, False), (3, True), (4, False))
        ], second[:end]


def test_a_stray_line_break_never_changes_an_id(read):
    post = json.dumps(v1_post(12345, 678, text="ab"))
    broken = [f"{post[:at]}\n{post[at:]}\n" for at in range(1, len(post))]
    found = read("".join(broken) + lines(POSTS[0]))
    assert found("tweets", "id", "author_id") == {("12345", "678"), ("1", "7")}
    assert found("tweets", "text") == {"ab", "a\nb", POSTS[0]["text"]}
    assert found.rejects == []


def test_an_array_cut_off_between_records_is_reported(read):
    [(_, why)] = read(json.dumps(POSTS)[:-1]).rejects
    assert "cut off" in why


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("Rate limit exceeded", "not a JSON object"),
        ('{"hello": 1}', "no known format"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("[" * 100_000 + "]" * 100_000, "nested too deeply"),
        ('{"a": ' + "9" * 5000 + "}", "digits"),
        ('{"a": "' + "x" * MAX_RECORD + '"}', "limit of 32 MB"),
        (json.dumps(v1_post(4, 7, entities={"urls": 5})), "wrong kind"),
        (json.dumps(v1_post(4, "7\t7")), "is not an id"),
        (json.dumps(v1_post(4, 7, id_str=None, id=1.29e18)), "rounded"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_rejected_with_its_reason(read, line, reason):
    for content, number in ((f"{lines(*POSTS)}{line}\n", 4), (f"{line}\n{lines(*POSTS)}", 1)):
        found = read(content)
        [(at, why)] = found.rejects
        assert found("tweets", "id") == {"1", "2", "3"} and at == number and reason in why


def test_half_a_surrogate_pair_does_not_cost_the_post(read):
    assert read(lines(v1_post(1, 7, text="e\u0301😀\ud83d")))("tweets", "text") == {"é😀\ufffd"}


@pytest.mark.parametrize(
    "content", ['{"name": "a package"}', "[]", "[" * 100_000, "\0" * 999, " "], ids=range(5)
)
def test_a_file_of_no_known_format_is_refused(read, content):
    with pytest.raises(Problem):
        read(content)


@given(
    st.lists(st.fixed_dictionaries({"a": values})), st.sampled_from([None, 1]), st.integers(1, 40)
)
def test_records_survive_any_split_into_chunks(records, indent, size):
    records = [record | {"pad": "x" * 1500 * n} for n, record in enumerate(records[:5])]
    text = json.dumps(records, indent=indent)
    chunks = (text[at : at + size * 9] for at in range(0, len(text), size * 9))
    assert [record for _, record in Records(chunks)] == records
