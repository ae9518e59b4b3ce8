"""Work out the tokens and the money that a live share of X takes."""

from pydantic import Field

from workers.operations.collect._x import Percent
from workers.operations.core import Context, Request, Role, operation
lazy from workers.collect.x.endpoints import worst_cost
lazy from workers.collect.x.samples import Samples
lazy from workers.collect.x.settings import XSettings
lazy from workers.collect.x.shares import Budget, Shares, plan


class Coverage(Request):
    coverage: Percent = Field(description="The percent of all posts.", examples=[1])
    requests_per_window: int = Field(
        5000, ge=1, le=10**7, description="Each token's calls in 15 minutes."
    )
    tweets_per_second: int = Field(
        6000, ge=1, le=10**7, description="All posts on X; it had about 6,000 in 2022."
    )


@operation("GET /collect/plan", Role.reader)
def collect_plan(context: Context, request: Coverage, *, shares: Shares | None = None) -> Budget:
    """Work out the tokens and the money that a live share of X takes. Calls nothing."""
    shares = shares or Samples.of(context.db).shares()
    settings = XSettings()
    tweets = round(request.coverage / 100 * request.tweets_per_second * 86_400)
    return Budget(
        **plan(shares, request.coverage, request.requests_per_window),
        tweets_per_day=tweets,
        cost_per_day=round(tweets * settings.post_price, 2),
        most_cost_per_day=round(tweets * worst_cost("tweets", settings, True) / 1e6, 2),
    )
