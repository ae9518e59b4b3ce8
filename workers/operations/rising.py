"""List the posts that are forecast to gain most before their horizon."""

from typing import Annotated

from pydantic import Field

from graph.snapshot.slice import Slice
from ml.forecast.results import Forecasts
from workers.operations.core import Context, RemoteLimit, Role, operation
from workers.operations.forecast import AtTime, Forecasting
lazy from ml.forecast.forecaster import asking, records


class RisingRequest(Slice, Forecasting, AtTime):
    limit: Annotated[int, RemoteLimit(1000)] = Field(20, ge=1, description="How many to list.")


@operation("GET /rising", Role.reader)
def rising(context: Context, request: RisingRequest) -> Forecasts:
    """List the posts that are forecast to gain most before their horizon, with the reasons."""
    forecaster, reply = request.forecaster(context)
    leading = forecaster.rising(request.millis())["tweet_id"]
    if request.filters():
        snapshot = context.snapshot()
        posts = request.resolve(snapshot, context.db).posts(snapshot)
        leading = leading.filter(leading.is_in(snapshot.tweet_ids.filter(posts).implode()))
    rows = forecaster.forecast(asking(leading[: request.limit], request.millis()), explain=True)
    return reply | {"forecasts": records(rows)}
