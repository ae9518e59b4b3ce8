"""py2neo classes for the social graph. Related objects load when first asked for."""

from flockgraph.errors import notebook_extra

with notebook_extra():
    from py2neo.ogm import Model, Property, RelatedFrom, RelatedTo


class User(Model):
    __primarykey__ = "id"

    id = Property()
    screen_name = Property()
    name = Property()
    description = Property()
    location = Property()
    url = Property()
    created_at = Property()
    followers_count = Property()
    following_count = Property()
    statuses_count = Property()
    favourites_count = Property()
    listed_count = Property()
    verified = Property()
    label = Property()
    split = Property()
    bot_score = Property()
    pagerank = Property()
    community = Property()

    tweets = RelatedTo("Tweet", "POSTED")
    follows = RelatedTo("User", "FOLLOWS")
    followers = RelatedFrom("User", "FOLLOWS")
    liked = RelatedTo("Tweet", "LIKED")
    retweeted = RelatedTo("Tweet", "RETWEETED")
    replied = RelatedTo("Tweet", "REPLIED")
    quoted = RelatedTo("Tweet", "QUOTED")
    predicted = RelatedTo("Tweet", "PREDICTED")
    mentioned_in = RelatedFrom("Tweet", "MENTIONS")


class Tweet(Model):
    __primarykey__ = "id"

    id = Property()
    text = Property()
    created_at = Property()
    lang = Property()
    type = Property()
    client = Property()
    collected = Property()
    like_count = Property()
    retweet_count = Property()
    reply_count = Property()
    quote_count = Property()
    view_count = Property()

    posted_by = RelatedFrom("User", "POSTED")
    liked_by = RelatedFrom("User", "LIKED")
    retweeted_by = RelatedFrom("User", "RETWEETED")
    reply_to = RelatedTo("Tweet", "REPLY_TO")
    quote_of = RelatedTo("Tweet", "QUOTE_OF")
    replies = RelatedFrom("Tweet", "REPLY_TO")
    quotes = RelatedFrom("Tweet", "QUOTE_OF")
    mentions = RelatedTo("User", "MENTIONS")
    hashtags = RelatedTo("Hashtag", "TAGGED")
    links = RelatedTo("Link", "LINKS_TO")

    @property
    def author(self) -> User | None:
        return next(iter(self.posted_by), None)


class Hashtag(Model):
    __primarykey__ = "tag"

    tag = Property()

    tweets = RelatedFrom("Tweet", "TAGGED")


class Link(Model):
    __primarykey__ = "url"

    url = Property()
    domain = Property()

    tweets = RelatedFrom("Tweet", "LINKS_TO")
