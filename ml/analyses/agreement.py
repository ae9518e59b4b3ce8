"""How far two coders agree on the accounts or posts that both have labelled."""

from typing import Annotated, TypedDict

import polars as pl
from pydantic import Field

from graph.core.errors import NotReady, Problem


class Disagreement(TypedDict):
    id: str
    first: str
    second: str


class Agreement(TypedDict):
    coders: list[str]
    items: Annotated[int, Field(description="The accounts or posts that both have labelled.")]
    agreed: Annotated[float, Field(description="The share of those with the same label.")]
    kappa: Annotated[
        float | None, Field(description="Cohen's; null if both only ever gave the same one class.")
    ]
    disagreements: Annotated[list[Disagreement], Field(description="Labels in order of `coders`.")]


def agreement(codings: pl.DataFrame, coders: list[str]) -> Agreement:
    """From rows of `id`, `coder` and `label`. With no `coders`, of the two who overlap most."""
    if coders and not len(coders) == len(set(coders)) == 2:
        raise Problem("Agreement is between two coders; name two, or none.")
    pairs = codings.join(codings, on="id", suffix="_2")
    if coders:
        pairs = pairs.filter(coder=coders[0], coder_2=coders[1])
    else:
        pairs = pairs.filter(pl.col("coder") < pl.col("coder_2"))
    if pairs.is_empty():
        known = ", ".join(codings["coder"].unique().sort()) or "none"
        raise NotReady(
            f"Nothing has a label from {' and '.join(coders) or 'two coders'} in this task "
            f"(its coders: {known}); `flockgraph review --recode` lists what to label again."
        )
    first, second = (
        pairs.select(pl.struct("coder", "coder_2").mode().sort().first()).item().values()
    )
    pairs = pairs.filter(coder=first, coder_2=second).select("id", first="label", second="label_2")
    differing = pairs.filter(pl.col("first") != pl.col("second")).sort("id")
    observed = 1 - differing.height / pairs.height
    # The chance that two labels match, if each coder drew them by their own class shares.
    shares = dict(pairs["second"].value_counts(normalize=True).rows())
    by_chance = sum(shares.get(label, 0) for label in pairs["first"]) / pairs.height
    return {
        "coders": [first, second],
        "items": pairs.height,
        "agreed": observed,
        "kappa": (observed - by_chance) / (1 - by_chance) if by_chance < 1 else None,
        "disagreements": differing.to_dicts(),  # type: ignore[typeddict-item]
    }
