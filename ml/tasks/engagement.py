from ml.core.task import SelectionRule
from ml.link.task import PairTask


class Engagement(PairTask):
    """Whether a reader will like, retweet, reply to or quote a tweet."""

    position = 0
    description = (
        "Train, evaluate, store and activate a model of likes, retweets, replies and quotes."
    )
    introduction = (
        "It learns who likes, retweets, answers or quotes what. A training tries several models "
        "and keeps the best."
    )
    # The winner is refitted on all rows, which takes longer than its tuning.
    selection = SelectionRule(metrics=("rce", "mrr"), reserve=4)
    min_outcomes = 30


TASK = Engagement()
