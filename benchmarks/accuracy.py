"""Every model on every ranking set, through the commands that a user would type."""

import threading
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil

from benchmarks.harness import DATA, Study, study
from ml.link.metrics import ranks
from ml.link.models import MODELS

SETS = ("url-shares-2010", "rumours-2015", "conference-2019")
RUNS = {
    "default": (),
    **{f"`{name}`": ("--model", name) for name in MODELS.names()},
    "`temporal-gnn`, no messages": ("--model", "temporal-gnn", "--set", "message_passing=false"),
}


def main() -> None:
    print("| Set | Model | MRR | Training | Worker's peak memory | Lacked |\n" + "|---" * 6 + "|")
    for folder in (DATA / name for name in SETS if (DATA / name).is_dir()):
        with study() as scratch:
            scratch.run("load", folder / "graph")
            until = (folder / "cutoff.txt").read_text().strip()
            for name, options in RUNS.items():
                card, peak = _train(scratch, "--until", until, *options)
                mrr = sampled_mrr(scratch, folder)
                label = name if options else f"{name}: `{card['name']}`"
                figures = f"{mrr:.3f} | {card['seconds']:.0f} s | {peak / 1e9:.1f} GB"
                print(
                    f"| `{folder.name}` | {label} | {figures} | {', '.join(card['lacked'])} |",
                    flush=True,
                )


def sampled_mrr(scratch: Study, folder: Path) -> float:
    """That of the active model, on the set's candidates."""
    scores = pl.read_csv(scratch.run("predict", folder / "candidates.csv.gz").encode())
    return (1 / ranks(*(scores[c].to_numpy() for c in ("query", "engaged", "retweet")))).mean()


def _train(scratch: Study, *options: str) -> tuple[dict, int]:
    """The model's card, and the most memory that the worker's processes held together."""
    worker, done, peak = (
        psutil.Process(scratch.json("status")["pids"]["worker"]),
        threading.Event(),
        0,
    )

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.2):
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in (worker, *worker.children())))

    threading.Thread(target=watch, daemon=True).start()
    card = scratch.json("train", "engagement", *options)
    done.set()
    return card, peak
