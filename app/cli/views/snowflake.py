from typing import Any

from app.cli.commands import prints
from app.cli.common import bars, print_table
from workers.operations.snowflake import decode_snowflake, snowflake_stats

TOP = 10


@prints(decode_snowflake)
def _decoded(parts: Any) -> None:
    parts["in_sampled_stream"] = "yes" if parts["in_sampled_stream"] else "no"
    for name, value in parts.items():
        print(f"{name.replace('_', ' '):<19}{value}")


@prints(snowflake_stats)
def _stats(statistics: Any) -> None:
    print(f"{statistics['tweets']:,} posts from {statistics['since']} to {statistics['until']}")
    _table("Datacenters", statistics["datacenters"])
    _table("Servers", statistics["servers"])
    _table("First sequences", statistics["sequences"][:TOP])
    _table(f"Best of {len(statistics['triplets']):,} triplets", statistics["triplets"][:TOP])
    nothing = {f"datacenter {row['datacenter']} %": 0.0 for row in statistics["datacenters"]}
    _table(
        "Over time",
        [
            {"start": step["start"], "tweets": step["tweets"], **nothing}
            | {
                f"datacenter {r['datacenter']} %": r["percent_of_tweets"]
                for r in step["datacenters"]
            }
            for step in statistics["over_time"]
        ],
    )
    bins = [sum(statistics["milliseconds"][at : at + 20]) for at in range(0, 1000, 20)]
    print(f"\nMilliseconds\n0 |{bars(bins)}| 999")
    if sampled := statistics["sampled_milliseconds"]:
        print(f"The ids keep to {sampled[0]}–{sampled[1]}, as those of a sampled stream do.")


def _table(title: str, rows: list[dict[str, Any]]) -> None:
    print(f"\n{title}")
    print_table(
        [name.replace("_", " ") for name in rows[0]],
        ([f"{v:.3f}" if isinstance(v, float) else v for v in row.values()] for row in rows),
    )
