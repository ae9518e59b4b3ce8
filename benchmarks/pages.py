"""Every page of the workbench in Chromium, on 5 million edges with a million-follower account.

A visit lasts from the request until the page and all its panels are filled in. The first is the
first that the web processes have seen, and the later ones are reported by their median.
`python -m benchmarks.pages [EDGES]` times only the Overview's changes of slice.
"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from statistics import median

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import Study, study
from graph.ingest.simulate import START, simulate, write_tables

REPEATS = 3
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LABELS = 2000
HUB, VIRAL = "1", "viral"
# Polled on each frame. A chart counts once it is in view.
FILLED = """() => !document.querySelector('[aria-busy=true], [data-again]:not([data-again=""])')
    && performance.now()"""
DRAWN = """() => [...document.querySelectorAll('.chart')].every(
    (box) => box.getBoundingClientRect().top > innerHeight || box.querySelector('.main-svg')
) && performance.now()"""
APPLY = "() => (document.querySelector('[data-slice] form').requestSubmit(), performance.now())"


def main(edges: int = 5_000_000) -> None:
    with study() as scratch:
        paths = _prepare(scratch, _load(scratch, edges), edges)
        with _browser(scratch) as page:
            print("| Page | First visit | Later visits | With charts drawn |\n|---|---|---|---|")
            first = {name: _visit(page, path)[0] for name, path in paths.items()}
            for name, path in paths.items():
                later = zip(*(_visit(page, path) for _ in range(REPEATS)), strict=True)
                times = " | ".join(f"{s:.2f} s" for s in (first[name], *map(median, later)))
                print(f"| {name} | {times} |", flush=True)
            _change_slices(page)


def slices(edges: int = 5_000_000) -> None:
    """Only the Overview's changes of slice, without any training, and so without bot scores."""
    with study() as scratch:
        _load(scratch, edges)
        scratch.run("analyze", "summary")
        with _browser(scratch) as page:
            _change_slices(page)


@contextmanager
def _browser(scratch: Study) -> Iterator[Page]:
    up = scratch.json("up")
    with sync_playwright() as playwright:
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        page = browser.new_page(base_url=up["api_url"], viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        page.goto(f"{up['login_url']}&next=/healthz")
        yield page


def _change_slices(page: Page) -> None:
    """Time the Overview from Apply in the slice bar. Each slice is new, so none is remembered."""
    day = [(START + timedelta(days=days)).date().isoformat() for days in range(14)]
    slices = {
        "one day": [{"since": day[n], "until": day[n + 1]} for n in (7, 8, 9)],
        "one week": [{"since": day[n], "until": day[n + 7]} for n in (4, 5, 6)],
        "all but the last days": [{"until": day[n]} for n in (11, 12, 13)],
        "a hashtag": [{"hashtags": tag} for tag in ("astronomy", "inflation", "astronomy, x")],
        "a word": [{"words": word} for word in ("today", "week", "big")],
    }
    print("\n| The Overview's new slice | Filled in | With charts drawn |\n|---|---|---|")
    _visit(page, "/")
    for name, changes in slices.items():
        seconds = []
        for filters in changes:
            page.get_by_role("button", name="Narrow").click()
            for field in ("since", "until", "hashtags", "words"):
                page.locator(f"[data-slice] [name={field}]").fill(filters.get(field, ""))
            start = page.evaluate(APPLY)
            ends = (page.wait_for_function(test).json_value() for test in (FILLED, DRAWN))
            seconds.append([(end - start) / 1000 for end in ends])
            assert page.locator(".stats").count(), filters
        times = " | ".join(f"{median(column):.2f} s" for column in zip(*seconds, strict=True))
        print(f"| {name} | {times} |", flush=True)


def _visit(page: Page, path: str) -> tuple[float, float]:
    """The seconds until the page is filled in, and until its charts are drawn too."""
    assert page.goto(path, wait_until="domcontentloaded").status == 200, path
    filled, drawn = (page.wait_for_function(test).json_value() / 1000 for test in (FILLED, DRAWN))
    assert page.locator("p.error").all_inner_texts() == [], path
    return filled, drawn


def _load(scratch: Study, edges: int) -> dict[str, pl.DataFrame]:
    tables = _network(edges)
    write_tables(tables, scratch.folder / "tables")
    scratch.run("load", scratch.folder / "tables")
    counts = scratch.json("status")["counts"]
    total = sum(count for name, count in counts.items() if name.isupper())
    print(f"{total:,} edges and {counts['User']:,} users, simulated.\n", flush=True)
    return tables


def _prepare(scratch: Study, tables: dict[str, pl.DataFrame], edges: int) -> dict[str, str]:
    """Train and analyse, so that no page is empty. Returns the pages by name."""
    # The pages show the same however little these have read.
    lately = ("--since", (START + timedelta(days=13, hours=12)).isoformat())
    scratch.run("train", "engagement", "--model", "graph-gbt", *lately)
    scratch.run("train", "bots", "--model", "graph-gbt")
    scratch.run("analyze", "coordination", "--kind", "retweet")
    scratch.run("analyze", "anomalies")
    scratch.run("analyze", "network")
    scratch.run("analyze", "summary")
    return {
        "overview": "/",
        "search for a handle": "/search?q=@user_7",
        "search for common words": "/search?q=new+today",
        "an ordinary account": "/users/7",
        f"an account with {edges // 5:,} followers": f"/users/{HUB}",
        "an ordinary tweet": f"/tweets/{tables['tweets']['id'][100]}",
        f"its tweet with {edges // 50:,} retweets": f"/tweets/{VIRAL}",
        "query": "/query?saved=account-network",
        "its schema tab": "/parts/schema",
        "coordination": "/coordination",
        "a group, with evidence": "/coordination/latest/1",
        "anomalies": "/anomalies",
        "communities": "/communities",
        "review": "/review",
        "models": "/models",
        "a model": "/models/graph-gbt",
        "jobs": "/jobs",
        "a job": f"/jobs/{scratch.json('jobs')[0]['id']}",
        "upload": "/upload",
        "API": "/docs",
    }


def _network(edges: int) -> dict[str, pl.DataFrame]:
    """Simulated tables in which a fifth of the edges follow HUB, who wrote VIRAL."""
    tables = simulate(users=edges // 125, engagements=edges // 2, follows=edges // 5)
    fans = pl.select(id=pl.format("fan{}", pl.int_range(edges // 5)))
    posted = START + timedelta(days=5)
    seconds = np.random.default_rng(0).exponential(6 * 3600, edges // 50)
    more = {
        "users": fans.with_columns(screen_name="id", name=pl.format("The {}", "id")),
        "follows": fans.select(follower_id="id", followed_id=pl.lit(HUB)),
        "tweets": pl.DataFrame(
            {"id": [VIRAL], "author_id": HUB, "created_at": posted, "text": "big news today"}
        ),
        "engagements": fans.head(len(seconds)).select(
            user_id="id",
            tweet_id=pl.lit(VIRAL),
            action=pl.lit("retweet"),
            at=posted + pl.duration(seconds=pl.Series(seconds.astype(np.int64))),
        ),
    }
    for name, rows in more.items():
        tables[name] = pl.concat([tables[name], rows], how="diagonal_relaxed")
    return tables | {"labels": tables["labels"].head(LABELS)}


if __name__ == "__main__":
    slices(*map(int, sys.argv[1:]))
