"""`edge-sage` with the thesis's loss at its four embedding sizes, on its split and by time."""

from itertools import product

from benchmarks.harness import DATA, study

SIZES = (25, 50)


def main() -> None:
    if not (rows := DATA / "recsys-2021-rows").is_dir():
        return
    print("| Split | User, tweet size | MSE | Precision | Recall | F1 |\n" + "|---" * 6 + "|")
    with study() as scratch:
        scratch.run("load", rows)
        for split, user, tweet in product(("random-edge", "time"), SIZES, SIZES):
            settings = ("loss=squared-error", f"user_size={user}", f"tweet_size={tweet}")
            options = [word for setting in settings for word in ("--set", setting)]
            found = scratch.json("evaluate", "--model", "edge-sage", "--split", split, *options)
            figures = found["models"]["edge-sage"]["paper_metrics"].values()
            print(
                f"| {split} | {user}, {tweet} | {' | '.join(f'{x:.3f}' for x in figures)} |",
                flush=True,
            )
