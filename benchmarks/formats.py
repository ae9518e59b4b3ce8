"""Parsing speed beside twarc-csv, and memory as files grow. All files are simulated.

python -m benchmarks.formats [speed|memory]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness import peer_python

PAGES = 500
RUNS = 3
SIZES = (200 * 10**6, 2000 * 10**6)
TIME = "2021-04-08T19:34:16.000Z"
WORDS = [f"word{n}" for n in range(5000)]


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def run(command: Path, *arguments: str | Path) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(
        [command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        output = child.stdout.read() if child.stdout else ""
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed.")
    peak = usage.ru_maxrss / (10**6 if sys.platform == "darwin" else 10**3)
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak, output)


def dry_run(path: Path) -> Run:
    return run(Path(sys.executable).with_name("flockgraph"), "load", "--dry-run", "--json", path)


def pages() -> Iterator[dict[str, Any]]:
    """Search pages of 100 posts with twarc's fields; four in five refer to an included post.

    A page takes about 400 kB, as a real one does.
    """
    rng = random.Random(0)

    def words(count: int) -> str:
        return " ".join(rng.choices(WORDS, k=count))

    def user() -> dict[str, Any]:
        id = rng.randrange(10**9)
        counts = ("followers_count", "following_count", "tweet_count", "listed_count")
        return {
            "id": str(id),
            "username": f"user_{id}",
            "name": words(2),
            "description": words(12),
            "location": words(1),
            "url": "",
            "created_at": TIME,
            "verified": False,
            "protected": False,
            "profile_image_url": f"https://example.org/profile_images/{id}/a_normal.jpg",
            "public_metrics": {name: rng.randrange(5000) for name in counts},
        }

    def post(users: list[dict[str, Any]]) -> dict[str, Any]:
        users.append(author := user())
        id, span = str(rng.randrange(13 * 10**17, 14 * 10**17)), {"start": 0, "end": 9}
        link = {"url": "https://t.co/a", "expanded_url": f"https://example.org/{id}?utm_source=a"}
        entities = {
            "mentions": [span | {"username": rng.choice(users)["username"]}],
            "hashtags": [span | {"tag": words(1)}],
            "urls": [span | link | {"display_url": "example.org/…"}],
        }
        topic = {
            kind: {"id": id, "name": words(2), "description": words(6)}
            for kind in ("domain", "entity")
        }
        place = span | {"probability": 0.98, "type": "Place", "normalized_text": words(1)}
        entities["annotations"] = [place] * 3
        counts = ("retweet_count", "reply_count", "like_count", "quote_count")
        return {
            "id": id,
            "conversation_id": id,
            "author_id": author["id"],
            "text": words(20),
            "created_at": TIME,
            "lang": "en",
            "source": "Web App",
            "reply_settings": "everyone",
            "possibly_sensitive": False,
            "public_metrics": {name: rng.randrange(500) for name in counts},
            "entities": {kind: items for kind, items in entities.items() if rng.random() < 0.5},
            "context_annotations": [topic] * 4,
        }

    while True:
        users: list[dict[str, Any]] = []
        posts, included = [post(users) for _ in range(100)], [post(users) for _ in range(65)]
        for one in posts[:80]:
            kind = rng.choices(("retweeted", "replied_to", "quoted"), (6, 3, 1))[0]
            one["referenced_tweets"] = [{"type": kind, "id": rng.choice(included)["id"]}]
        yield {
            "data": posts,
            "includes": {"users": users, "tweets": included},
            "meta": {"result_count": 100},
            "__twarc": {"url": "https://example.org/2/tweets/search?query=a", "retrieved_at": TIME},
        }


def speed(folder: Path) -> None:
    path, converted = folder / "pages.jsonl", folder / "pages.csv"
    with path.open("w") as file:
        file.writelines(
            json.dumps(page) + "\n" for _, page in zip(range(PAGES), pages(), strict=False)
        )
    # twarc-csv fails with pandas 3, and pandas 2 has no build for Python 3.15.
    python = peer_python("twarc-csv", ["python 3.14.*"], ["twarc-csv", "pandas<3"])
    # `twarc2 csv` without twarc2 itself, which no longer starts with a current setuptools.
    command = (python, "-c", "from twarc_csv import csv; csv()")
    theirs = (*command, "--hide-progress", str(path), str(converted))
    runs = [(dry_run(path), run(*theirs)) for _ in range(RUNS)]
    ours, other = (min(side, key=lambda one: one.seconds) for side in zip(*runs, strict=True))
    assert json.loads(ours.output)["rejected"] == 0
    assert converted.read_bytes().count(b"\n") == 100 * PAGES + 1
    print(f"{PAGES} v2 pages, {path.stat().st_size / 10**6:.0f} MB, best of {RUNS}")
    for name, one in (("flockgraph load --dry-run", ours), ("twarc-csv", other)):
        print(f"  {name:26} {one.seconds:6.1f} s {one.cpu_seconds:6.1f} s of CPU")
    ratios = other.seconds / ours.seconds, other.cpu_seconds / ours.cpu_seconds
    print("  {:.1f} times as fast; {:.1f} by CPU time".format(*ratios))


def memory(folder: Path) -> None:
    page = next(pages())
    posts = ",".join(map(json.dumps, page["data"]))
    rows = "".join(f"{post['author_id']},{post['id']},like,{TIME}\n" for post in page["data"])
    # A start, a piece to repeat and an end. A dry run merges nothing, so repeats cost as much.
    shapes = {
        "v2 pages": ("", json.dumps(page) + "\n", ""),
        "one JSON array": ("[", posts + ",", posts + "]"),
        "engagements CSV": ("user_id,tweet_id,action,at\n", rows, ""),
    }
    print("Peak memory of flockgraph load --dry-run")
    for name, (start, piece, end) in shapes.items():
        for size in SIZES:
            with (folder / "large").open("w") as file:
                file.write(start)
                file.writelines(piece for _ in range(size // len(piece)))
                file.write(end)
            one = dry_run(folder / "large")
            figures = f"{one.megabytes:5.0f} MB {one.seconds:6.1f} s"
            print(f"  {name:16} {size // 10**6:5} MB file {figures}", flush=True)


def main(*parts: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part in parts or ("speed", "memory"):
            {"speed": speed, "memory": memory}[part](Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
