"""The time of every other command and read-only call, on a small and a large simulated graph."""

from statistics import median

from benchmarks import graphs
from benchmarks.harness import SIZES, Api, Study, study, timed

SMALL = 20_000


def main() -> None:
    columns = []
    for size in (SMALL, SIZES[0]):
        with study() as scratch:
            scratch.run("load", graphs.network(size))
            scratch.run("train", "engagement", "--model", "graph-gbt", "--set", "rounds=50")
            columns.append(measure(scratch))
    print(f"| Work | {SMALL:,} edges | {SIZES[0]:,} edges |\n|---|---|---|")
    for work in columns[0]:
        print(f"| `{work}` | {' | '.join(f'{column[work]:.3f} s' for column in columns)} |")


def measure(scratch: Study) -> dict[str, float]:
    """A quick command's time is the median of three, and a call's that of five."""
    count, out = "MATCH (u:User) RETURN count(u)", scratch.folder / "out"
    found = "MATCH (u)-[:LIKED]->(t) RETURN u.id AS user, t.id AS tweet LIMIT 1"
    user, tweet = scratch.json("query", found)[0].values()
    quick = {
        "--help": (),
        "status": (),
        "query": (count,),
        **dict.fromkeys(("models", "jobs", "token", "studies", "saved"), ()),
        "rank": (user, tweet),
        "recommend": (user,),
        "audience": (tweet,),
    }
    slow = {
        "train bots": ("--model", "graph-gbt", "--set", "rounds=50"),
        **dict.fromkeys(("score-bots", "analyze summary", "analyze anomalies"), ()),
        "analyze coordination": (),
        "export": ("--network", "retweet", "--out", out.with_suffix(".gexf")),
        "backup": (out.with_suffix(".backup"),),
    }
    times = {
        name: median(timed(scratch.run, *name.split(), *arguments) for _ in range(rounds))
        for commands, rounds in ((quick, 3), (slow, 1))
        for name, arguments in commands.items()
    }
    api = Api(scratch)
    for kind, key, parts in (
        ("users", user, ("", "/bot-score", "/recommendations")),
        ("tweets", tweet, ("", "/audience")),
    ):
        for part in parts:
            calls = (timed(api.call, "GET", f"/{kind}/{key}{part}") for _ in range(5))
            times[f"GET /{kind}/ID{part}"] = median(calls)
    calls = (timed(api.post, "/query", {"cypher": count}) for _ in range(5))
    return times | {"POST /query": median(calls)}
