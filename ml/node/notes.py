"""What a reader of bot scores has to know about them."""

from ml.core.registry import Card
from ml.node import profiles
from ml.node.inputs import is_given
from ml.node.labels import Labelled
from ml.node.model import BotModel

CAVEAT = (
    "A score estimates the chance of a bot among accounts like the labelled ones, and is no proof. "
    "Such models carry over badly: they can miss most bots of a kind that they were not trained on."
)
FEW_LABELS = 100


def trained_on(card: Card) -> str:
    labels, groups = card["data"]["labels"], card["data"]["groups"]
    sources = f", from the groups {', '.join(groups)}" if 0 < len(groups) <= 10 else ""
    counts = f"{labels['bot']:,} accounts labelled bot and {labels['human']:,} labelled human"
    return f"Trained on {counts}{sources}."


def lacking(model: BotModel) -> list[str]:
    """The kinds of input that the model is built around and the labelled accounts do not have."""
    has = {
        "profiles": any(name in profiles.INPUTS or is_given(name) for name in model.setup.inputs),
        "edges": bool(model.setup.relations),
    }
    return [kind for kind in model.wants if not has[kind]]


def notes(pool: Labelled) -> list[str]:
    kind, least = min(pool.counts().items(), key=lambda item: item[1])
    few = f"With only {least} accounts labelled {kind}, these figures are rough."
    return [few, CAVEAT] if least < FEW_LABELS else [CAVEAT]
