"""A subgraph with the rows that `evaluate` splits it into, as one safetensors file for PyG.

`flockgraph.read_graph` reads it, and docs/python.md describes its tensors.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from safetensors.numpy import save_file
from torch_geometric.data import HeteroData

from graph.core.clock import to_millis
from graph.core.db import Database
from graph.core.errors import NotReady
from graph.core.schema import ENDS, SOCIAL_EDGES
from graph.ingest.batch import ACTIONS
from graph.ingest.formats.times import parse_time
from graph.query.export.anonymity import anonymous, typical
from graph.query.export.input_tables import coarse_profiles
from graph.query.export.privacy import Privacy
from graph.snapshot.arrays import FACTS
from graph.snapshot.files import Snapshot
from graph.snapshot.part import Part
from graph.snapshot.slice import Cut
from ml.core.plan import Plan
from ml.link import features
from ml.link.examples import Examples
from ml.link.features.attributes import READER
from ml.link.gnn.subgraph import subgraph
from ml.link.pairs import Pairs
from ml.link.splits import split

FORMAT = 1
SPLITS = ("train", "val", "test")


def write_bundle(
    db: Database, snapshot: Snapshot, plan: Plan, privacy: Privacy, path: Path
) -> dict[str, Any]:
    """Write the file and return its counts. A graph with too little to learn from has no rows."""
    if not len(snapshot.user_ids):
        raise NotReady("The graph is empty; run `flockgraph load` first.")
    about: dict[str, Any] = {"format": FORMAT, "actions": ACTIONS, "starts": {}}
    rows: dict[str, Examples] = {}
    notes = []
    try:
        parts = split(snapshot, plan)
    except NotReady as error:
        notes.append(f"The export has no rows to train on. {error}")
    else:
        rows = dict(zip(SPLITS, (parts.train, parts.selection, parts.test()), strict=True))
        starts = {"val": parts.summary["validation_from"], "test": parts.summary["test_from"]}
        about["starts"] = {name: to_millis(parse_time(time)) for name, time in starts.items()}
        about["calibrated"] = parts.setup.calibrated

    whole, content = subgraph(snapshot), snapshot.arrays.content
    tensors, nodes, place = {}, {}, {}
    for label, mask in _exported_nodes(snapshot, plan, rows).items():
        keys = snapshot.tables.nodes[label]["key"].filter(mask)
        shown = (privacy.ids if label in ("User", "Tweet") else privacy.names)(keys)
        # Numbered in the real ids' order, pseudonyms would give that away.
        order = shown.arg_sort()
        nodes[label] = np.flatnonzero(mask)[order]
        place[label] = np.full(len(mask) + 1, -1)
        place[label][nodes[label]] = np.arange(len(order))
        ids = json.dumps(shown.gather(order).to_list()).encode()
        tensors[f"{label.lower()}/ids"] = np.frombuffer(ids, np.uint8)

    tensors |= _edges(whole, place) | _bot_labels(snapshot, nodes["User"])
    tensors["tweet/author"] = place["User"][content.author[nodes["Tweet"]]]
    tensors["tweet/time"] = content.created_at[nodes["Tweet"]]
    if not privacy.ids_only:
        users = nodes["User"].astype(np.int32)
        # Later counts would tell of the outcomes in the validation and test rows.
        at = np.full(len(users), about["starts"].get("val", snapshot.present()))
        profiles = Pairs(users, np.full_like(users, len(snapshot.tweet_ids)), at)
        tensors["user/x"] = features.compute(
            snapshot.arrays, profiles, READER, late_profiles=plan.late_profiles
        )
        tensors["tweet/x"] = content.facts[nodes["Tweet"]]
        if privacy.pseudonymize:
            pseudonyms = privacy.ids(snapshot.user_ids.gather(users))
            cohort = coarse_profiles(db, privacy, pseudonyms).hash_rows()
            tensors["user/x"] = _anonymous(tensors["user/x"], cohort)
            tensors["tweet/x"] = _anonymous(tensors["tweet/x"])
        about["features"] = {"user": [n.removeprefix("reader_") for n in READER], "tweet": FACTS}
    for name, part in rows.items():
        ends = [place["User"][part.pairs.user], place["Tweet"][part.pairs.tweet]]
        tensors |= {
            f"splits/{name}/edge_label_index": np.stack(ends),
            f"splits/{name}/edge_label": part.labels,
            f"splits/{name}/edge_label_time": part.pairs.at,
            f"splits/{name}/query": part.query,
        }
    tensors |= {name: privacy.millis(t) for name, t in tensors.items() if name.endswith("time")}
    about["starts"] = {name: start + privacy.offset for name, start in about["starts"].items()}
    tensors = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
    save_file(tensors, path, {"flockgraph": json.dumps(about)})
    return {
        "nodes": sum(map(len, nodes.values())),
        "edges": sum(len(t.T) for name, t in tensors.items() if name.endswith("/edge_index")),
        "splits": {name: len(part) for name, part in rows.items()},
        "notes": notes,
    }


def _anonymous(x: np.ndarray, cohort: pl.Series | None = None) -> np.ndarray:
    """Features [nodes, columns] that no node has to itself, and that all of a `cohort` share."""
    frame = pl.from_numpy(x, orient="row").fill_nan(None)
    if cohort is not None and len(frame):
        frame = typical(frame, cohort)
    return anonymous(frame).to_numpy().astype(np.float32)


def _exported_nodes(
    snapshot: Snapshot, plan: Plan, rows: dict[str, Examples]
) -> dict[str, np.ndarray]:
    """A mask for each label. A slice's negatives come with all that its real tweets come with."""
    tables = snapshot.tables
    cut = Cut(users=plan.scope, tweets=plan.tweets, sharers=plan.sharers)
    masks = {label: np.full(f.height, True) for label, f in tables.nodes.items()}
    if not cut.is_whole:
        masks = Part(snapshot, cut).nodes
        for part in rows.values():
            masks["Tweet"][part.pairs.tweet] = True
        for name in ("REPLY_TO", "QUOTE_OF", "TAGGED", "LINKS_TO", "MENTIONS"):
            edges = tables.edges[name]
            masks[ENDS[name][1]][edges["dst"].filter(masks["Tweet"][edges["src"]])] = True
        posted = tables.edges["POSTED"]
        masks["User"][posted["src"].filter(masks["Tweet"][posted["dst"]])] = True
    return masks


def _edges(whole: HeteroData, place: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The tensors of the edges between exported nodes. `place` renumbers those, and is else -1."""
    tensors = {}
    for name in SOCIAL_EDGES:
        source, target = ENDS[name]
        edge_type = (source.lower(), name.lower(), target.lower())
        src, dst = whole[edge_type].edge_index.numpy()
        at = whole[edge_type].time.numpy()
        edges = pl.DataFrame({"at": at, "src": place[source][src], "dst": place[target][dst]})
        edges = edges.filter(pl.col("src") >= 0, pl.col("dst") >= 0).sort(pl.all())
        tensors[f"{'/'.join(edge_type)}/edge_index"] = edges.select("src", "dst").to_numpy().T
        tensors[f"{'/'.join(edge_type)}/time"] = edges["at"].to_numpy()
    return tensors


def _bot_labels(snapshot: Snapshot, users: np.ndarray) -> dict[str, np.ndarray]:
    rows = snapshot.tables.nodes["User"].select("label", "split")[users]
    y = rows["label"].replace_strict({"human": 0, "bot": 1}, default=-1, return_dtype=pl.Int64)
    masks = {f"user/{name}_mask": rows["split"].eq_missing(name) & (y >= 0) for name in SPLITS}
    return {name: column.to_numpy() for name, column in {"user/y": y, **masks}.items()}
