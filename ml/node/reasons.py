"""Why an account got its score. Any model is asked the same way: by scoring altered copies."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ml.node import inputs
from ml.node.model import BotModel
from ml.node.neighbourhood import Area, Rows
from ml.node.ties import RELATIONS

# Random orders in which a typical account is turned into this one; each is also walked backwards.
ORDERS = 6
REASONS, NEIGHBOURS = 6, 5
# In log-odds.
LEAST_EFFECT = 0.01


def shares(model: BotModel, area: Area) -> np.ndarray:
    """Sampled Shapley values for the one seed: its inputs, then its relations.

    They add up to its log-odds less those of a typical account without ties.
    """
    seed, width = area.seeds, area.seeds.own.shape[1]
    players, random = width + len(seed.links), np.random.default_rng(0)
    turns = np.array([random.permutation(players) for _ in range(ORDERS)])
    turns = np.vstack([turns, players - 1 - turns])
    present = (turns[:, None] < np.arange(players + 1)[:, None]).reshape(-1, players)
    own = np.where(present[:, :width], seed.own, np.array(model.setup.typical, np.float32))
    links = {
        name: csr_array(present[:, [width + place]], dtype=np.float32) @ row
        for place, (name, row) in enumerate(seed.links.items())
    }
    steps = np.diff(_scored(model, area, Rows(own, links, seed.nodes)).reshape(len(turns), -1))
    found: np.ndarray = np.take_along_axis(steps, turns, axis=1).mean(axis=0)
    return found


def reasons(model: BotModel, area: Area) -> list[dict[str, Any]]:
    """What moved the one seed's score most. Each `effect` is against a typical account."""
    setup, own = model.setup, area.seeds.own[0]
    facts = [_fact(*known) for known in zip(setup.inputs, own, setup.typical, strict=True)]
    for name, row in area.seeds.links.items():
        labels = area.around.labels[area.around.users[row.indices]]
        known = int(np.isfinite(labels).sum())
        bots = f" (bots among the labelled: {np.nansum(labels):.0f} of {known})" if known else ""
        facts.append(f"{RELATIONS[name].capitalize()}{bots}")
    effects, names = shares(model, area), [*setup.inputs, *area.seeds.links]
    return [
        {
            "input": names[place],
            "text": f"{facts[place]}: {'raises' if effects[place] > 0 else 'lowers'} the score",
            "effect": round(float(effects[place]), 3),
        }
        for place in _leading(effects, REASONS)
    ]


def neighbours(model: BotModel, area: Area) -> list[dict[str, Any]]:
    """The neighbours without whom the one seed's log-odds would differ most."""
    seed, snapshot = area.seeds, area.around.snapshot
    nodes = np.unique(seed.any_link.indices)
    nodes = nodes[np.argsort(area.around.users[nodes])]
    # A copy without each of them, and a last one with all.
    left_out = csr_array(
        (np.ones(len(nodes), np.float32), (np.arange(len(nodes)), nodes)),
        (len(nodes) + 1, seed.nodes),
    )
    copies = seed[np.zeros(len(nodes) + 1, int)]
    links = {name: rows - rows * left_out for name, rows in copies.links.items()}
    odds = _scored(model, area, replace(copies, links=links))
    effects, found = odds[-1] - odds[:-1], []
    for place in _leading(effects, NEIGHBOURS):
        user = snapshot.tables.nodes["User"].row(area.around.users[nodes[place]], named=True)
        relations = [name for name, row in seed.links.items() if row[0, nodes[place]]]
        found.append(
            {
                "user_id": user["key"],
                "handle": user["screen_name"],
                "relation": ", ".join(name.replace("_", " ") for name in relations),
                "effect": round(float(effects[place]), 3),
            }
        )
    return found


def _scored(model: BotModel, area: Area, copies: Rows) -> np.ndarray:
    return model.log_odds(replace(area, users=area.users.repeat(len(copies)), seeds=copies))


def _leading(effects: np.ndarray, most: int) -> np.ndarray:
    places = np.argsort(-np.abs(effects).round(6), kind="stable")[:most]
    return places[np.abs(effects[places]) >= LEAST_EFFECT]


def _fact(name: str, value: float, typical: float) -> str:
    words = inputs.words(name)
    words = words if inputs.is_given(name) else words[0].upper() + words[1:]
    if np.isnan(value):
        return f"{words} (not known)"
    if name.startswith("is_"):
        return f"{words} ({'yes' if value else 'no'})"
    return f"{words} ({_number(value)}, typically {_number(typical)})"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
