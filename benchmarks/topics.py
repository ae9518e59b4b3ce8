"""`analyze topics` against scikit-learn's tf-idf and NMF: time, and coherence on real texts.

BENCH_POSTS sets the number of simulated posts. BENCH_ENCODER may name a sentence encoder, whose
topics are then scored too.
"""

import os
import time
from collections.abc import Callable

import numpy as np
import polars as pl
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import DATA, HEADER, report
from graph.ingest.batch import Batch
from graph.ingest.formats import inputs
from graph.ingest.formats.parse import parts
from graph.ingest.formats.reading import Options, Reading
from graph.text.terms import PostTerms, sample
from graph.text.words import words
from ml.analyses.coordination.texts import without_copies
from ml.analyses.topics.description import SAMPLE
from ml.analyses.topics.model import find_topics

POSTS = int(os.environ.get("BENCH_POSTS", 1_000_000))
ENCODER = os.environ.get("BENCH_ENCODER")
TOPICS, TOP_WORDS, VOCABULARY, LENGTH = 20, 10, 100_000, 18

# Each post's topic, and each topic's terms.
type Found = tuple[np.ndarray, list[list[str]]]


def ours(posts: pl.DataFrame, count: int, encoder: str | None = None) -> Found:
    """Find the topics, and describe them as `ml.analyses.topics.description` does."""
    topics = find_topics(posts["text"], posts["lang"], count, encoder=encoder)
    members = (np.flatnonzero(topics == number) for number in np.unique(topics))
    rows = without_copies(posts["text"], np.concatenate([sample(m, SAMPLE) for m in members]))
    terms = PostTerms.of_texts(posts["text"][rows], posts["lang"][rows])
    return topics, [terms.distinctive(topics[rows] == n) for n in range(topics.max() + 1)]


def peer(posts: pl.DataFrame, count: int) -> Found:
    """scikit-learn's own example of topic extraction, on texts without links and mentions."""
    vectorizer = TfidfVectorizer(max_df=0.95, min_df=2, stop_words="english", dtype=np.float32)
    matrix = vectorizer.fit_transform(posts["text"].str.replace_all(r"https?://\S+|@\w+|&\w+;", ""))
    model, names = NMF(count, random_state=0), vectorizer.get_feature_names_out()
    topics = model.fit_transform(matrix).argmax(axis=1)
    return topics, [list(names[np.argsort(-row)[:TOP_WORDS]]) for row in model.components_]


def coherence(posts: pl.DataFrame, topics: list[list[str]]) -> float:
    """The mean NPMI in the posts of each topic's first ten words; -1 for two that never meet."""
    vectorizer = CountVectorizer(analyzer=list, binary=True)
    matrix = vectorizer.fit_transform(words(posts["text"]).to_list()).tocsc()
    known, means = vectorizer.vocabulary_, []
    for terms in topics:
        listed = [word for word in dict.fromkeys(" ".join(terms).split()) if word in known]
        columns = matrix[:, [known[word] for word in listed[:TOP_WORDS]]]
        together = (columns.T @ columns).toarray() / posts.height
        first, second = np.triu_indices(len(together), 1)
        joint, alone = together[first, second], together.diagonal()
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(joint / alone[first] / alone[second]) / -np.log(joint)
        means.append(np.where(joint > 0, npmi, -1).mean() if len(joint) else -1)
    return float(np.mean(means))


def simulated(size: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Posts and their topics. A third of the words are the topic's; all follow Zipf's law."""
    rng = np.random.default_rng(0)
    letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (VOCABULARY, 7))
    common = ["the", "a", "to", "of", "and", "in", "is", "for", "it", "on"]
    vocabulary = pl.Series(common + ["".join(word) for word in letters[len(common) :]])
    topics = rng.choice(TOPICS, size, p=(shares := np.arange(1, TOPICS + 1) ** -0.5) / shares.sum())
    ranks = (VOCABULARY ** rng.random((size, LENGTH))).astype(int) - 1
    own = rng.integers(len(common), VOCABULARY, (TOPICS, 2000))[topics[:, None], ranks % 2000]
    chosen = np.where(rng.random((size, LENGTH)) < 1 / 3, own, ranks)
    lists = vocabulary[chosen.ravel()].reshape((size, LENGTH))
    texts = "@someone " + lists.arr.join(" ") + ". https://example.org/a"
    return pl.DataFrame({"text": texts, "lang": "en"}), topics


def format_samples() -> pl.DataFrame:
    """The real posts, in many languages, among the samples of X's formats."""
    folders = (DATA.parent / "formats" / name for name in ("api-v1", "api-v2", "twarc-csv"))
    files = (file for folder in folders for file in inputs.find(folder))
    batch = Batch.concat(part.batch for file in files for part in parts(Reading(file, Options())))
    posts = batch.table("tweets").drop_nulls("text").unique("id", keep="first", maintain_order=True)
    return posts.select("text", "lang")


def _timed(method: Callable[..., Found], posts: pl.DataFrame) -> tuple[float, float, np.ndarray]:
    wall, cpu = time.perf_counter(), time.process_time()
    topics, _ = method(posts, TOPICS)
    return time.perf_counter() - wall, time.process_time() - cpu, topics


def main() -> None:
    if (file := DATA / "conference-2019-texts" / "graph" / "tweets.csv.gz").exists():
        real = pl.read_csv(file)
        print("| NPMI on | Topics | tf-idf and NMF | Ours |\n|---|---|---|---|")
        # The method was chosen on the even rows.
        corpora = {"the conference": real, "its odd rows": real.gather_every(2, 1)}
        for name, posts in (corpora | {"the format samples": format_samples()}).items():
            for count in (10, 20):
                scores = [coherence(posts, method(posts, count)[1]) for method in (peer, ours)]
                cells = " | ".join(f"{score:.3f}" for score in scores)
                print(f"| {name}, {posts.height:,} posts | {count} | {cells} |", flush=True)
        if ENCODER:
            score = coherence(real, ours(real, TOPICS, ENCODER)[1])
            print(f"| the conference, by {ENCODER} | {TOPICS} | | {score:.3f} |")

    ours(simulated(2000)[0], TOPICS)  # Compiles what numba has not cached.
    posts, truth = simulated(POSTS)
    our_wall, our_cpu, our_topics = _timed(ours, posts)
    peer_wall, peer_cpu, peer_topics = _timed(peer, posts)
    print(f"\n{HEADER}")
    work = f"{TOPICS} topics of {POSTS:,} simulated posts"
    report(work, "tf-idf and NMF", peer_wall, our_wall)
    report(f"{work}, CPU time", "tf-idf and NMF", peer_cpu, our_cpu)
    agreement = [adjusted_rand_score(truth, topics) for topics in (peer_topics, our_topics)]
    print(
        "\nAdjusted Rand index with the simulated topics: {:.3f}, and ours {:.3f}".format(
            *agreement
        )
    )
