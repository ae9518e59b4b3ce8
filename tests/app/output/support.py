"""A small graph with known networks, and exports without a command's start-up time."""

import csv

import networkx as nx
import polars as pl

from graph.query.export.privacy import Privacy
from graph.query.export.query_table import Query
from graph.query.guard import Limits
from graph.snapshot.network_request import NetworkRequest
from graph.snapshot.slice import Slice
from tests.graphs import batch
from workers.export.exports import Export
from workers.export.files import draft_of

A, B, C, D = (f"129000000000000{n}" for n in (1111, 2222, 3333, 4444))
T1, T2, T3, T4, T5, T6 = (f"17700000000000{n}0123" for n in range(1, 7))
ODD = "=SUM(1)\x00\x1b <b>&\"'\n\tمرحبا こんにちは 😀"
ODD_IN_XML = ODD.replace("\x00", "␀").replace("\x1b", "␛")
# Everything in the graph that names a person or says something.
WORDS = (
    "user_a",
    "user_b",
    "user_c",
    "SUM(1)",
    "مرحبا",
    "example.org",
    "rain",
    "Own App",
    "ring-1",
)
IDS = (A, B, C, D, T1, T2, T3, T4, T5, T6, "888000111222333")
KEY = bytes(range(32))

WORLD = batch(
    users=[
        {"id": A, "screen_name": "user_a", "name": ODD, "followers_count": 7, "verified": True},
        {"id": B, "screen_name": "user_b", "description": ODD, "url": "https://example.org/b"},
        {
            "id": C,
            "screen_name": "user_c",
            "location": " rain ",
            "name": "",
            "description": "NA",
            "feature_x": 0.25,
        },
    ],
    tweets=[
        {"id": T1, "author_id": A, "created_at": 0, "text": ODD, "lang": "ar", "client": "Own App"},
        {"id": T2, "author_id": A, "created_at": 10, "text": "@user_b #Rain"},
        {"id": T3, "author_id": B, "created_at": 20, "text": "one", "reply_to_id": T1},
        {"id": T4, "author_id": B, "created_at": 30, "text": "two", "reply_to_id": T1},
        {"id": T5, "author_id": A, "created_at": 40, "text": "a thread", "reply_to_id": T2},
    ],
    tags=[(T2, "Rain"), (T3, "sun")],
    links=[(T1, "https://example.org/page", "example.org")],
    mentions=[(T2, B), (T5, B), (T3, A)],
    follows=[(B, A, 5), (C, A, None), (D, C, 500)],
    engagements=[
        (B, T1, "retweet", 100, "888000111222333"),
        (B, T2, "retweet", 200),
        (C, T2, "retweet", 300),
        (C, T3, "retweet", None),
        (A, T1, "retweet", 400),
        (D, T6, "retweet", 400),
        (C, T2, "reply", 50),
        (D, T1, "like", 60),
    ],
    labels=[(B, "bot", "train", "ring-1"), (C, "human", "test")],
)


def export(db, out, *, table=None, query=None, parameters=None, limits=None, **options):
    """Write `out` and return it as its readers would see it."""
    privacy = Privacy(options.pop("ids_only", False), options.pop("pseudonymize", False), KEY)
    spreadsheet = options.pop("spreadsheet", False)
    with draft_of(out) as draft:
        run = Export(db, draft, out.suffix[1:], privacy, spreadsheet, lambda step: None)
        if query:
            run.query(Query(db, query, parameters or {}, limits or Limits(), privacy))
        elif table:
            run.table(table, Slice(**options))
        elif out.suffix == ".zip":
            run.all_tables(Slice(**options))
        else:
            run.network(NetworkRequest(**options))
    return read(out)


def read(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    return {".gexf": nx.read_gexf, ".graphml": nx.read_graphml}.get(path.suffix, str)(path)


def weights(graph):
    return {(a, b): weight for a, b, weight in graph.edges(data="weight")}
