"""X's API v2, as twarc saves it: pages, stream events, flattened posts and compliance results."""

import re
from dataclasses import dataclass, field
from typing import Any

from graph.formats import x
from graph.formats.reading import JsonFormat
from graph.formats.rows import Broken, Rows

# A media key starts with the number of its kind, which matters where `includes` lacks it.
_MEDIA_KINDS = {"3": "photo", "7": "video", "13": "video", "16": "animated_gif"}
_LISTS = {
    "followers": "followers_of",
    "following": "following_of",
    "retweeted_by": "retweeters_of",
    "reposted_by": "retweeters_of",
    "liking_users": "likers_of",
}
_ENDPOINT = re.compile(r"/2/(?:users|tweets|posts)/(\d+)/(\w+)")
_OWN_COLUMNS = {"reply_to_id", "quote_of_id", "observed_at", "client"}


@dataclass
class Page:
    """What a response's `includes` and address say about its items. A flattened post has none."""

    posts: set[Any] = field(default_factory=set)
    user_ids: dict[str, Any] = field(default_factory=dict)
    media: dict[str, str] = field(default_factory=dict)
    # The id and the last word of an address such as /2/users/ID/followers.
    subject: str = ""
    endpoint: str = ""

    def hit(self, item: x.Object, rows: Rows) -> None:
        if "username" in item and "text" not in item:
            self.user(item, rows)
            stated = {_LISTS[self.endpoint]: self.subject} if self.endpoint in _LISTS else {}
            rows.listed(item["id"], **stated)
        elif "text" in item or "author_id" in item or "withheld" in item:
            shown = self.post(item, rows, collected=True)
            if self.endpoint in ("liked_tweets", "liked_posts"):
                rows.engage(self.subject, "like", shown)
        elif "id" in item or "start" in item:
            rows.ignore("items that are neither posts nor users")
        else:
            raise Broken("the item has no id")

    def user(self, user: x.Object | None, rows: Rows) -> None:
        if not (user and user.get("id") and user.get("username")):
            return
        counts = user.get("public_metrics") or {}
        rows.user(
            user["id"],
            screen_name=user["username"],
            url=x.website(user),
            default_profile_image=x.has_default_image(user.get("profile_image_url")),
            statuses_count=x.count(counts.get("tweet_count", counts.get("post_count"))),
            favourites_count=x.count(counts.get("like_count")),
            **{
                n: x.count(counts.get(n))
                for n in ("followers_count", "following_count", "listed_count")
            },
            **{
                n: user.get(n)
                for n in ("name", "description", "location", "created_at", "verified", "protected")
            },
        )
        if pinned := user.get("pinned_tweet") or user.get("pinned_post"):
            self.post(pinned, rows)

    def post(self, post: x.Object, rows: Rows, collected: bool = False) -> Any:
        """Add a post with all that is inlined in it; return the id of the post that it shows."""
        id, author = post["id"], post.get("author") or {}
        author_id = x.identifier(post.get("author_id") or author.get("id"))
        long = post.get("note_tweet") or post.get("note_post") or {}
        text = x.unescaped(long.get("text") or post.get("text"))
        mentioned = (post.get("entities") or {}).get("mentions") or ()
        for user in (author, post.get("in_reply_to_user"), *(m for m in mentioned if "name" in m)):
            self.user(user, rows)
        targets = {}
        for target in post.get("referenced_tweets") or post.get("referenced_posts") or ():
            targets[target["type"]] = target
            if "text" in target:
                self.post(target, rows)
            else:
                rows.stub(target["id"], target.get("author_id"))
                self.user(target.get("author"), rows)

        found = x.entities(post.get("entities"), long.get("entities"))
        found["mentions"] = [
            (user_id or self.user_ids.get(str(handle).lower()), handle)
            for user_id, handle in found["mentions"]
        ]
        found |= {"media": self._media(post), "lang": post.get("lang")}
        if shared := targets.get("retweeted"):
            if "text" not in shared and shared["id"] not in self.posts:
                found["media"] = found["media"] or None
                x.original(rows, shared["id"], shared.get("author_id"), text, found)
            x.retweet(rows, author_id, shared["id"], id, post.get("created_at"))
            return shared["id"]

        reply_to_id = targets.get("replied_to", {}).get("id")
        if reply_to_id not in self.posts and "author_id" not in targets.get("replied_to", {}):
            rows.stub(reply_to_id, x.identifier(post.get("in_reply_to_user_id")))
        counts = post.get("public_metrics") or {}
        rows.post(
            id,
            author_id,
            text=text,
            created_at=post.get("created_at"),
            client=x.client(post.get("source")),
            collected=collected or None,
            reply_to_id=reply_to_id,
            quote_of_id=targets.get("quoted", {}).get("id"),
            retweet_count=x.count(counts.get("retweet_count", counts.get("repost_count"))),
            view_count=x.count(counts.get("impression_count")),
            **{n: x.count(counts.get(n)) for n in ("like_count", "reply_count", "quote_count")},
            **found,
        )
        return id

    def _media(self, post: x.Object) -> list[str | None] | None:
        attached = post.get("attachments") or {}
        inlined = attached.get("media") or (post.get("entities") or {}).get("media") or ()
        if keys := attached.get("media_keys"):
            kinds = (
                self.media | {m.get("media_key"): m.get("type") for m in inlined}
                if inlined
                else self.media
            )
            return [kinds.get(key) or _MEDIA_KINDS.get(key.partition("_")[0]) for key in keys]
        # A request that left out the time will have left out the attachments too.
        return [item.get("type") for item in inlined] if inlined or post.get("created_at") else None


def matches(record: x.Object) -> bool:
    data = record.get("data")
    if isinstance(data, dict):
        return "id" in data and "rest_id" not in data and "source_platform" not in record
    if isinstance(data, list):
        return not data or any(isinstance(i, dict) and ("id" in i or "start" in i) for i in data)
    if "id" not in record:
        is_empty = isinstance(record.get("meta"), dict) and "result_count" in record["meta"]
        is_error = isinstance(record.get("errors"), list) or {"title", "detail"} <= record.keys()
        return is_empty or is_error
    if "text" in record:
        return "user" not in record and "id_str" not in record and _OWN_COLUMNS.isdisjoint(record)
    return ("username" in record and "followers_count" not in record) or _is_compliance(record)


def read(record: x.Object, rows: Rows) -> None:
    if _is_compliance(record):
        return _comply(record, rows)
    twarc = record.get("__twarc") or {}
    rows.crawled(twarc.get("retrieved_at"), twarc.get("url"))
    page = Page()
    if endpoint := _ENDPOINT.search(twarc.get("url") or ""):
        page.subject, page.endpoint = endpoint.groups()
    if "id" in record:
        return page.hit(record, rows)
    if not (data := record.get("data")):
        return rows.ignore("pages with only errors" if record.get("errors") else "empty pages")
    includes = record.get("includes") or {}
    posts = includes.get("tweets") or includes.get("posts")
    page.posts = {post.get("id") for post in _objects(posts) if post.get("author_id")}
    users = _objects(includes.get("users"))
    page.user_ids = {str(user.get("username")).lower(): user.get("id") for user in users}
    page.media = {
        m.get("media_key", ""): m.get("type", "") for m in _objects(includes.get("media"))
    }
    rows.each(data if isinstance(data, list) else [data], page.hit)
    rows.each(posts, page.post)
    rows.each(users, page.user)


def _objects(items: Any) -> list[x.Object]:
    return [item for item in items or () if isinstance(item, dict)]


def _is_compliance(record: x.Object) -> bool:
    return "action" in record and "reason" in record and "id" in record


def _comply(record: x.Object, rows: Rows) -> None:
    listed = rows.reading.options.compliance
    if listed and record["action"] == "delete" and record["reason"] != "scrub_geo":
        rows.add("deletes", kind="user" if listed == "users" else "record", id=record["id"])
        return
    rows.ignore("compliance notices")
    rows.reading.notes.add(
        "Notices about locations change nothing, since none are stored."
        if listed
        else "Compliance notices do not say whether they list posts or users. To delete those "
        "for good, load the file again with --compliance posts or --compliance users."
    )


FORMATS = [JsonFormat("api-v2", matches, read, rank=2)]
