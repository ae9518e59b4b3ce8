from ml.link.single_feature import SingleFeatureModel


class Model(SingleFeatureModel):
    """The tweet's engagements so far, each counting half for every 30 minutes since."""

    feature = "tweet_decayed_engagements_30m"
