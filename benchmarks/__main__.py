"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all. Run nothing beside it."""

import sys
from importlib import import_module

from benchmarks.harness import HEADER

RATIOS = ("bulk", "restoring", "counters", "sampling", "serving")
NAMES = (
    *("scale", *RATIOS, "one_event", "contention", "sharing", "commands"),
    *("formats", "sources", "coordination", "topics", "summary", "export", "pages"),
    *("bluesky", "accuracy", "whole_lists", "recsys", "edge_sage", "bots", "bot_choice"),
    *("labels", "similar", "forecasts", "machines"),
)

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name!r}; choose from {', '.join(NAMES)}.")
    print(f"\n## {name}\n", flush=True)
    if name in RATIOS:
        print(HEADER)
    import_module(f"benchmarks.{name}").main()
