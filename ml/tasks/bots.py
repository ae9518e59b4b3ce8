lazy import numpy as np
lazy import polars as pl

from ml.core.results import Comparison
from ml.core.task import ReportWords, SelectionRule
from ml.node.task import NodeTask
lazy from graph.snapshot.files import Snapshot
lazy from ml.node.classifier import Classifier
lazy from ml.node.review import review_queue

_WITHOUT_LABELS = (
    "or, without labels, use `flockgraph analyze coordination` and `flockgraph analyze anomalies`"
)
# Best first, as Alhosseini (2023) found them.
THESIS_ORDER = ("sage", "mlp", "belief-propagation")


class Bots(NodeTask):
    """Whether an account is a bot, learned from the users' `label`."""

    noun = "bot"
    classes = ("bot", "human")
    description = "Train, evaluate, store and activate a bot model on the labelled accounts."
    introduction = (
        "It learns from accounts labelled as bot or human. Load a table of labels, or label some "
        "here."
    )
    first_step = ("/review", "Label accounts")
    how_to_train = f"load labels and run `flockgraph train bots`, {_WITHOUT_LABELS}"
    how_to_label = f"load a labels table or see `flockgraph review`, {_WITHOUT_LABELS}"
    caveat = (
        "A score estimates the chance of a bot among accounts like the labelled ones, and is no "
        "proof. Such models carry over badly: they can miss most bots of a kind that they were not "
        "trained on."
    )
    # Folds reward luck where labels are few, and hide how a model does on newer accounts.
    selection = SelectionRule(metrics=("rce",), preferred="stack")

    def labels(self, snapshot: Snapshot) -> pl.DataFrame:
        return snapshot.tables.nodes["User"].select("label", "split", "group")

    def plural(self, label: str) -> str:
        return f"{label}s"

    def extra_properties(
        self, snapshot: Snapshot, classifier: Classifier, scores: np.ndarray
    ) -> list[pl.Series]:
        queue = review_queue(snapshot, classifier.model.setup, scores)
        ranks = pl.repeat(None, len(scores), dtype=pl.Int64, eager=True).alias("review_rank")
        return [ranks.scatter(queue, np.arange(len(queue)) + 1)]

    def report_words(self, comparison: Comparison) -> ReportWords:
        words, models = super().report_words(comparison), comparison["models"]
        if all(name in models for name in THESIS_ORDER):
            runs = list(zip(*(models[name]["runs"] for name in THESIS_ORDER), strict=True))
            in_order = sum(a["auc"] > b["auc"] > c["auc"] for a, b, c in runs)
            words.remarks.append(
                f"The thesis's order by AUC ({', '.join(THESIS_ORDER)}) holds in {in_order} of "
                f"{len(runs)} runs."
            )
        return words


TASK = Bots()
