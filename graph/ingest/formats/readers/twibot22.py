"""TwiBot-22, and older sets in its layout. Ids lose the letter that it puts before them."""

import re
from collections.abc import Iterator

import polars as pl

from graph.ingest.formats import cells, x
from graph.ingest.formats.posts.snowflakes import are_post_ids
from graph.ingest.formats.readers.api_v2 import Page
from graph.ingest.formats.readers.twibot20 import parse_printed
from graph.ingest.formats.reading import FAULTS, JsonFormat, Reading, TableFormat, Tables
from graph.ingest.formats.rows import Rows
from graph.ingest.formats.tabular import Table
from graph.ingest.formats.text import FAULT, LINE

_NODE = re.compile(r"[utlh]\d+")
# Each relation that is loaded: the kinds of its ends, its table, and their columns in it.
_RELATIONS = {
    **dict.fromkeys(("following", "friend"), ("uu", "follows", "follower_id", "followed_id")),
    **dict.fromkeys(("followers", "follow"), ("uu", "follows", "followed_id", "follower_id")),
    **dict.fromkeys(("post", "pinned"), ("ut", "tweets", "author_id", "id")),
    "like": ("ut", "engagements", "user_id", "tweet_id"),
    **dict.fromkeys(("replied_to", "replied"), ("tt", "tweets", "id", "reply_to_id")),
    "quoted": ("tt", "tweets", "id", "quote_of_id"),
    "mentioned": ("tu", "mentions", "tweet_id", "user_id"),
}
# Hashtags come with the posts themselves. The others concern lists.
_IGNORED = ("discuss", "followed", "own", "membership", "contain")


def is_node(record: x.Object) -> bool:
    keys = ("username", "text", "tag_name", "member_count", "owner_id", "public_metrics")
    if not (_NODE.fullmatch(str(record.get("id"))) and any(key in record for key in keys)):
        return False
    # Our own tables may have such ids too, but then a post's author has the letter as well.
    return not str(record.get("author_id")).startswith("u") and "followers_count" not in record


def read_node(record: x.Object, rows: Rows) -> None:
    kind, node = record["id"][0], record | {"id": record["id"][1:]}
    if kind == "u":
        Page().user(parse_printed(node), rows)
        rows.add("users", id=node["id"])
    elif kind == "t":
        targets = node.get("referenced_tweets") or ()
        node["referenced_tweets"] = [t | {"id": str(t["id"]).removeprefix("t")} for t in targets]
        Page().post(node, rows, collected=True)
    else:
        rows.ignore("lists and hashtags")


def is_labels(table: Table) -> bool:
    """Whether it is a table of labels or splits. In Gephi's node table, `label` is a name."""
    named = {column for column in table.columns if not column.startswith("#")}
    if "id" not in named or named - {"id", "label", "split", "group"}:
        return False
    words = {
        "label": {"bot", "human", *x.LABELS},
        "split": {"train", "val", "valid", "test", "support"},
    }
    if are_post_ids(table.values("id")):
        words["label"] -= set(x.LABELS)
    present = [column for column in words if table.has(column)]
    return bool(present) and any(v.lower() in words[present[0]] for v in table.values(present[0]))


def read_labels(table: Table, frames: Iterator[pl.DataFrame], reading: Reading) -> Iterator[Tables]:
    if any(re.fullmatch(r"u\d+", id) for id in table.values("id")):
        reading.notes.add("Ids lose TwiBot's leading u. To keep it, call the column user_id.")
    for frame in frames:
        yield {
            "labels": frame.select(
                LINE,
                pl.col("^label$").replace(x.LABELS),
                pl.col("^split$").replace("support", None),
                pl.col("^group$"),
                user_id=pl.col("id").str.replace(r"^u(\d+)$", "${1}"),
            )
        }


def is_edges(table: Table) -> bool:
    if not table.has("source_id", "relation", "target_id"):
        return False
    return not table.sample or any(map(_NODE.fullmatch, table.values("source_id")))


def read_edges(table: Table, frames: Iterator[pl.DataFrame], reading: Reading) -> Iterator[Tables]:
    # A retweet is a `post` row and a `retweeted` row, any distance apart, hence a first pass.
    pairs = pl.DataFrame(schema={"retweet": pl.String, "original": pl.String})
    retweet_rows = (
        _ends(frame)
        .filter(relation="retweeted", kinds="tt")
        .select(retweet="source", original="target")
        for frame in table.frames()
    )
    retweets = pl.concat([pairs, *retweet_rows]).unique("retweet", keep="first")
    for frame in map(_ends, frames):
        relation = pl.col("relation")
        known = relation.is_in([*_RELATIONS, *_IGNORED, "retweeted"])
        fault = pl.coalesce(
            *map(cells.missing, ("source_id", "relation", "target_id")),
            pl.when(~known).then(
                pl.format("the relation '{}' is unknown", relation.str.slice(0, 60))
            ),
        )
        frame = frame.with_columns(fault.alias(FAULT))
        tables = {FAULTS: [frame.select(LINE, FAULT)]}
        frame = frame.filter(pl.col(FAULT).is_null(), relation != "retweeted")
        unread = frame.height
        for name, (kinds, into, source, target) in _RELATIONS.items():
            edges = frame.filter(relation=name, kinds=kinds)
            unread -= edges.height
            if kinds == "ut":
                edges = edges.join(retweets, left_on="target", right_on="retweet", how="left")
                shared = edges.drop_nulls("original").select(
                    LINE,
                    user_id="source",
                    tweet_id="original",
                    action=pl.lit("like" if name == "like" else "retweet"),
                    record=pl.lit(None, pl.String) if name == "like" else "target",
                )
                tables.setdefault("engagements", []).append(shared)
                edges = edges.filter(pl.col("original").is_null())
            elif kinds[0] == "t":  # These repeat the original's mentions and quote.
                edges = edges.join(retweets, left_on="source", right_on="retweet", how="anti")
            action = [pl.lit("like").alias("action")] if name == "like" else []
            rows = edges.select(LINE, *action, **{source: "source", target: "target"})
            tables.setdefault(into, []).append(rows)
        reading.ignored["edges of lists and hashtags"] += unread
        yield {name: pl.concat(parts, how="diagonal") for name, parts in tables.items()}


def _ends(frame: pl.DataFrame) -> pl.DataFrame:
    """Split each end's id into its letter (both in `kinds`) and the id itself."""
    source, target = pl.col("source_id"), pl.col("target_id")
    return frame.with_columns(
        pl.col("relation").str.to_lowercase(),
        kinds=source.str.head(1) + target.str.head(1),
        source=source.str.slice(1),
        target=target.str.slice(1),
    )


FORMATS = [
    JsonFormat("twibot-22", is_node, read_node),
    TableFormat("twibot-22", is_labels, read_labels),
    TableFormat("twibot-22", is_edges, read_edges),
]
