"""Readers of the user's own."""

import gzip

import pytest

from graph.ingest.load import LoadFailed, load

READER = """
from datetime import UTC, datetime

import flockgraph

class Format(flockgraph.Reader):
    def matches(self, name, head):
        return head.startswith(b"ARROWS")

    def read(self, file):
        for line in file.read().decode().splitlines()[1:]:
            follower, followed = line.split(" -> ")
            at = datetime(2024, 1, 1, tzinfo=UTC)
            yield {"follower_id": follower, "followed_id": followed, "at": at}
"""


def read(folder, name, data):
    (folder / name).write_bytes(data)
    return load(None, [folder / name]).files[0]


def test_its_rows_are_checked_like_any_others(add, tmp_path):
    add("arrows", READER)
    file = read(tmp_path, "a.gz", gzip.compress(b"ARROWS\n1 -> 2\n2 -> 3\n -> 4\n"))
    assert (file.format, file.records, file.rejected) == ("follows table, plug-in arrows", 2, 1)


@pytest.mark.parametrize(
    "source",
    ["import absent\nFormat = 1", "Format = 1", READER.replace('b"ARROWS"', "1 / 0")],
    ids=["on import", "no reader", "in matches"],
)
def test_a_broken_reader_stops_no_other_file(add, tmp_path, source):
    add("arrows", source)
    file = read(tmp_path, "follows.csv", b"follower_id,followed_id\n1,2\n")
    assert file.records == 1
    assert "The plug-in arrows failed" in file.notes[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (READER.replace(" -> ", "?"), r"plug-in arrows failed in `read` \(ValueError"),
        (READER.replace("yield", "yield 5 or"), "plug-in arrows gave no known row"),
    ],
    ids=["raises", "nonsense"],
)
def test_a_reader_that_fails_on_its_file_is_named(add, tmp_path, source, message):
    add("arrows", source)
    with pytest.raises(LoadFailed, match=message):
        read(tmp_path, "a.txt", b"ARROWS\n1 -> 2\n")


def test_a_load_imports_no_model(add, tmp_path):
    add("heavy", "raise SystemExit\nclass Model: ...")
    assert read(tmp_path, "follows.csv", b"follower_id,followed_id\n1,2\n").notes == []
