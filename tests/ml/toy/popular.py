"""A whole task in one file. With this folder on the path of `ml.tasks`, it is called `popular`."""

lazy import polars as pl

from ml.node.task import NodeTask


class Popular(NodeTask):
    description = "Learn which accounts have more followers in the graph than most."
    classes = ("other", "popular")

    def labels(self, snapshot):
        start = pl.Series(snapshot.arrays.follows.of_dst.start[:-1])
        followers = start.diff(null_behavior="drop")
        label = pl.when(followers > followers.median()).then(pl.lit("popular"))
        return pl.select(label=label.otherwise(pl.lit("other")), split=None, group=None)


TASK = Popular()
