"""Posts split by time into those to learn from and a test, as training and evaluation use them."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from graph.core.clock import iso
from graph.core.errors import NotReady
from graph.core.schema import UNDATED
from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.core.candidate import Report
from ml.core.experiment import Experiment
from ml.core.plan import Plan
from ml.core.results import Card, Metrics
from ml.core.wording import span_words
from ml.forecast.cascades import profiles
from ml.forecast.counts import engagements
from ml.forecast.examples import Examples, Question, examples, posts_from
from ml.forecast.labels import MIN_POSTS, Outcomes
from ml.forecast.metrics import measure, skill_by_post
from ml.forecast.model import ForecastModel, Setup, Tuning

TEST_SHARE = 0.15


class ForecastExperiment(Experiment[ForecastModel]):
    """With `plan.until` the test follows it. Otherwise it is the newest posts."""

    def __init__(self, snapshot: Snapshot, plan: Plan, horizon: int) -> None:
        self.snapshot, self.plan = snapshot, plan
        self.outcomes = self._outcomes(plan.since, plan.until, horizon)
        question = _question(self.outcomes, plan)
        self.fitted = self.train = examples(snapshot, self.outcomes, question, plan.seed)
        if plan.until is None:
            self.train, self.test = _split(self.fitted, horizon)
        else:
            later = self._outcomes(plan.until, None, horizon)
            self.test = examples(snapshot, later, question, plan.seed)
        newest, typical = int(self.fitted.created[-1]), _typical(self.train, question)
        self.setup = Setup(**vars(question), typical=typical, newest=newest, seed=plan.seed)

    def tuning(
        self, report: Report, tuned: Callable[[str], ForecastModel], budgeted: bool
    ) -> Tuning:
        self._tuning = Tuning(self.train, self.plan.device, report, tuned)
        return self._tuning

    def validate(self, model: ForecastModel) -> tuple[Metrics, np.ndarray]:
        forecasts = model.held_out(self.train)
        return measure(self.train, forecasts), skill_by_post(self.train, forecasts)

    def refit(self, name: str, model: ForecastModel, report: Report) -> None:
        if len(self.train) < len(self.fitted):
            tuning = replace(self._tuning, examples=self.fitted, report=report)
            for part in (*map(tuning.tuned, model.members), model):
                part.tune(tuning)

    def test_scores(self, model: ForecastModel) -> np.ndarray:
        return model.forecast(self.test.inputs)

    def measure(self, test_scores: np.ndarray) -> Metrics:
        return measure(self.test, test_scores)

    def challenge(
        self, model: ForecastModel, test_scores: np.ndarray, champion: ForecastModel
    ) -> tuple[str, np.ndarray, np.ndarray]:
        """On the test's posts that are newer than the champion's, and the actions of both."""
        is_new = self.test.created > champion.setup.newest
        new = self.test.where(is_new)
        both = test_scores[is_new], champion.forecast(new.inputs)
        unscored = 0 * (both[0] + both[1])  # NaN where either has no forecast.
        return (
            "skill",
            skill_by_post(new, both[0] + unscored),
            skill_by_post(new, both[1] + unscored),
        )

    def digest(self) -> str:
        return hashlib.sha256(self.train.at.tobytes() + self.train.labels.tobytes()).hexdigest()

    def available_inputs(self) -> dict[str, bool]:
        return {"dated engagements": self.setup.has_cascades}

    def card(self) -> Card:
        parts = {"fitted": self.fitted, "validation": self.train, "test": self.test}
        return {
            "actions": list(self.setup.targets),
            "setup": {"seed": self.plan.seed},
            "data": {
                "horizon": span_words(self.setup.horizon),
                "since": iso(int(self.fitted.created[0])),
                "until": iso(self.plan.until or self.setup.newest + 1),
                "test_from": iso(int(self.test.created[0])) if len(self.test) else None,
                "labels": {
                    action: "public counts" if target.from_counts else "dated engagements"
                    for action, target in self.setup.targets.items()
                },
                "rows": {name: rows.post_count for name, rows in parts.items()},
            },
            "notes": self._notes(),
        }

    def _outcomes(self, since: int | None, until: int | None, horizon: int) -> Outcomes:
        tweets = posts_from(self.snapshot, since, until)
        tweets = tweets[self.plan.has_tweets(tweets, self.snapshot.arrays.content.author)]
        return Outcomes(self.snapshot, tweets, horizon, until)

    def _notes(self) -> list[str]:
        """What a reader of the forecasts has to know about the data."""
        targets, counts = self.setup.targets, self.outcomes.counts
        counted = [action for action, target in targets.items() if target.from_counts]
        labelled = dict(zip(ACTIONS, self.fitted.labelled_posts, strict=True))
        tested = dict(zip(ACTIONS, self.test.labelled_posts, strict=True))
        subjects = {
            "Learned from dated engagements, and so only as far as the collection catches them": [
                action for action in targets if action not in counted
            ],
            "Learned from public counts": counted,
            "Counts without a time were taken as those at the horizon": [
                a for a in counted if counts.filter(action=a, counted_at=UNDATED).height
            ],
            "Most posts were counted too young; if the rest are the popular ones, expect less": [
                a for a in counted if counts.filter(action=a)["place"].n_unique() > 2 * labelled[a]
            ],
            f"Fewer than {MIN_POSTS} posts are known to have any, so there is no forecast for": [
                action for action in ACTIONS if action not in targets
            ],
            "No post of the test has a count from the horizon's age, so it has no figures for": [
                action for action in targets if len(self.test) and not tested[action]
            ],
        }
        notes = [f"{text}: {', '.join(actions)}." for text, actions in subjects.items() if actions]
        arrays = self.snapshot.arrays
        authors = arrays.content.author[self.fitted.tweet]
        has_followers = ~np.isnan(profiles(arrays, authors, self.fitted.at, late=True)[:, 0])
        is_unseen = self.fitted.inputs.table["author_followers_count"].is_nan().to_numpy()
        if (has_followers & is_unseen).mean() > 0.5:
            notes.append(
                "Most authors' profiles were seen only after they posted, and were not used; "
                "--late-profiles takes them as static."
            )
        return notes


def _question(outcomes: Outcomes, plan: Plan) -> Question:
    if not (targets := outcomes.targets()):
        raise NotReady(
            f"Fewer than {MIN_POSTS} posts are known to have likes, retweets, replies or quotes "
            f"by the age of {span_words(outcomes.horizon)}"
            f"{', from what was seen before --until' if plan.until else ''}; load posts with their "
            "times and with public counts or dated engagements, or choose another --horizon."
        )
    arrays, closes = outcomes.arrays, np.minimum(outcomes.created + outcomes.horizon, outcomes.end)
    engaged = engagements(arrays, outcomes.tweets, closes).any(axis=1)
    return Question(outcomes.horizon, targets, bool(engaged.sum() >= MIN_POSTS), plan.late_profiles)


def _split(rows: Examples, horizon: int) -> tuple[Examples, Examples]:
    """The older posts and the newest. If the older cannot teach every action, there is no test."""
    start = np.quantile(rows.created, 1 - TEST_SHARE)
    # Older horizons should close before the test begins, but not at the cost of most posts.
    train = rows.where(rows.created < min(start, max(start - horizon, np.median(rows.created))))
    if (train.labelled_posts[rows.labelled_posts > 0] < MIN_POSTS).any():
        return rows, rows.where(np.zeros(len(rows), bool))
    return train, rows.where(rows.created >= start)


def _typical(rows: Examples, question: Question) -> dict[str, list[float]]:
    """`Setup.typical`. The age always stays, so that a model has at least one input."""
    table = rows.inputs.table.fill_nan(None)
    varying = [c for c in table if c.name == "age" or c.drop_nulls().n_unique() > 1]
    medians = (
        pl.DataFrame(varying).group_by(pl.Series("band", question.bands(rows.inputs))).median()
    )
    return medians.sort("band").drop("band").fill_null(np.nan).to_dict(as_series=False)
