"""X's API v2, as twarc saves it: pages, stream events, flattened posts and compliance results."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import GenericAlias
from typing import Any, TypedDict

import msgspec

from graph.ingest.formats import x
from graph.ingest.formats.reading import JsonFormat
from graph.ingest.formats.rows import BrokenRecord, Rows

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
# Keys that only v2's objects have, and those that a plain table of posts or users shares with them.
_SIGNS = {
    *("referenced_tweets", "referenced_posts", "public_metrics", "__twarc", "context_annotations"),
    *("edit_history_tweet_ids", "edit_history_post_ids", "note_tweet", "note_post", "withheld"),
    *("dm_conversation_id", "event_type", "pinned_tweet_id", "pinned_post_id"),
}
_POST_KEYS = {
    *("id", "text", "author_id", "author", "created_at", "lang", "source", "conversation_id"),
    *("in_reply_to_user_id", "entities", "attachments", "geo", "possibly_sensitive"),
    *("reply_settings", "edit_controls", "display_text_range"),
}
_USER_KEYS = {
    *("id", "username", "name", "description", "location", "url", "created_at", "entities"),
    *("verified", "verified_type", "protected", "profile_image_url"),
}


@dataclass
class Page:
    """What a response's `includes` and address say about its items. A flattened post has none."""

    posts: set[Any] = field(default_factory=set)
    user_ids: dict[str, Any] = field(default_factory=dict)
    media: dict[str, str] = field(default_factory=dict)
    # The id and the last word of an address such as /2/users/ID/followers.
    subject: str = ""
    endpoint: str = ""

    def add_item(self, item: x.Object, rows: Rows) -> None:
        """Add one item of a response's `data`: a post, or a user in a list."""
        if "dm_conversation_id" in item or item.get("event_type") == "MessageCreate":
            rows.ignore("private messages")
        elif "username" in item and "text" not in item:
            self.user(item, rows)
            stated = {_LISTS[self.endpoint]: self.subject} if self.endpoint in _LISTS else {}
            rows.listed(item["id"], **stated)
        elif "text" in item or "author_id" in item or "withheld" in item:
            shown = self.post(item, rows, collected=True)
            if shown and self.endpoint in ("liked_tweets", "liked_posts"):
                rows.engage(self.subject, "like", shown)
        elif "id" in item or "start" in item:
            rows.ignore("items that are neither posts nor users")
        else:
            raise BrokenRecord("the item has no id")

    def user(self, user: x.Object | None, rows: Rows) -> None:
        if not (user and "id" in user and (user.get("username") or user.get("public_metrics"))):
            return
        field, count = user.get, (user.get("public_metrics") or {}).get
        rows.user(
            user["id"],
            screen_name=field("username"),
            name=field("name"),
            description=field("description"),
            location=field("location"),
            url=x.website(user),
            created_at=field("created_at"),
            verified=field("verified"),
            protected=field("protected"),
            default_profile_image=x.has_default_image(field("profile_image_url")),
            followers_count=count("followers_count"),
            following_count=count("following_count"),
            statuses_count=count("tweet_count", count("post_count")),
            favourites_count=count("like_count"),
            listed_count=count("listed_count"),
        )
        if pinned := field("pinned_tweet") or field("pinned_post"):
            self.post(pinned, rows)

    def post(self, post: x.Object, rows: Rows, collected: bool = False) -> Any:
        """Add a post, and return the id of the post that it shows."""
        id, field = post["id"], post.get
        author_id = x.identifier(field("author_id") or (field("author") or {}).get("id"))
        targets = {}
        for target in field("referenced_tweets") or field("referenced_posts") or ():
            targets[target["type"]] = target
        if not self.user_ids:
            self._inlined(post, targets.values(), rows)
        if shared := targets.get("retweeted"):
            x.retweet(rows, author_id, shared["id"], post)
            if "text" in shared or shared["id"] in self.posts:
                return shared["id"]

        long = field("note_tweet") or field("note_post") or {}
        post_entities = x.entities(field("entities"), long.get("entities"))
        for place, (user_id, handle) in enumerate(post_entities.mentions):
            if not user_id:
                post_entities.mentions[place] = self.user_ids.get(str(handle).lower()), handle
        text, media = x.unescaped(long.get("text") or field("text")), self._media(post)
        if shared:
            row = {"text": text, "lang": field("lang")}
            x.original(rows, shared["id"], shared.get("author_id"), row, post_entities, media)
            return shared["id"]
        if collected and author_id and not targets and x.RETWEET.match(text or ""):
            return x.repost(rows, author_id, text, post_entities, post)

        parent, quoted = targets.get("replied_to"), targets.get("quoted")
        if parent and parent["id"] not in self.posts and "author_id" not in parent:
            rows.stub(parent["id"], x.identifier(field("in_reply_to_user_id")))
        count = (field("public_metrics") or {}).get
        row = {
            "text": text,
            "lang": field("lang"),
            "created_at": field("created_at"),
            "client": x.client(field("source")),
            "collected": collected or None,
            "reply_to_id": parent and parent["id"],
            "quote_of_id": quoted and quoted["id"],
            "like_count": count("like_count"),
            "retweet_count": count("retweet_count", count("repost_count")),
            "reply_count": count("reply_count"),
            "quote_count": count("quote_count"),
            "view_count": count("impression_count"),
        }
        rows.post(id, author_id, row, post_entities, media)
        return id

    def _inlined(self, post: x.Object, targets: Iterable[x.Object], rows: Rows) -> None:
        """Add the users and posts that flattening has moved into a post."""
        mentions = (post.get("entities") or {}).get("mentions") or ()
        profiles = (user for user in mentions if "name" in user)
        for user in (post.get("author"), post.get("in_reply_to_user"), *profiles):
            self.user(user, rows)
        for target in targets:
            if "text" in target:
                self.post(target, rows)
            else:
                rows.stub(target["id"], target.get("author_id"))
                self.user(target.get("author"), rows)

    def _media(self, post: x.Object) -> list[str | None] | None:
        attached = post.get("attachments") or {}
        inlined = attached.get("media") or (post.get("entities") or {}).get("media")
        if keys := attached.get("media_keys"):
            kinds = {m.get("media_key"): m.get("type") for m in inlined} if inlined else self.media
            return [kinds.get(key) or _MEDIA_KINDS.get(key.partition("_")[0]) for key in keys]
        if inlined:
            return [item.get("type") for item in inlined]
        # A request that left out the time will have left out the attachments too.
        return [] if post.get("created_at") else None


def matches(record: x.Object) -> bool:
    data = record.get("data")
    if isinstance(data, dict | list):
        is_page = not record.keys().isdisjoint(("includes", "__twarc", "matching_rules"))
        is_page |= isinstance(record.get("meta"), dict) and "result_count" in record["meta"]
        items = data if isinstance(data, list) else [data]
        return (
            is_page or not data or any(isinstance(item, dict) and _is_item(item) for item in items)
        )
    if "id" not in record:
        meta = record.get("meta", record)
        is_empty = isinstance(meta, dict) and "result_count" in meta
        is_error = isinstance(record.get("errors"), list) or {"title", "detail"} <= record.keys()
        return is_empty or is_error or _is_includes(record)
    return _is_item(record) or _is_compliance(record)


def _is_item(item: x.Object) -> bool:
    """Whether it is a post, a user or a count as v2 gives them, and not as a scraper does."""
    if "id" not in item:
        return {"start", "end"} <= item.keys()
    if "user" in item or "id_str" in item:
        return False
    if not _SIGNS.isdisjoint(item):
        return "text" in item or "username" in item or "author_id" in item or "withheld" in item
    if "text" in item or "author_id" in item:
        is_plain = item.keys() <= _POST_KEYS and not isinstance(item.get("author"), str)
        is_nested = "author_id" in item and isinstance(item.get("entities"), dict)
        # A numbered text without an author could be anything.
        digits = 1 if "author_id" in item or "author" in item else 10
        has_id = str(item["id"]).isdigit() and len(str(item["id"])) >= digits
        return is_nested or (is_plain and has_id and "text" in item)
    return "username" in item and item.keys() <= _USER_KEYS


def read(record: x.Object, rows: Rows) -> None:
    if _is_compliance(record):
        return _read_compliance(record, rows)
    twarc = record.get("__twarc") or {}
    rows.set_crawl_time(twarc.get("retrieved_at"), twarc.get("url"))
    page = Page()
    if endpoint := _ENDPOINT.search(twarc.get("url") or ""):
        page.subject, page.endpoint = endpoint.groups()
    if "id" in record:
        return page.add_item(record, rows)
    data = record.get("data") or []
    includes = record if _is_includes(record) else record.get("includes") or {}
    if not (data or includes):
        return rows.ignore("pages with only errors" if record.get("errors") else "empty pages")
    posts = includes.get("tweets") or includes.get("posts")
    page.posts = {post.get("id") for post in _objects(posts) if post.get("author_id")}
    users = _objects(includes.get("users"))
    page.user_ids = {str(user.get("username")).lower(): user.get("id") for user in users}
    page.media = {
        m.get("media_key", ""): m.get("type", "") for m in _objects(includes.get("media"))
    }
    rows.each(data if isinstance(data, list) else [data], page.add_item)
    rows.each(posts, page.post)
    rows.each(users, page.user)


def _is_includes(record: x.Object) -> bool:
    """Whether it is a page's `includes`, which search-tweets-python puts on its own line."""
    posts = x.first(record.get("tweets") or record.get("posts"))
    return _is_item(x.first(record.get("users"))) or ("author_id" in posts and _is_item(posts))


def _objects(items: Any) -> list[x.Object]:
    return [item for item in items or () if isinstance(item, dict)]


def _is_compliance(record: x.Object) -> bool:
    return "action" in record and "reason" in record and "id" in record


def _read_compliance(record: x.Object, rows: Rows) -> None:
    listed = rows.reading.options.compliance
    action, reason = (str(record[key]).strip().lower() for key in ("action", "reason"))
    if listed and reason != "scrub_geo":
        if action != "delete":
            raise BrokenRecord(f"action {action[:60]!r} is not delete")
        kind = "user" if listed == "users" else "record"
        is_final = kind == "record" and reason == "deleted"
        rows.add("deletes", kind=kind, id=record["id"], reversible=not is_final)
        return
    rows.ignore("compliance notices")
    rows.reading.notes.add(
        "Notices about locations change nothing, since none are stored."
        if listed
        else "Compliance notices do not say whether they list posts or users. To remove those, "
        "load the file again with --compliance posts or --compliance users."
    )


def _object_type(names: str, **nested: Any) -> Any:
    """The type of an object of which only these fields are decoded."""
    return TypedDict("Fields", dict.fromkeys(names.split(), Any) | nested, total=False)  # type: ignore[operator]


def _list_type(names: str, **nested: Any) -> Any:
    return GenericAlias(list, _object_type(names, **nested))


# Most of a page is annotations and previews. These are the fields that are read above.
_ENTITIES = _object_type(
    "url media user_mentions",
    hashtags=_list_type("tag text"),
    mentions=_list_type("id username"),
    urls=_list_type("url expanded_url unwound_url media_key"),
)
_ITEMS = _list_type(
    "id author_id text created_at lang source in_reply_to_user_id referenced_tweets "
    "referenced_posts note_tweet note_post attachments public_metrics withheld start "
    "dm_conversation_id event_type "
    "username name description location url verified protected profile_image_url",
    entities=_ENTITIES,
)
_PAGE = msgspec.json.Decoder(
    _object_type(
        "__twarc errors meta",
        data=_ITEMS,
        includes=_object_type("media", tweets=_ITEMS, posts=_ITEMS, users=_ITEMS),
    )
)


def skim(line: str) -> x.Object | None:
    page = _PAGE.decode(line)
    return page if page.get("data") and page.get("includes", {}).get("users") else None


FORMATS = [JsonFormat("api-v2", matches, read, rank=2, skim=skim)]
