"""Parsing speed beside twarc-csv and pandas, and memory as files grow. All files are simulated.

python -m benchmarks.formats [speed|scraper|memory]
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.harness import peer_python

PAGES = 500
RUNS = 3
SIZES = (200 * 10**6, 2000 * 10**6)
TIME = "2021-04-08T19:34:16.000Z"
WORDS = [f"word{n}" for n in range(5000)]
SCRAPED_ROWS = 1_000_000
TWINT_COLUMNS = (
    "id,conversation_id,created_at,date,time,timezone,user_id,username,name,place,tweet,language,"
    "mentions,urls,photos,replies_count,retweets_count,likes_count,hashtags,cashtags,link,retweet,"
    "quote_url,video,thumbnail,near,geo,source,user_rt_id,user_rt,retweet_id,reply_to,retweet_date,"
    "translate,trans_src,trans_dest"
)
WITH_PANDAS = r"""
import sys
import pandas as pd
posts = pd.read_csv(sys.argv[1], dtype={"id": str, "conversation_id": str, "user_id": str})
posts["created_at"] = pd.to_datetime(posts["created_at"], format="%Y-%m-%d %H:%M:%S UTC", utc=True)
patterns = (r"#(\w+)", r"https?://\S+", r"@(\w+)")
print(*(posts["tweet"].str.findall(pattern).explode().count() for pattern in patterns))
"""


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
    compare(ours, other, "twarc-csv")


def scraped_posts(count: int) -> Iterator[dict[str, Any]]:
    """Rows as twint writes them. Two in five have a hashtag, a link or a mention each, one in five
    is a reply or has an emoji, and one in ten has a line break."""
    rng = random.Random(0)
    for number in range(count):
        millis, user = 1_614_556_800_000 + 900 * number, rng.randrange(200_000)
        id = (millis - 1_288_834_974_657 << 22) + (rng.randrange(1024) << 12) + rng.randrange(4)
        at = datetime.fromtimestamp(millis // 1000, UTC).strftime("%Y-%m-%d %H:%M:%S")
        tags, others, urls = ([rng.randrange(200_000)] * (rng.random() < 0.4) for _ in range(3))
        words = [
            *(f"@user_{other}" for other in others),
            *rng.choices(WORDS, k=14),
            *["é,\n"] * (rng.random() < 0.1),
            *["🙂"] * (rng.random() < 0.2),
            *(f"#topic{tag % 5000}" for tag in tags),
            *(f"https://t.co/{url:010}" for url in urls),
        ]
        yield {
            "id": id,
            "conversation_id": id - (rng.random() < 0.2) * (rng.randrange(10**7) << 22),
            **{"created_at": f"{at} UTC", "date": at[:10], "time": at[11:], "timezone": "+0000"},
            **{"user_id": 10**8 + user, "username": f"user_{user}", "name": f"User {user}"},
            **{"tweet": " ".join(words), "language": "en", "retweet": False, "video": 0},
            **{
                name: rng.randrange(50)
                for name in ("replies_count", "retweets_count", "likes_count")
            },
            **dict.fromkeys(("photos", "cashtags", "reply_to"), "[]"),
            "mentions": [
                {"screen_name": f"user_{n}", "name": f"User {n}", "id": str(10**8 + n)}
                for n in others
            ],
            "urls": [f"https://example.org/story/{url}" for url in urls],
            "hashtags": [f"topic{tag % 5000}" for tag in tags],
            "link": f"https://twitter.com/user_{user}/status/{id}",
        }


def write_scraped(path: Path, count: int) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, TWINT_COLUMNS.split(","))
        writer.writeheader()
        writer.writerows(scraped_posts(count))


def scraper(folder: Path) -> None:
    path, python = folder / "scraped.csv", Path(sys.executable)
    write_scraped(path, SCRAPED_ROWS // 5)
    smaller = dry_run(path)
    write_scraped(path, SCRAPED_ROWS)
    runs = [(dry_run(path), run(python, "-c", WITH_PANDAS, path)) for _ in range(RUNS)]
    ours, other = (min(side, key=lambda one: one.seconds) for side in zip(*runs, strict=True))
    counts = json.loads(ours.output)["counts"]
    assert counts["tweets"] == SCRAPED_ROWS
    assert [str(counts[name]) for name in ("tags", "links", "mentions")] == other.output.split()
    print(f"{SCRAPED_ROWS:,} rows of twint, {path.stat().st_size / 10**6:.0f} MB, best of {RUNS}")
    compare(ours, other, "pandas")
    print(f"  A fifth of the rows takes {smaller.megabytes:.0f} MB")


def compare(ours: Run, other: Run, rival: str) -> None:
    for name, one in (("flockgraph load --dry-run", ours), (rival, other)):
        figures = f"{one.seconds:6.1f} s {one.cpu_seconds:6.1f} s of CPU {one.megabytes:6.0f} MB"
        print(f"  {name:26} {figures}")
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
        for part in parts or ("speed", "scraper", "memory"):
            {"speed": speed, "scraper": scraper, "memory": memory}[part](Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
