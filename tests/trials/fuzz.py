"""Let Schemathesis look for a 500 in a scratch study, from the study's own OpenAPI document.

`python -m tests.trials.fuzz [EXAMPLES [SEED]]`, with that many examples for each call.
"""

import sys

from tests.app.faults.client import Client
from tests.app.faults.fuzzing import fuzz
from tests.trials import scratch_study


def main(examples: int = 200, seed: int = 0) -> None:
    with scratch_study() as cli:
        api = Client(cli)
        api.train_both()
        done = fuzz(api, "--max-examples", examples, "--seed", seed, "--continue-on-failure")
    print(done.stdout, done.stderr)
    sys.exit(done.returncode)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
