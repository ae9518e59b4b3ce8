from typing import Any

from app.cli.commands import prints
from app.cli.common import leading_reasons, note, print_table
from ml.core.wording import PLURALS
from workers.operations.rising import rising


@prints(rising)
def _print(reply: Any) -> None:
    if not (posts := reply["forecasts"]):
        return note(f"No post is younger than {reply['horizon']} at that time; try another --at.")
    actions = [action for action in PLURALS if posts[0][action] is not None]
    rows = (
        [post["tweet_id"], *(_change(post, a) for a in actions), "".join(leading_reasons(post)[:1])]
        for post in posts
    )
    print_table(["tweet", *map(PLURALS.__getitem__, actions), "why"], rows)
    note(f"Counts at {posts[0]['at']} → at the age of {reply['horizon']}, with 80% intervals.")


def _change(post: Any, action: str) -> str:
    forecast, low, high = (f"{post[action + end]:,.0f}" for end in ("", "_low", "_high"))
    return f"{post['so_far'][action]:,} → {forecast} ({low}–{high})"
