from typing import Annotated

import typer

from app.cli import x_jobs
from app.cli.common import AsJson, Study, print_json
lazy from app.stack import servers
lazy from workers.collect.x.endpoints import worst_cost
lazy from workers.collect.x.samples import Samples
lazy from workers.collect.x.settings import XSettings
lazy from workers.collect.x.shares import plan, read_shares


def command(
    coverage: Annotated[float, typer.Option(metavar="PERCENT", help="The share of all posts.")],
    shares: x_jobs.SharesFile = None,
    requests_per_window: Annotated[
        int, typer.Option(min=1, max=10**7, help="Each token's calls in 15 minutes.")
    ] = 5000,
    tweets_per_second: Annotated[
        int, typer.Option(min=1, max=10**7, help="All posts on X; it had about 6,000 in 2022.")
    ] = 6000,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Work out the tokens and the money that a live share of X takes. Calls nothing."""
    x_jobs.percent(coverage)
    table = read_shares(shares) if shares else Samples.of(servers.connect()).shares()
    settings, tweets = XSettings(), round(coverage / 100 * tweets_per_second * 86_400)
    found = plan(table, coverage, requests_per_window) | {
        "tweets_per_day": tweets,
        "cost_per_day": round(tweets * settings.post_price, 2),
        "most_cost_per_day": round(tweets * worst_cost("tweets", settings, True) / 1e6, 2),
    }
    if as_json:
        return print_json(found)
    print(
        f"{coverage:g}% of all posts takes {found['tokens']:,} tokens: {found['triplets']:g} "
        f"triplets, at {found['requests_per_second']:,g} calls a second.\n"
        f"That is about {tweets:,} posts and {x_jobs.dollars(found['cost_per_day'])} a day, or up "
        f"to {x_jobs.dollars(found['most_cost_per_day'])} with their authors' profiles."
    )
