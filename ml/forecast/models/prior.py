"""A baseline: the mean growth of posts of that age."""

from ml.forecast.linear import LinearModel


class Model(LinearModel):
    scoring_cost = 0.05

    def reads(self, action: str, name: str) -> bool:
        return False
