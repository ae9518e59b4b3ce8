from typing import Any

from app.cli.calls import Call
from app.cli.commands import prints, view
from app.cli.common import bars, note, one_line, print_json, print_records, to_the_second
from graph.snapshot.slice import described
from workers.operations.analyze import topics

# The most blocks of a timeline in a table.
BLOCKS = 24


@view(topics.start_topics)
def _start(call: Call) -> None:
    shown = call.also(topics.get_topics, id=call.run()["id"])
    (print_json if call.as_json else print_topics)(shown)


def print_topics(shown: Any) -> None:
    run = shown["run"]
    print(
        f"Run {run['id']} found {run['topic_count']} topics in {run['posts']:,} posts of "
        f"{described(run['parameters'])}; {shown['unassigned']:,} posts fit none.\n"
    )
    print_records(
        ("topic", "posts", "accounts", "over time", "terms and a typical post"),
        shown["topics"],
        topic=lambda topic: topic["number"],
        over_time=lambda topic: _course(shown["timeline"], str(topic["number"])),
        terms_and_a_typical_post=lambda topic: "\n".join(
            [", ".join(topic["terms"][:7])]
            + [f"  {one_line(post['text'])}" for post in topic["typical"][:1]]
        ),
    )
    note(f"`--topic {run['id']}:0` narrows any analysis or export to the largest topic.")


prints(topics.get_topics)(print_topics)


@prints(topics.list_terms)
def _terms(trends: Any) -> None:
    print_records(
        ("term", "posts", "accounts", "over time"),
        trends["terms"],
        over_time=lambda row: _course(trends["timeline"], row["term"]),
    )
    if trends["counted"] < trends["posts"]:
        note(f"Counted in {trends['counted']:,} of {trends['posts']:,} posts; see --max-posts.")


@prints(topics.list_topic_runs)
def _runs(listed: topics.TopicRuns) -> None:
    print_records(
        ("id", "made", "posts", "topics", "method", "slice"),
        listed["runs"],
        made=lambda run: to_the_second(run["created_at"]),
        topics=lambda run: run["topic_count"],
        method=lambda run: run["parameters"]["method"],
        slice=lambda run: described(run["parameters"]),
    )


def _course(timeline: Any, name: str) -> str:
    if not (counts := timeline["counts"].get(name)):
        return ""
    width = -(-len(counts) // BLOCKS)
    return bars([sum(counts[start : start + width]) for start in range(0, len(counts), width)])
