lazy import numpy as np
lazy import polars as pl

from ml.core.results import Card, Comparison
from ml.core.task import CardWords, ReportWords
from ml.node.models import MODELS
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
    classes, positive, positives = ("human", "bot"), "bot", "bots"
    needs_profile = is_live = True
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
    models = MODELS
    headlines = ("auc",)
    score_property = "bot_score"
    score_columns = (score_property,)

    def labels(self, snapshot: Snapshot) -> pl.DataFrame:
        return snapshot.tables.nodes["User"].select("label", "split", "group")

    def may_be_labelled(self, snapshot: Snapshot) -> np.ndarray:
        return self.labels(snapshot)["label"].is_not_null().to_numpy()

    def properties(self, probabilities: np.ndarray, model_id: str) -> pl.DataFrame:
        scores = pl.Series("bot_score", probabilities[:, 1], nan_to_null=True)
        return scores.to_frame().with_columns(bot_model=pl.lit(model_id))

    def rankings(
        self, snapshot: Snapshot, classifier: Classifier, probabilities: np.ndarray
    ) -> dict[str, pl.Series]:
        queue = review_queue(snapshot, classifier.model.setup, probabilities[:, 1])
        ranks = pl.repeat(None, len(probabilities), dtype=pl.Int64, eager=True)
        return {"review_rank": ranks.scatter(queue, np.arange(len(queue)) + 1)}

    def card_words(self, card: Card, part: str) -> CardWords:
        counts = card["data"]["labels"]
        fitted = f"{counts['bot']:,} bots and {counts['human']:,} humans"
        return super().card_words(card, part)._replace(fitted=fitted)

    def report_words(self, comparison: Comparison) -> ReportWords:
        words, models = super().report_words(comparison), comparison["models"]
        words = words._replace(
            footnote="ECE is the mean gap between scores and the share of bots, over ten bands of "
            "score.",
            groups="Bots of a group left out",
            roc_axes=("humans called bots", "bots found"),
        )
        if all(name in models for name in THESIS_ORDER):
            runs = list(zip(*(models[name]["runs"] for name in THESIS_ORDER), strict=True))
            in_order = sum(a["auc"] > b["auc"] > c["auc"] for a, b, c in runs)
            words.remarks.append(
                f"The thesis's order by AUC ({', '.join(THESIS_ORDER)}) holds in {in_order} of "
                f"{len(runs)} runs."
            )
        return words


TASK = Bots()
