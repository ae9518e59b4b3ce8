"""What `analyze network` and `export` share: the options that choose a network."""

from typing import Annotated, Any, Literal

import typer

from app.cli.common import note

Kind = Annotated[
    Literal["retweet", "reply", "mention", "follow", "coordination"] | None,
    typer.Option("--network", help="What ties one user to another; retweet by default."),
]
Hashtags = Annotated[
    list[str] | None,
    typer.Option("--hashtag", metavar="TAG", help="Only around this hashtag; repeat it for more."),
]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Only ties from then on.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only ties from before then.")]
Scope = Annotated[
    str | None, typer.Option(metavar="CYPHER", help="A query that returns the users to keep.")
]
MinWeight = Annotated[
    int | None, typer.Option(min=0, max=2**31 - 1, metavar="N", help="Leave out lighter edges.")
]
Run = Annotated[
    str | None, typer.Option(metavar="ID", help="A run of coordination; by default the latest.")
]

OPTIONS = ("network", "hashtags", "since", "until", "scope", "min_weight", "run")
_LEFT_OUT = {
    "unknown_author": "with an unknown author",
    "undated": "without a time",
    "to_self": "from a user to themselves",
}


def request_fields(context: typer.Context) -> dict[str, Any]:
    """The fields of a `NetworkRequest` that the command was given."""
    given = {name: context.params[name] for name in OPTIONS if context.params[name] is not None}
    return given | {
        "hashtags": [tag for tags in given.get("hashtags", ()) for tag in tags.split(",")]
    }


def note_left_out(facts: dict[str, Any]) -> None:
    counts = facts.get("left_out", {})
    if parts := [f"{count:,} {_LEFT_OUT[reason]}" for reason, count in counts.items() if count]:
        note(f"Ties left out: {', '.join(parts)}.")
