"""The default model of the user's own labels, from `train TASK` and `classify TASK`.

The test labels are never loaded.
"""

import time

import polars as pl

from benchmarks.harness import DATA, Study, study

SETS = {"party-2019": ("party", "state"), "rumours-2015": ("veracity",)}


def measure(scratch: Study, task: str, labels: pl.DataFrame) -> str:
    """The cells of one row of the table."""
    known, out = scratch.folder / f"{task}.csv", scratch.folder / "classes.csv"
    labels.remove(split="test").write_csv(known)
    scratch.run("load", known)
    started = time.monotonic()
    card = scratch.json("train", task)
    seconds = time.monotonic() - started
    scratch.run("classify", task, "--out", out)
    key, test = labels.columns[0], labels.filter(split="test")
    rows = test.join(pl.read_csv(out, infer_schema=False), on=key, how="left")
    accuracy = rows["label"].eq_missing(rows["label_right"]).mean()
    fitted = card["data"]["rows"]["fitted"]
    return f"{fitted:,} | `{card['name']}` | {accuracy:.3f} | {seconds:.0f} s"


def main() -> None:
    print("| Task | Labels | Model | Accuracy | Training |")
    print("|---" * 5 + "|")
    for name, tasks in SETS.items():
        if (DATA / name).is_dir():
            with study() as scratch:
                scratch.run("load", DATA / name / "graph")
                for task in tasks:
                    labels = pl.read_csv(DATA / name / f"{task}.csv", infer_schema=False)
                    print(f"| `{name}`, {task} | {measure(scratch, task, labels)} |", flush=True)
