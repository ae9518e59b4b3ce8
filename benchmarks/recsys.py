"""The default model beside tuned plain trees, on simulated rows in the RecSys challenges' shape.

As there, nearly every reader is new and there is no text. Simulated rows say nothing of the score
on real ones; they show whether the pipeline wastes what such rows hold.
"""

from itertools import product

import lightgbm as lgb
import numpy as np
import polars as pl
from scipy.special import expit, xlogy

from benchmarks.harness import study
from graph.ingest.batch import ACTIONS

ROWS, START, WEEK = 119_000, 1_581_000_000, 7 * 86_400
CUTOFF = START + WEEK * 4 // 5
FIELDS = (
    *("tokens", "tags", "tweet_id", "media", "link", "domain", "type", "lang", "at", "author_id"),
    *("author_followers", "author_following", "verified", "author_created", "user_id"),
    *("followers", "following", "reader_verified", "created", "mutual"),
    *("reply", "retweet", "quote", "like"),
)
CATEGORIES = ("media", "domain", "type", "lang")


def main() -> None:
    print("| Seed | Default model | Its mean RCE | Its least | Plain trees | True chances |")
    print("|---" * 6 + "|")
    for seed in (1, 2, 3):
        rows, truth = simulate(seed)
        later = (rows["at"] >= CUTOFF).to_numpy()
        with study() as scratch:
            file, pairs = scratch.folder / "rows.tsv", scratch.folder / "pairs.csv"
            write(rows, file)
            rows.filter(later).select("user_id", "tweet_id", "at").write_csv(pairs)
            scratch.run("load", file)
            card = scratch.json("train", "engagement", "--until", CUTOFF)
            scores = pl.read_csv(scratch.run("predict", pairs).encode()).select(ACTIONS).to_numpy()
        labels = outcomes(rows)[later]
        ours, plain, best = (rce(labels, p) for p in (scores, plain_trees(rows), truth[later]))
        figures = " | ".join(
            f"{x:.2f}" for x in (ours.mean(), ours.min(), plain.mean(), best.mean())
        )
        print(f"| {seed} | `{card['name']}` | {figures} |", flush=True)


def simulate(seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    """A week of impressions, and the chance of each action in each."""
    random = np.random.default_rng(seed)
    at = np.sort(random.integers(START, START + WEEK, ROWS))
    famous = random.random(ROWS) < 0.35
    author = np.where(famous, random.zipf(1.12, ROWS) % 9_000, 9_000 + np.arange(ROWS))

    def of(keys: np.ndarray) -> np.ndarray:
        return random.normal(size=keys.max() + 1)[keys]

    fame, sociable, known = 0.7 * of(author) + 1.3 * famous - 0.5, of(author), of(np.arange(ROWS))
    follows = 0.74 * known + 0.67 * random.normal(size=ROWS)
    age, author_age = random.gamma(1.3, 1100, ROWS), 1700 + 900 * np.tanh(of(author))
    mutual = random.random(ROWS) < expit(-0.9 - 2.2 * fame + 0.8 * known)
    kind = random.choice(3, ROWS, p=[0.6, 0.32, 0.08])
    media = random.choice(3, ROWS, p=[0.62, 0.3, 0.08])
    lang = np.minimum(random.zipf(1.5, author.max() + 1), 50)[author]
    domain = np.where(random.random(ROWS) < 0.13, random.zipf(1.3, ROWS) % 4_000 + 1, 0)
    tag = np.where(random.random(ROWS) < 0.2, random.zipf(1.1, ROWS) % 20_000 + 1, 0)

    # Smooth effects, steps and interactions, shared between the actions or an action's own.
    inputs = [fame, sociable, known, follows, np.log1p(age) - 7, mutual, kind == 1, media > 0]
    plain = np.column_stack(inputs).astype(float)

    def bent() -> np.ndarray:
        units = plain @ random.normal(size=(len(inputs), 10)) / 2 + random.normal(size=10)
        steps = (plain[:, :5] > random.normal(size=5) / 2) * plain[:, [5, 6, 7, 5, 6]]
        total = np.tanh(units) @ random.normal(size=10) + steps @ random.normal(size=5)
        return (total - total.mean()) / total.std()

    def hidden() -> np.ndarray:
        return of(author) + of(lang) + 1.5 * ((domain > 0) * of(domain) + (tag > 0) * of(tag))

    shared = 0.4 * (known - 1.4 * follows) - 0.5 * (domain > 0) + 0.35 * bent() + 0.2 * hidden()
    spread = 0.4 * bent() + 0.2 * hidden()
    odds = {
        "like": -0.1 + shared - 1.0 * (kind == 1) + 0.5 * (media > 0) + 0.3 * mutual,
        "retweet": -2.7 + 0.6 * shared + spread + 0.4 * (kind == 1) + 0.2 * known,
        "reply": -4.3 + 0.6 * shared + 1.3 * mutual - 1.4 * (kind == 1),
        "quote": -5.2 + 0.6 * shared + 0.6 * spread - 0.5 * (kind == 1),
    }
    truth = expit(np.column_stack([odds[a] + 0.25 * bent() + 0.12 * hidden() for a in ACTIONS]))
    done = random.random(truth.shape) < truth
    # As in the challenge's rows: half within an hour, 98% within a day.
    delay = (random.weibull(0.55, ROWS) * 6_300).astype(int) + 1

    def named(prefix: str, numbers: np.ndarray) -> list[str | None]:
        return [f"{prefix}{number:031X}" if number else None for number in numbers]

    own = np.arange(1, ROWS + 1)
    columns = (
        *(None, named("A", tag), named("B", own), np.array(["", "Photo", "Video"])[media]),
        *(named("C", own * (domain > 0)), named("D", domain)),
        *(np.array(["TopLevel", "Retweet", "Quote"])[kind], named("E", lang), at),
        *(named("F", author + 1), np.exp(9.7 + 3 * fame).astype(int)),
        *(np.exp(6.3 + 1.9 * sociable).astype(int), fame > 0.7),
        *((START - author_age * 86_400).astype(int), named("0", own)),
        *(np.exp(5.2 + 1.9 * known).astype(int), np.exp(6 + 1.2 * follows).astype(int)),
        *(np.zeros(ROWS, bool), (START - age * 86_400).astype(int), mutual),
        *(np.where(done[:, ACTIONS.index(a)], at + delay, 0) for a in FIELDS[-4:]),
    )
    rows = pl.DataFrame(dict(zip(FIELDS, columns, strict=True)))
    return rows.with_columns(pl.col(ACTIONS).replace(0, None)), truth


def write(rows: pl.DataFrame, file) -> None:
    rows.write_csv(file, separator="\x01", include_header=False, quote_style="never")


def outcomes(rows: pl.DataFrame) -> np.ndarray:
    return rows.select(pl.col(ACTIONS).is_not_null()).to_numpy().astype(float)


def rce(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    def loss(chances: np.ndarray) -> np.ndarray:
        return -(xlogy(labels, chances) + xlogy(1 - labels, 1 - chances)).mean(axis=0)

    return 100 * (1 - loss(scores) / loss(labels.mean(axis=0)))


def plain_trees(rows: pl.DataFrame) -> np.ndarray:
    """LightGBM on the rows' own fields and ratios, tuned on the last day and refitted."""
    counts = ("author_followers", "author_following", "followers", "following")
    values = rows.select(
        *(pl.col(name).rank("dense").fill_null(0) for name in CATEGORIES),
        *counts,
        *("verified", "author_created", "created", "mutual"),
        *(
            ((pl.col(counts[a]) + 1) / (pl.col(counts[b]) + 1)).alias(f"ratio {a} {b}")
            for a, b in ((0, 1), (2, 3), (0, 2))
        ),
        tagged=pl.col("tags").is_not_null(),
        linked=pl.col("link").is_not_null(),
        hour=pl.col("at") % 86_400,
    ).to_numpy()
    at, found = rows["at"].to_numpy(), []
    early, known = at < CUTOFF - 86_400, at < CUTOFF
    fixed = {"objective": "binary", "learning_rate": 0.03, "feature_fraction": 0.6, "verbosity": -1}
    for labels in outcomes(rows).T:

        def data(kept: np.ndarray, labels: np.ndarray = labels) -> lgb.Dataset:
            return lgb.Dataset(values[kept], labels[kept], categorical_feature=[0, 1, 2, 3])

        tried = []
        for leaves, smoothing in product((7, 15), (10, 100)):
            shape = {"num_leaves": leaves, "min_data_in_leaf": 200, "cat_smooth": smoothing}
            shape |= fixed | {"num_threads": 1, "lambda_l2": 10}
            stop = lgb.early_stopping(30, verbose=False)
            fit = lgb.train(shape, data(early), 1500, [data(known & ~early)], callbacks=[stop])
            tried.append((fit.best_score["valid_0"]["binary_logloss"], fit.best_iteration, shape))
        _, rounds, shape = min(tried, key=lambda trial: trial[0])
        found.append(lgb.train(shape, data(known), rounds).predict(values[~known]))
    return np.column_stack(found)
