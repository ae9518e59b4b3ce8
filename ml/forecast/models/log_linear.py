"""A baseline after Szabo and Huberman (2010): a line in log count so far and log followers."""

from ml.forecast.linear import LinearModel


class Model(LinearModel):
    def reads(self, action: str, name: str) -> bool:
        return name in (f"pace_{action}", "author_followers_count")
