"""X's API v1.1: posts, profiles, pages of either, and a stream's notices."""

from graph.ingest.formats import x
from graph.ingest.formats.posts.mapping import has_text
from graph.ingest.formats.reading import JsonFormat
from graph.ingest.formats.rows import Rows

_FLAT_AUTHORS = {"from_user", "username", "screen_name", "user_screen_name", "author", "author_id"}
_NOTICES = {"limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"}


def matches(record: x.Object) -> bool:
    if "id_str" in record or "id" in record:
        if has_text(record):
            return _is_post(record)
        return "screen_name" in record and ("id_str" in record or "friends_count" in record)
    if "users" in record or "ids" in record:
        listed = record.get("users", record.get("ids"))
        return isinstance(listed, list) and "screen_name" in (x.first(listed) or ["screen_name"])
    return (
        _posts(record) is not None
        or isinstance(record.get("delete"), dict)
        or (len(record) == 1 and not _NOTICES.isdisjoint(record))
    )


def _is_post(post: x.Object) -> bool:
    """Whether it is a post as v1.1 gives it. Scrapers and other sites copy some of its keys."""
    if (
        not ("text" in post or "full_text" in post)
        or "sender_id" in post
        or "reposts_count" in post
    ):
        return False
    if isinstance(user := post.get("user"), dict):
        return (
            "screen_name" in user
            or ("id_str" in post and "username" not in user)
            or user.keys() == {"id"}
        )
    return "id_str" in post and user is None and not post.keys() & _FLAT_AUTHORS


def read(record: x.Object, rows: Rows) -> None:
    if "text" in record or "full_text" in record:
        # Only a stream says when it saw the counts. A search or look-up may come years later.
        rows.set_crawl_time(record.get("timestamp_ms"))
        x.status(record, rows)
    elif "screen_name" in record:
        _user(record, rows)
    elif "users" in record:
        rows.each(record["users"], _user)
    elif "ids" in record:
        rows.each(record["ids"], lambda id, rows: rows.listed(id))
    elif deleted := (record.get("delete") or {}).get("status"):
        rows.add("deletes", kind="record", id=x.id_of(deleted), user_id=x.id_of(deleted, "user_id"))
    elif posts := _posts(record):
        rows.set_crawl_time(None, (record.get("search_metadata") or {}).get("refresh_url"))
        rows.each(posts, x.status)
    else:
        rows.ignore("notices")


def _posts(page: x.Object) -> list[x.Object] | None:
    """The list of posts in one of the API's pages, or in a script's wrapper; else None."""
    if page.get("statuses") == [] or page.get("results") == []:
        return []
    for posts in map(page.get, ("statuses", "results", "tweets", "data")):
        if "user" in (first := x.first(posts)) and _is_post(first):
            return posts
    return None


def _user(user: x.Object, rows: Rows) -> None:
    id = x.profile(user, rows)
    rows.listed(id)
    if latest := user.get("status"):
        x.status(latest | {"user": {"id_str": id}}, rows, collected=False)


FORMATS = [JsonFormat("api-v1", matches, read, rank=1)]
