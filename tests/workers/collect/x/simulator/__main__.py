import contextlib
import time

from tests.workers.collect.x.simulator import Simulator

with Simulator() as x, contextlib.suppress(KeyboardInterrupt):
    start = int(time.time() - 3600) * 1000
    print(f"export FLOCKGRAPH_X_API_URL={x.url}")
    print(f"echo {x.accounts.app_token()} | flockgraph collect tokens add")
    print(
        "flockgraph collect hydrate --max-spend 1", *x.world.between(start, start + 3), flush=True
    )
    time.sleep(86_400)
