"""Every bot model on both labelled sets, through `evaluate bots`."""

from benchmarks.harness import DATA, study

SETS = ("cresci-2015", "tolokers")
THESIS = "sage,mlp,belief-propagation"


def main() -> None:
    for folder in (DATA / name for name in SETS if (DATA / name).is_dir()):
        with study() as scratch:
            scratch.run("load", folder / "graph")
            for options in (("--budget", "2h"), ("--split", "folds", "--model", THESIS)):
                print(
                    f"### {folder.name}\n\n{scratch.run('evaluate', 'bots', *options)}", flush=True
                )
