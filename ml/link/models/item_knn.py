from ml.link.single_feature import SingleFeatureModel


class Model(SingleFeatureModel):
    """The summed cosine between the tweet's audience and those of the reader's latest tweets."""

    feature = "overlap_cosine_sum"
