"""Kill a scratch study's processes while it loads, trains and writes back, and check what is left.

`python -m tests.trials.faults [KILLS [SEED]]`. The data is simulated. The seed fixes whom each
round kills and after how long; how far the work has come by then is up to the machine.
"""

import random
import sys
import time
from collections.abc import Iterator

from tests.app.faults.client import Client
from tests.app.faults.kills import PHASES, VICTIMS, Trial
from tests.trials import scratch_study


def rounds(seed: int) -> Iterator[tuple[str, list[str]]]:
    """Every victim in every phase, over and over. No job loses two workers, which would fail it."""
    chance = random.Random(seed)
    while True:
        for phase in chance.sample(PHASES, 3):
            one, other = chance.sample(VICTIMS[3:], 2)
            for victims in (["neo4j", "redis", "web", one], ["redis", "web", other]):
                yield phase, chance.sample(victims, len(victims))


def main(kills: int = 63, seed: int = 0) -> None:
    with scratch_study() as cli:
        trial = Trial(Client(cli), seed)
        for phase, victims in rounds(seed):
            if trial.kills.total() >= kills:
                break
            started = time.monotonic()
            trial.round(phase, victims)
            seconds = time.monotonic() - started
            print(f"{phase}: {', '.join(victims)} ({seconds:.0f} s)", file=sys.stderr, flush=True)
        trial.check_end()
    print(f"| Killed during | {' | '.join(VICTIMS)} |\n|---{'|---' * len(VICTIMS)}|")
    for phase in PHASES:
        print(f"| {phase} | {' | '.join(str(trial.kills[phase, v]) for v in VICTIMS)} |")
    counts = ", ".join(f"{number:,} {what}" for what, number in sorted(trial.counts.items()))
    print(f"\n{trial.kills.total()} kills, {len(trial.faults)} faults; {counts}.")
    if trial.faults:
        sys.exit("\n".join(trial.faults))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
