"""Each kind of coordination as one table: who acted on which item, and when."""

import numpy as np
import polars as pl

from graph.ingest.batch import ACTIONS
from graph.ingest.formats import entities
from graph.snapshot.arrays import FACTS, POSTED, gathered
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut
lazy from ml.analyses.coordination.texts import with_words

MIN_HASHTAGS = 2


def actions_of(
    snapshot: Snapshot, kind: str, cut: Cut, users: np.ndarray | None = None
) -> pl.DataFrame:
    """Rows of `user`, `at`, `post` and `item`, of all accounts or of `users`, in order of time.

    `post` is the tweet retweeted or replied to, else the account's own. `item` is the number of
    that tweet or of a link, a sequence of hashtags, or a text's words.
    """
    events, content = snapshot.arrays.events, snapshot.arrays.content
    rows = slice(None) if users is None else np.sort(gathered(events.of_user, users)[1])
    actions = pl.DataFrame(
        {"user": events.user[rows], "at": events.at[rows], "post": events.tweet[rows]}
    ).filter(
        pl.Series(events.kind[rows]) == (ACTIONS.index(kind) if kind in ACTIONS else POSTED),
        pl.col("user") < len(snapshot.user_ids),
    )
    actions = cut.apply(actions, users=["user"], tweets=["post"])
    if kind in ACTIONS:
        return actions.with_columns(item="post")
    # A retweet whose original is hidden repeats that one's content, and says nothing of its own.
    actions = actions.filter(
        content.facts[actions["post"].to_numpy(), FACTS.index("is_retweet")] != 1
    )
    if kind == "link":
        places, links = gathered(content.links, actions["post"].to_numpy())
        return actions[places].with_columns(item=links)
    if kind == "hashtags":
        return _hashtag_sequences(snapshot, actions)
    return with_words(actions, snapshot.tables.nodes["Tweet"]["text"].gather(actions["post"]))


def _hashtag_sequences(snapshot: Snapshot, posts: pl.DataFrame) -> pl.DataFrame:
    """The posts with MIN_HASHTAGS or more, with their hashtags in the text's order as `item`.

    Hashtags that the text lacks follow in alphabetical order.
    """
    nodes, tags = snapshot.tables.nodes, snapshot.arrays.content.hashtags
    post = posts["post"].to_numpy()
    post = post[tags.start[post + 1] - tags.start[post] >= MIN_HASHTAGS]
    places, tag = gathered(tags, post)
    texts = pl.DataFrame({"id": post, "text": nodes["Tweet"]["text"].gather(post)})
    written = (
        entities.find(texts)["tags"]
        .select(post="tweet_id", tag=pl.col("tag").str.to_lowercase())
        .unique(keep="first", maintain_order=True)
        .with_row_index("place")
    )
    sequences = (
        pl.DataFrame({"post": post[places], "tag": nodes["Hashtag"]["key"].gather(tag)})
        .join(written, on=["post", "tag"], how="left")
        .sort("place", "tag", nulls_last=True)
        .group_by("post")
        .agg(item=("#" + pl.col("tag")).str.join(" "))
    )
    return posts.join(sequences, on="post", maintain_order="left")
