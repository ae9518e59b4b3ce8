"""One split of the pairs, as the selection and the training use it."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property

import numpy as np

from graph.core.schema import UNDATED
from graph.ingest.batch import ACTIONS, filled
from graph.snapshot.files import Snapshot
from ml.core.candidate import Report
from ml.core.experiment import Experiment
from ml.core.plan import Plan
from ml.core.results import Card, Metrics
from ml.link.audience.examples import MAX_QUERIES, MIN_QUERIES, audience_examples
from ml.link.audience.ranker import AudienceRanker
from ml.link.examples import Examples, thinned
from ml.link.metrics import by_query, measurable_actions, measure
from ml.link.model import Fitting, PairModel, Tuning
from ml.link.results import RANKS_ONLY
from ml.link.splits import END, split
from ml.link.whole_lists import TEST_QUERIES, VALIDATION_QUERIES, WholeLists, figures


class PairExperiment(Experiment[PairModel]):
    def __init__(self, snapshot: Snapshot, plan: Plan, split_kind: str = "time") -> None:
        self.snapshot, self.plan, self.split = snapshot, plan, split(snapshot, plan, split_kind)
        self.setup, self.refits_before_test = self.split.setup, not self.split.test_is_fitted
        self._refitted: dict[str, PairModel] = {}
        self._rankers: dict[int, AudienceRanker | None] = {}
        # What the whole lists gave, by their kind and then by what ranked them.
        self.lists: dict[str, Metrics] = {}

    @cached_property
    def test(self) -> Examples:
        return self.split.test()

    def tuning(self, report: Report, tuned: Callable[[str], PairModel], budgeted: bool) -> Tuning:
        train, valid = self.split.train, self.split.valid
        return Tuning(self.snapshot, report, self.plan.device, train, valid, tuned, budgeted)

    def validate(self, model: PairModel) -> tuple[Metrics, np.ndarray]:
        examples, calibrated = self.split.selection, self.setup.calibrated
        scores = model.predict(self.snapshot, examples.pairs, validating=True)
        return measure(examples, scores, calibrated), by_query(examples, scores, calibrated)

    def validate_lists(self, name: str, model: PairModel) -> np.ndarray:
        """Those of recommendations, since our models all have the same audience ranker."""
        if not self._valid_lists:
            return np.empty(0)
        ranks = self._valid_lists.recommendation_ranks(model, validating=True)
        self.lists.setdefault("validation", {})[name] = figures(ranks)
        return 1 / ranks

    def refit(self, name: str, model: PairModel, report: Report) -> None:
        fitting = Fitting(self.snapshot, report, self.plan.device, refitted=self._refitted)
        model.refit(fitting, self.split.all_rows)
        self._refitted[name] = model
        if model.learns_audiences:
            model.audience = self._audience_ranker(END, report)

    def test_scores(self, model: PairModel) -> np.ndarray:
        return model.predict(self.snapshot, self.test.pairs)

    def test_further(self, name: str, model: PairModel, report: Report) -> None:
        """Whole lists. All models that learn audiences have the same ranker for them."""
        if not (self._test_lists and self.split.engagements):
            return
        ranks = self._test_lists.recommendation_ranks(model)
        self.lists.setdefault("recommendations", {})[name] = figures(ranks)
        if model.learns_audiences and "audience" not in self.lists:
            end = END if self.refits_before_test else self.split.engagements.test_start
            if ranker := self._audience_ranker(end, report):
                by_ranker = self._test_lists.audience_ranks(ranker)
                self.lists["audience"] = {key: figures(ranks) for key, ranks in by_ranker.items()}

    def measure(self, test_scores: np.ndarray) -> Metrics:
        return measure(self.test, test_scores, self.setup.calibrated)

    def challenge(
        self, model: PairModel, test_scores: np.ndarray, champion: PairModel
    ) -> tuple[str, np.ndarray, np.ndarray]:
        """On the test, if it follows `plan.until`, and on the actions that both score."""
        unseen = np.full(len(self.test), self.refits_before_test)
        examples, calibrated = self.test[unseen], self.setup.calibrated
        both = test_scores[unseen], champion.predict(self.snapshot, examples.pairs)
        unscored = 0 * (both[0] + both[1])  # NaN where either has no score.
        new, active = (by_query(examples, scores + unscored, calibrated) for scores in both)
        if not calibrated:
            return "reciprocal rank", new, active
        actions = max(len(list(measurable_actions(examples, unscored))), 1)
        return "RCE", 100 * (1 + new / actions), 100 * (1 + active / actions)

    def digest(self) -> str:
        sizes = [(len(p), int(p.pairs.at.sum())) for p in (self.split.train, self.split.valid)]
        return json.dumps([self.split.summary, sizes])

    def available_inputs(self) -> dict[str, bool]:
        nodes = self.snapshot.tables.nodes
        return {
            "text": bool(filled(nodes["Tweet"].select("text", "tokens"))),
            "profiles": len(self.snapshot.arrays.profiles.at) > 0,
            "hashtags": nodes["Hashtag"].height > 0,
            "impressions": self.setup.calibrated,
        }

    def card(self) -> Card:
        split = self.split
        parts = {"fitted": split.all_rows, "validation": split.selection, "test": self.test}
        rows = {name: len(examples) for name, examples in parts.items()}
        return {
            "calibrated": self.setup.calibrated,
            "actions": [ACTIONS[action] for action in self.setup.actions],
            "setup": asdict(self.setup),
            "data": self.split.summary | {"rows": rows},
            "notes": self.notes(),
            "lists": self.lists,
        }

    def notes(self) -> list[str]:
        """What a reader of the metrics has to know about the data."""
        setup, arrays, pairs = self.setup, self.snapshot.arrays, self.split.all_rows.pairs
        notes = [] if setup.calibrated else [RANKS_ONLY]
        if rare := [name for action, name in enumerate(ACTIONS) if action not in setup.actions]:
            notes.append(f"Too few examples, so the score is null for: {', '.join(rare)}.")

        users = np.concatenate([pairs.user, arrays.content.author[pairs.tweet]])
        profiles = arrays.profiles
        observed = profiles.start[users] < profiles.start[users + 1]
        users, times = users[observed], np.tile(pairs.at, 2)[observed]
        first_seen = profiles.at[profiles.start[users]]
        if undated := len(np.unique(users[first_seen == UNDATED])):
            notes.append(f"{undated:,} undated profiles were taken as static.")
        if late := len(np.unique(users[first_seen > times])):
            notes.append(
                f"{late:,} profiles observed only after the events were taken as static, which can "
                "flatter the metrics."
                if setup.late_profiles
                else f"{late:,} profiles observed only after the events were not used for them; "
                "--late-profiles takes them as static."
            )
        return notes

    @cached_property
    def _valid_lists(self) -> WholeLists | None:
        parts, seed = self.split.engagements, self.setup.seed
        return parts and WholeLists(self.snapshot, parts.valid, VALIDATION_QUERIES, seed)

    @cached_property
    def _test_lists(self) -> WholeLists | None:
        parts, seed = self.split.engagements, self.setup.seed
        return parts and WholeLists(self.snapshot, parts.test(), TEST_QUERIES, seed)

    @cached_property
    def _audience_examples(self) -> Examples | None:
        parts, seed = self.split.engagements, self.setup.seed
        rows = parts and thinned(parts.all_rows, MAX_QUERIES, seed)
        return None if rows is None else audience_examples(self.snapshot, rows, seed)

    def _audience_ranker(self, end: int, report: Report) -> AudienceRanker | None:
        """The ranker that is fitted on the engagements before `end`, if there are enough."""
        if end not in self._rankers and self.split.engagements:
            report("learning audiences")
            examples = self._audience_examples
            examples = examples and examples[examples.pairs.at < end]
            if examples and examples.query_count() >= MIN_QUERIES:
                self._rankers[end] = AudienceRanker.fit(self.snapshot, examples, self.setup)
        return self._rankers.get(end)
