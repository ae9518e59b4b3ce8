"""What tools call each field of a post. To support another tool, add its names here.

Names are compared by their letters and digits alone, so `user_screen_name` also stands for
`user.screenName` and `User Screen Name`. Of several that a file has, the first listed wins.
"""

import re
from functools import lru_cache

_POST = {
    "id": "id_str tweet_id_str tweet_id status_id_str status_id status_status_id imported_id "
    "post_uri uri rest_id post_id id ids sid",
    "url": "tweet_url status_url twitter_url twitter_page_for_tweet article_url tweet_link "
    "permalink post_url url link",
    "long_text": "extended_tweet_full_text note_tweet_text",
    "text": "full_text raw_content tweet_text text tweet content tweet_content original_tweet "
    "record_text post_text body message hit_sentence snippet tweets",
    "created_at": "timestamp_utc unix_timestamp epoch tweet_created_at created_at tweet_created "
    "tweet_created_ts tweet_creation_date tweet_time tweet_date_utc tweet_date publish_date "
    "post_date posted_at record_created_at date_created created datetime timestamp date time "
    "local_time",
    "lang": "lang tweet_language language language_guess",
    "client": "client source_label source_name tweet_client_name twitter_client status_source "
    "device source",
    "like_count": "like_count likes_count favorite_count favourite_count public_metrics_like_count "
    "twitter_likes nlikes likes favorites",
    "retweet_count": "retweet_count retweets_count repost_count public_metrics_retweet_count "
    "twitter_retweets nretweets retweets reposts",
    "reply_count": "reply_count replies_count public_metrics_reply_count twitter_reply_count "
    "nreplies replies",
    "quote_count": "quote_count quotes_count public_metrics_quote_count quotes",
    "view_count": "view_count views_count view_count_count impression_count "
    "public_metrics_impression_count impressions views",
    "hashtags": "hashtags entities_hashtags entities_str_hashtags hashtags_in_tweet hashtags_text "
    "entities_hashtags_text",
    "links": "urls_expanded_url urls_expanded expanded_urls entities_urls entities_str_urls "
    "entities_urls_expanded_url urls_in_tweet outlinks links urls",
    "mention_ids": "mentions_user_id mentioned_ids mentioned_user_ids mentioned_user_dids "
    "user_mentions_id_str entities_user_mentions_id_str",
    "mentions": "mentions_screen_name mentioned_names mentioned_user_names mentioned_user_handles "
    "mentioned_users mentioned_authors user_mentions user_mentions_screen_name mentions "
    "entities_user_mentions entities_str_user_mentions entities_mentions "
    "entities_user_mentions_screen_name",
    "media": "ext_media_url extended_entities_media media_types media_url media",
}
# A name of an author's field comes after one of these, as in `user_followers`.
_AUTHOR_PREFIXES = "user author from_user user_profile account twitter_author twitter"
# For each field, the names that follow a prefix, and the names that stand alone.
_AUTHOR = {
    "author_id": ("id_str id did", "uid user author did"),
    "screen_name": (
        "screen_name username handle",
        "screen_name username handle from_user_name from_user author user vertex_1 influencer "
        "author_name user_key writer sn name",
    ),
    "name": ("display_name realname fullname name", "display_name full_name name"),
    "description": ("raw_description description bio", "description bio"),
    "location": ("location reported_location", "location"),
    "website": ("link_url urls", "profile_expanded_url"),
    "joined_at": ("timestamp_utc created_at created creation_date join_date", ""),
    "followers_count": (
        "followers_count follower_count public_metrics_followers_count followers",
        "followers_count follower_count followers",
    ),
    "following_count": (
        "following_count friends_count friend_count public_metrics_following_count friends "
        "following",
        "following_count friends_count following",
    ),
    "statuses_count": (
        "statuses_count tweet_count public_metrics_tweet_count statuses tweets",
        "statuses_count number_statuses updates",
    ),
    "favourites_count": ("favourites_count favourites likes", "favourites_count"),
    "listed_count": ("listed_count list_count listed lists", "listed_count"),
    "verified": ("verified is_verified", "verified"),
    "protected": ("protected", "protected"),
    "default_profile": ("default_profile", "default_profile"),
    "default_profile_image": ("default_profile_image", "default_profile_image"),
    "image": ("profile_image_url image_url profile_picture image", "profile_image_url"),
}
# Fields of the row itself, which the posts that it refers to do not have.
_ROW = {
    "observed_at": "observed_at collection_time collected_at retrieved_at scraped_at "
    "harvested_date",
    "clock": "time",
    "promoted": "promoted is_promoted",
    "is_retweet": "is_retweet is_repost is_rt retweet retweeted_tweet",
    "kind": "sourcetweet_type referenced_tweet_type referenced_tweets_type relationship post_type "
    "engagement_type tweet_type type",
    "references": "referenced_tweets",
    "thread_id": "conversation_id_str conversation_id thread_id",
    # Some tools give a retweet as the original's row, with who passed it on.
    "retweeter_id": "repost_by_user_did",
    "retweeted_at": "repost_timestamp_utc repost_created_at",
}
# A field of a post that the row refers to comes after one of these, as in `quoted_user_id`.
# Which of the first three a `referenced` post is, the row's `kind` says.
ROLES = {
    "retweet_of_": "retweeted_status retweeted_tweet retweeted retweet rt twitter_retweet_of",
    "quote_of_": "quoted_status quoted_tweet quoted quote qtd",
    "reply_to_": "in_reply_to reply_to replying_to replying_to_tweet replied_to replied "
    "in_response_to twitter_reply_to reply_parent record_reply_parent to",
    "referenced_": "sourcetweet referenced_tweet referenced_tweets",
}
# Names that follow no pattern.
_IRREGULAR = {
    "retweet_of_author_id": "user_rt_id",
    "retweet_of_screen_name": "original_author",
    "reply_to_id": "reply_status_id parent_uri",
    "reply_to_author_id": "in_reply_to_status_user_id reply_user_id parent_did",
    "reply_to_screen_name": "parent_handle",
    "reply_to_name": "parent_display_name",
    "reply_to_created_at": "parent_created_at",
    "reply_to_text": "parent_text",
}

# For the summary, each format's name and the names that only it has together.
TOOLS = {
    "rtweet-csv": "status_id user_id",
    "cresci": "id user_id retweeted_status_id in_reply_to_status_id",
    "twscrape": "id_str raw_content conversation_id_str",
    "snscrape": "rendered_content",
    "twint": "conversation_id tweet cashtags",
    "apify": "start_url full_text",
    "nitter": "external_link is_retweet",
    "tags": "from_user entities_str",
    "nodexl": "vertex_1 vertex_2",
    "dmi-tcat": "from_user_name from_user_tweetcount",
    "4cat": "thread_id body",
    "minet": "timestamp_utc local_time",
    "information-operations": "tweetid user_reported_location",
    "fivethirtyeight": "publish_date harvested_date",
}
# These flag a post that someone retweeted, and give it under the name of its own author.
FLAGS_ORIGINALS = ("twint", "nitter")
# Names that mean a field only in one tool's files.
TOOL_NAMES = {
    "cresci": {"observed_at": "updated"},
    "fivethirtyeight": {"author_id": "alt_external_id"},
}

# A name that shows a table to be from X.
X_NAME = re.compile("tweet|screenname|idstr$|statusid")
# A name that shows an id to be a post's.
POST_ID = re.compile("(tweet|status|post)(id|uri)")
# A name that shows a table to be from Reddit, Mastodon, YouTube, TikTok, Weibo and the like.
FOREIGN_NAME = re.compile(
    "subreddit|selftext|upvote|reblog|spoilertext|acct$|retruth|^videoid|^channel(id|title)"
    "|^commentid|diggcount|^shortcode|attitudescount|weibo"
)
# Tools' columns that say nothing of use, and so are not kept as the user's own.
CLUTTER = re.compile(
    "^(unnamed)?[0-9]*$|^index$|^x1?$|^profile|^(from)?user(profile|image|avatar|url|time|utc|lang)"
    "|url|link|thumbnail|photos|images|video|media|rendered|displaytext|cashtags|symbols|domains"
    "|^(is)?(truncated|favorited|retweeted|pinned|reply|quote|quotestatus|quotetweet|quotedtweet)$"
    "|^(timezone|cid|did|tweettype|originaltext|userrt|replyto|vertex2|relationshipdateutc)$"
    "|withheld|^filterlevel$|^trans(late|src|dest)$|^collectedvia$|^toroot|cid$|^externalauthorid$"
)


@lru_cache(maxsize=4096)
def squashed(label: str) -> str:
    """A name's letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", label.lower())


def listed(names: str) -> list[str]:
    return [squashed(name) for name in names.split()]


def _prefixed(prefixes: str, names: list[str]) -> list[str]:
    return [prefix + name for name in names for prefix in listed(prefixes)]


def _all_names() -> dict[str, list[str]]:
    post = {field: listed(names) for field, names in _POST.items()}
    for field, (after_prefix, alone) in _AUTHOR.items():
        post[field] = _prefixed(_AUTHOR_PREFIXES, listed(after_prefix)) + listed(alone)
    fields = post | {field: listed(names) for field, names in _ROW.items()}
    for role, prefixes in ROLES.items():
        for field, names in post.items():
            # A post's address may stand under the bare prefix, as in `replying_to_tweet`.
            with_bare = [*names, ""] if field in ("id", "url") else names
            irregular = listed(_IRREGULAR.get(role + field, ""))
            fields[role + field] = [*irregular, *_prefixed(f"{role} {prefixes}", with_bare)]
    return fields


POST_FIELDS = (*_POST, *_AUTHOR)
ROW_FIELDS = tuple(_ROW)
# Every field with its squashed names.
NAMES = _all_names()
KNOWN = frozenset(name for names in NAMES.values() for name in names)
