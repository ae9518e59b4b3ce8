"""Why an account or a post got its class. Any model is asked alike: by scoring altered copies.

Effects are on `logits @ contrast`: with 1 and -1 for two classes, the log-odds of one to the other.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from graph.core.schema import DAY
from ml.core.wording import number_words, share_words, span_words, time_of_day
from ml.node import inputs
from ml.node.model import NodeModel
from ml.node.neighbourhood import Neighbourhood, Nodes
from ml.node.results import Neighbour, Reason
from ml.node.ties import RELATIONS

# Random orders in which a typical account is turned into this one; each is also walked backwards.
ORDERS = 6
REASONS, NEIGHBOURS = 6, 5
# In log-odds.
MIN_EFFECT = 0.01
# The inputs that are lengths of time, each with its unit.
_MILLISECONDS = {"age": DAY, "median_gap": 1000}


def shapley_values(
    model: NodeModel, neighbourhood: Neighbourhood, contrast: np.ndarray
) -> np.ndarray:
    """Sampled Shapley values for the one seed: its inputs, then its relations.

    They add up to its log-odds less those of a typical account without ties.
    """
    seed, width = neighbourhood.seeds, neighbourhood.seeds.inputs.shape[1]
    players, random = width + len(seed.links), np.random.default_rng(0)
    orders = np.array([random.permutation(players) for _ in range(ORDERS)])
    orders = np.vstack([orders, players - 1 - orders])
    present = (orders[:, None] < np.arange(players + 1)[:, None]).reshape(-1, players)
    values = np.where(present[:, :width], seed.inputs, np.array(model.setup.typical, np.float32))
    links = {
        name: csr_array(present[:, [width + place]], dtype=np.float32) @ row
        for place, (name, row) in enumerate(seed.links.items())
    }
    logits = _scored(model, neighbourhood, Nodes(values, links, seed.target_count)) @ contrast
    steps = np.diff(logits.reshape(len(orders), -1))
    return np.take_along_axis(steps, orders, axis=1).mean(axis=0)


def reasons(
    model: NodeModel, neighbourhood: Neighbourhood, contrast: np.ndarray, outcome: str
) -> list[Reason]:
    """What moved the one seed's `outcome` most. Each `effect` is against a typical example."""
    setup, values = model.setup, neighbourhood.seeds.inputs[0]
    facts = [_fact(*known) for known in zip(setup.inputs, values, setup.typical, strict=True)]
    favoured = int(contrast.argmax())
    for name, row in neighbourhood.seeds.links.items():
        labels = neighbourhood.subgraph.labels[neighbourhood.subgraph.numbers[row.indices]]
        known = int(np.isfinite(labels).sum())
        alike = np.count_nonzero(labels == favoured)
        share = f"{alike} of the {known} with a label: {setup.classes[favoured]}"
        facts.append(f"{RELATIONS[name].capitalize()} ({share if known else 'what they are like'})")
    further = model.evidence(neighbourhood, contrast)
    effects = np.append(
        shapley_values(model, neighbourhood, contrast), [r["effect"] for r in further]
    )
    names = [*setup.inputs, *neighbourhood.seeds.links, *(reason["input"] for reason in further)]
    facts += [reason["text"] for reason in further]
    return [
        {
            "input": names[place],
            "text": f"{facts[place]}: {'raises' if effects[place] > 0 else 'lowers'} {outcome}",
            "effect": round(float(effects[place]), 3),
        }
        for place in _largest(effects, REASONS)
    ]


def neighbours(
    model: NodeModel, neighbourhood: Neighbourhood, contrast: np.ndarray
) -> list[Neighbour]:
    """The neighbours without whom the one seed's log-odds would differ most."""
    seed, subgraph = neighbourhood.seeds, neighbourhood.subgraph
    nodes = np.unique(seed.all_links.indices)
    nodes = nodes[np.argsort(subgraph.numbers[nodes])]
    # A copy without each of them, and a last one with all.
    left_out = csr_array(
        (np.ones(len(nodes), np.float32), (np.arange(len(nodes)), nodes)),
        (len(nodes) + 1, seed.target_count),
    )
    copies = seed[np.zeros(len(nodes) + 1, int)]
    links = {name: rows - rows * left_out for name, rows in copies.links.items()}
    logits = _scored(model, neighbourhood, replace(copies, links=links)) @ contrast
    effects = logits[-1] - logits[:-1]

    def described(place: int) -> Neighbour:
        user = subgraph.snapshot.tables.nodes["User"].row(
            subgraph.numbers[nodes[place]], named=True
        )
        relations = [name for name, row in seed.links.items() if row[0, nodes[place]]]
        return {
            "user_id": user["key"],
            "handle": user["screen_name"],
            "relation": ", ".join(relations).replace("_", " "),
            "effect": round(float(effects[place]), 3),
        }

    return list(map(described, _largest(effects, NEIGHBOURS)))


def _scored(model: NodeModel, neighbourhood: Neighbourhood, copies: Nodes) -> np.ndarray:
    """The logits [copies, classes] of altered copies of the one seed."""
    numbers = neighbourhood.numbers.repeat(len(copies))
    return model.logits(replace(neighbourhood, numbers=numbers, seeds=copies))


def _largest(effects: np.ndarray, limit: int) -> np.ndarray:
    places = np.argsort(-np.abs(effects).round(6), kind="stable")[:limit]
    return places[np.abs(effects[places]) >= MIN_EFFECT]


def _fact(name: str, value: float, typical: float) -> str:
    words = inputs.words(name)
    words = words if inputs.is_loaded(name) else words[0].upper() + words[1:]
    if np.isnan(value):
        return f"{words} (not known)"
    name = name.removeprefix(inputs.AUTHOR)
    if name.startswith("is_"):
        return f"{words} ({'yes' if value else 'no'})"
    return f"{words} ({_shown(name, value)}, typically {_shown(name, typical)})"


def _shown(name: str, value: float) -> str:
    """An input's value in the units that people use for it."""
    if name in _MILLISECONDS:
        return span_words(value * _MILLISECONDS[name])
    if name == "hour":
        return time_of_day(value)
    return (share_words if inputs.words(name).startswith("share of") else number_words)(value)
