"""Why a forecast is high or low: what it would be for a post that is usual in one respect."""

from dataclasses import replace
from math import isnan, nan
from typing import Any

import numpy as np
import polars as pl

from graph.core.clock import iso
from graph.core.schema import MINUTE
from graph.ingest.batch import ACTIONS
from ml.core.wording import PLURALS, number_words, span_words
from ml.forecast.corrections import Corrected
from ml.forecast.inputs import Inputs
from ml.forecast.model import ForecastModel
from ml.forecast.results import ForecastReason

# The groups of a model's inputs, then the public count that corrects it.
GROUPS = ("pace", "engagers", "author", "content", "timing", "count")
# A smaller change, either way, is not worth a sentence.
LEAST_FACTOR = 1.05


def reasons(
    model: ForecastModel, rows: Inputs, at: pl.Series, known: Corrected
) -> list[dict[str, list[ForecastReason]]]:
    """For each row and action, the groups of inputs that moved 1 + the forecast, most first."""
    forecast = model.forecast(rows)[..., 0]
    usual = np.stack([model.forecast(_usual(model, rows, g))[..., 0] for g in GROUPS[:-1]], -1)
    logs = np.log1p(forecast[..., None]) - np.log1p(usual)
    logs = np.dstack([logs, np.log1p(known.counts[..., 0]) - np.log1p(forecast)])
    figures = rows.table.select(list(model.setup.typical)).with_columns(
        at, *pl.DataFrame(known.so_far, ACTIONS, orient="row")
    )
    return [
        {
            action: [
                _reason(GROUPS[group], effects[group], _evidence(GROUPS[group], action, row))
                for group in np.argsort(-np.abs(effects))
                if abs(effects[group]) >= np.log(LEAST_FACTOR)
            ]
            for action, effects in zip(ACTIONS, by_action, strict=True)
            if action in model.setup.targets
        }
        for row, by_action in zip(figures.to_dicts(), logs, strict=True)
    ]


def _usual(model: ForecastModel, rows: Inputs, group: str) -> Inputs:
    """`rows` with the group's inputs at their medians for that age, and without its terms."""
    bands = model.setup.bands(rows)
    medians = (
        pl.Series(name, np.array(by_band, np.float32)[bands])
        for name, by_band in model.setup.typical.items()
        if name.startswith(group)
    )
    terms = {name: matrix * (name != group) for name, matrix in rows.terms.items()}
    return replace(rows, table=rows.table.with_columns(medians), terms=terms)


def _reason(group: str, log_factor: float, evidence: str) -> ForecastReason:
    factor = float(np.exp(log_factor))
    change = f"Raised {factor:.1f} times" if factor >= 2 else f"Raised {factor - 1:.0%}"
    change = change if factor > 1 else f"Lowered {1 - factor:.0%}"
    return {"input": group, "text": f"{change} by {evidence}", "factor": round(factor, 2)}


def _evidence(group: str, action: str, row: dict[str, Any]) -> str:
    """The group in words, with those of its figures that the model reads and knows."""
    age = row["age"] * MINUTE
    subject, figures = {
        "pace": (
            "its pace",
            {
                f"pace_{action}": f"{PLURALS[action]} after {span_words(age)}",
                "pace_last_2": f"engagements in the last {span_words(age / 2)}",
            },
        ),
        "engagers": (
            "who has engaged",
            {
                "engagers_followers_count": "followers of a typical engager",
                "engagers_usual_size": "engagements on a typical post that they engaged with",
            },
        ),
        "author": (
            "its author",
            {
                "author_followers_count": "followers",
                f"author_usual_{action}": f"{PLURALS[action]} of a typical earlier post",
                "author_posts_in_day": "posts in the 24 hours before",
            },
        ),
        "content": (
            "its wording and form",
            {
                "content_length": "characters",
                "content_hashtags": "hashtags",
                "content_links": "links",
            },
        ),
        "timing": (
            f"the time, {iso(row['at'])[11:16]} UTC",
            {"timing_posts_in_hour": "posts collected in the hour before"},
        ),
        "count": ("its latest public count", {action: PLURALS[action]}),
    }[group]
    known = [
        f"{words}: {number_words(round(row[name], 1))}"
        for name, words in figures.items()
        if not isnan(row.get(name, nan))
    ]
    return f"{subject} ({', '.join(known)})" if known else subject
