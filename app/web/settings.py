from pydantic import NonNegativeInt

from graph.core.settings import Settings


class WebSettings(Settings):
    """Rates are in requests a minute, and 0 is no limit."""

    rate_limit: NonNegativeInt = 300_000  # for each token
    anonymous_rate_limit: NonNegativeInt = 1_200  # for each address, without a valid token
