"""The writers and the command's options, without a server."""

import csv
import io
import re

import networkx as nx
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli.main import cli as program
from graph.core.errors import Problem
from graph.ingest.formats.readers.exported import marked
from tests.app.output.support import ODD
from tests.graph.ingest.formats.support import Read
from workers.export.csv_file import inert, write_csv
from workers.export.files import Spool
from workers.export.xml_files import write_gexf, write_graphml

texts = st.text(
    st.sampled_from("=+-@'\"\\,; \t\r\n\0NA1<&") | st.characters(codec="utf-8"), min_size=1
)


def written(frame, spreadsheet=False):
    file = io.BytesIO()
    write_csv([frame], file, spreadsheet=spreadsheet)
    return file.getvalue()


@given(st.lists(texts, min_size=1), texts, st.booleans())
def test_no_cell_is_a_formula(cells, name, spreadsheet):
    text = written(pl.DataFrame({f"={name}": cells}), spreadsheet).decode("utf-8-sig")
    found = [cell for (cell,) in csv.reader(io.StringIO(text, newline=""))]
    assert [inert(cell) for cell in found] == found
    assert all(seen in (cell, f"'{cell}") for seen, cell in zip(found[1:], cells, strict=True))


def test_long_ids_are_whole():
    ids = pl.DataFrame({"id": ["1290000000000001111", "007", "42"]})
    assert written(ids) == b'"id"\n"1290000000000001111"\n"007"\n"42"\n'
    assert written(ids, True) == b'\xef\xbb\xbf"id"\n"\'1290000000000001111"\n"\'007"\n"42"\n'


def users_file(folder, names):
    ids = [f"@{number}" for number in range(len(names))]
    frame = marked(pl.DataFrame({"id": ids, "name": names}))
    (folder / "users.csv").write_bytes(written(frame))
    return folder / "users.csv", set(zip(ids, names, strict=True))


@settings(max_examples=20)
@given(st.lists(texts, min_size=1))
@example(["NA", "'", "'=1", "@user_a hi ", " ", "", "null", ODD, 'a\\"', "x\n\n```\ny"])
@example(["a\r\nb", "e\u0301", "\uffff", "\r=1", "=\u0338"])
def test_load_reads_any_text_back(tmp_path, names):
    path, rows = users_file(tmp_path, names)
    assert Read(path)("users", "id", "name") == rows


def test_an_edited_cell_keeps_its_edit(tmp_path):
    path, _ = users_file(tmp_path, ["e\u0301"])
    path.write_text(path.read_text().replace("e\u0301", "other"))
    assert Read(path)("users", "name") == {"other"}
    path.write_text(path.read_text().replace("{", ""))
    with pytest.raises(Problem, match="columns of JSON"):
        Read(path)


@pytest.mark.parametrize(
    ("write", "read"), [(write_gexf, nx.read_gexf), (write_graphml, nx.read_graphml)]
)
@given(text=texts, number=st.floats(allow_nan=False, allow_infinity=False))
def test_networkx_reads_any_text_and_number(tmp_path, write, read, text, number):
    nodes = pl.DataFrame({"id": ["a", "b"], "label": [text, "b"], f"x{text}": [number, None]})
    edges = pl.DataFrame({"source": ["a"], "target": ["b"], "weight": [2], "note": [text]})
    file = io.BytesIO()
    spools = (Spool([frame], tmp_path, lambda rows: None) for frame in (nodes, edges))
    write(*spools, file, directed=False)
    graph = read(io.BytesIO(file.getvalue()))
    shown = re.sub("[\0-\x08\x0b\x0c\x0e-\x1f]", lambda c: chr(0x2400 + ord(c[0])), text)
    shown = re.sub("[\ufffe\uffff]", "\ufffd", shown)
    assert not graph.is_directed()
    assert dict(graph.nodes) == {"a": {"label": shown, f"x{shown}": number}, "b": {"label": "b"}}
    assert (graph.edges["a", "b"]["weight"], graph.edges["a", "b"]["note"]) == (2, shown)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out g.pt", ".safetensors for PyG"),
        ("--out a.csv", "Say what to export"),
        ("--out a.gexf --table users", "A .gexf cannot hold --table"),
        ("--out a.csv --query q --since 2024-01-01", "--since does not apply to --query"),
        ("--out a.csv --query q --network reply", "--network does not apply to --query"),
        ("--out a.safetensors --min-weight 2", "--min-weight does not apply"),
        ("--out a.gexf --spreadsheet", "--spreadsheet is for"),
        ("--out absent/a.gexf", "does not exist"),
    ],
)
def test_options_that_would_be_ignored_are_refused(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLOCKGRAPH_HOME", str(tmp_path / "home"))
    assert message in str(CliRunner().invoke(program, ["export", *arguments.split()]).exception)
