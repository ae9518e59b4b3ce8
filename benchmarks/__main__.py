"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all. Run nothing beside it."""

import sys
from importlib import import_module

NAMES = (
    *("bulk", "serving", "formats", "coordination", "summary", "export", "pages"),
    *("bluesky", "snowflake", "accuracy", "recsys", "edge_sage", "bots"),
    *("machines", "faults", "soak"),
)

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name!r}; choose from {', '.join(NAMES)}.")
    print(f"\n## {name}\n", flush=True)
    if name in ("bulk", "serving"):
        print("| Work | Peer | Peer's time | Ours | Ratio |\n|---|---|---|---|---|")
    import_module(f"benchmarks.{name}").main()
