"""Folders, archives and compression, and their limits."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from graph.core.errors import NotFound
from graph.ingest.formats.inputs import FREE_BYTES, zstd
from graph.ingest.formats.text import MAX_RECORD
from graph.ingest.load import LoadFailed, Options, load
from tests.graph.ingest.formats.support import lines, v1_post

FOLLOWS = b"follower_id,followed_id\na,b\nb,c\n"


def zipped(content, name="inner", **more):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, stored in ({name: content} | more).items():
            archive.writestr(member, stored)
    return data.getvalue()


def tarred(content):
    data, member = io.BytesIO(), tarfile.TarInfo("../../outside")
    member.size = len(content)
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "zstd": zstd.compress,
    "two zstd frames": lambda content: zstd.compress(content[:9]) + zstd.compress(content[9:]),
    "zip": zipped,
    "tar.gz": tarred,
    "gzip in zip in zip": lambda content: zipped(zipped(gzip.compress(content))),
}


@pytest.mark.parametrize("packer", PACKERS)
def test_a_container_is_known_by_its_content(save, packer):
    for content, counts in (
        (FOLLOWS, {"follows": 2}),
        (lines(v1_post(1, 7)).encode(), {"profiles": 1, "tweets": 1}),
    ):
        assert (
            load(None, [save(PACKERS[packer](content), "wrong.txt")]).totals()["counts"] == counts
        )


@pytest.mark.parametrize("packer", ["gzip", "zstd", "zip", "tar.gz", "gzip in zip in zip"])
def test_a_bomb_is_refused(save, packer):
    with pytest.raises(LoadFailed, match="decompression bomb") as error:
        load(None, [save(PACKERS[packer](FOLLOWS + b"\n" * (FREE_BYTES + 2**20)))])
    assert error.value.summary.totals()["records"] == 0


def test_archives_nest_only_so_deep(save):
    content = FOLLOWS
    for _ in range(5):
        content = zipped(content)
    with pytest.raises(LoadFailed, match="nest over 4 deep"):
        load(None, [save(content)])


def test_an_oversized_line_costs_only_itself(read):
    found = read(FOLLOWS + b"x" * (MAX_RECORD + 1) + b"\nc,d\n")
    assert len(found.follows) == 3 and found.rejects == [
        (4, "the record is over the limit of 32 MB")
    ]


def test_a_cut_off_download_keeps_what_came_before(read):
    rows = "".join(f"{n},{n * 7919}\n" for n in range(1, 3000))
    found = read(gzip.compress(f"follower_id,followed_id\n{rows}".encode())[:-900])
    assert len(found.follows) > 2000 and all(int(a) * 7919 == int(b) for a, b in found.follows)
    assert "cut off" in found.rejects[0][1]


@pytest.mark.parametrize(
    "content",
    [zipped(FOLLOWS)[:-30], b"\x1f\x8bnonsense", b"PAR1nonsense", zipped(b"x", "xl/workbook.xml")],
    ids=["zip", "gzip", "parquet", "xlsx"],
)
def test_a_damaged_file_is_named(save, content):
    with pytest.raises(LoadFailed, match=r"broken: .*damaged"):
        load(None, [save(content, "broken")])


def test_a_folder_skips_what_is_not_data(save, tmp_path):
    save(FOLLOWS, "deep/down/follows")
    for name in ("README.md", ".git/config", "photo.jpg"):
        save(b"Some notes.\nOn the data, and more.\n" if "." in name[1:] else FOLLOWS, name)
    summary = load(None, [tmp_path])
    assert [file.name for file in summary.files] == ["follows"] and len(summary.skipped) == 2


def test_a_failed_file_fails_the_load_but_not_the_others(save, tmp_path):
    save("user_id,tweet_id\n1,2\n", "engagements.csv")
    save(FOLLOWS, "follows.csv")
    with pytest.raises(LoadFailed, match=r"^engagements\.csv: It has no column action") as error:
        load(None, [tmp_path])
    assert error.value.summary.totals()["counts"] == {"follows": 2}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("user_id,tweet_id\n1,2\n", "no column action"),
        ("id,name,price\n1,tea,2\n", "add --column id=id"),
        ('{"id": "a", "name": "A study", "licence": "CC0"}', "add --column id=id"),
        (b"\xd0\xcf\x11\xe0 a Word document", "workbook"),
    ],
    ids=range(4),
)
def test_a_doubtful_file_in_a_folder_is_skipped_with_its_reason(save, tmp_path, content, reason):
    save(content, "other")
    with pytest.raises(LoadFailed, match=reason):
        load(None, [tmp_path])
    save(FOLLOWS, "follows.csv")
    summary = load(None, [tmp_path])
    assert summary.totals()["counts"] == {"follows": 2} and reason in summary.files[1].notes[0]


def test_a_table_of_little_but_ids_is_users_if_called_or_declared_so(save, tmp_path):
    path = save("id,age\n1,30\n", "a/survey.csv")
    save("id,age\n1,30\n", "b/users.csv")
    assert load(None, [tmp_path / "b"]).totals()["counts"] == {"profiles": 1}
    with pytest.raises(LoadFailed, match="add --column id=id"):
        load(None, [path])
    summary = load(None, [path], options=Options(columns={"id": "id"}))
    assert summary.files[0].columns == {"id": "id", "age": "own"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("follower_id,followed_id\n", "holds no posts, users or edges"),
        ("follower_id,followed_id\na,\n", "line 2, followed_id is missing"),
        ('{"errors": []}', "holds no posts"),
        (zipped(b"Some notes here."), "No file of a known format"),
    ],
    ids=range(5),
)
def test_a_load_that_read_nothing_fails(save, content, message):
    with pytest.raises(LoadFailed, match=message):
        load(None, [save(content)])


def test_a_missing_path_is_named_before_anything_is_read(save, tmp_path):
    steps = []
    with pytest.raises(NotFound, match="absent"):
        load(None, [save(FOLLOWS), tmp_path / "absent"], report=steps.append)
    assert steps == []


def test_an_option_that_does_not_apply_is_named(save):
    [file] = load(None, [save(FOLLOWS)], options=Options(followers_of="a")).files
    assert file.counts == {"follows": 2} and "do not apply" in file.notes[0]
