"""Turn rows of posts, whose columns have their fields, into the tables of a batch."""

import polars as pl

from graph.core import clock
from graph.ingest.batch import MEDIA_COUNTS, OWN_PREFIX, SCHEMAS, TIME
from graph.ingest.formats import cells, entities, x
from graph.ingest.formats.handles import HANDLE
from graph.ingest.formats.posts import lists, nested, snowflakes
from graph.ingest.formats.posts.lists import LISTS, PARTIAL
from graph.ingest.formats.posts.mapping import Mapping
from graph.ingest.formats.posts.names import FLAGS_ORIGINALS, POST_FIELDS, ROW_FIELDS
from graph.ingest.formats.reading import FAULTS, Reading, Tables
from graph.ingest.formats.text import FAULT, LINE, RECORD

# What `kind` or a list of references calls each post that a row may refer to.
_KINDS = {"retweet_of_": "retweet|repost", "quote_of_": "quote", "reply_to_": "repl"}
_PLACE = pl.col(f"^({LINE}|{RECORD})$")
_NOTHING = pl.lit(None, pl.String)
_ALWAYS = ("id", "url", "author_id", "screen_name", "text", *LISTS)
_PROFILE = {"joined_at": "created_at", "website": "url"}
_ESCAPES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'"}
_HANDLE_IN_ADDRESS = r"\.com/(?:#!/)?([A-Za-z0-9_]{2,15})/status"
_LEAD = r"^RT @([A-Za-z0-9_]+): ?"
_LAST_STATUS = r"""[/.](?:twitter|x)\.com/\w+/status/(\d+)(?:\?[^\s'"]*)?['"\]]*$"""
_NO_TIME = "the retweet's time is not a clear time"
_NO_ID = "is not a number, as the other ids are"
_ID, _AUTHOR, _TEXT = pl.col("id"), pl.col("author_id"), pl.col("text")
_UNESCAPED = _TEXT.str.replace_many(_ESCAPES)


class Chunk:
    """Some rows of a file of posts. Each post of a row is a frame with a row for each of these."""

    def __init__(self, rows: pl.DataFrame, mapping: Mapping, reading: Reading) -> None:
        self.rows, self.mapping, self.reading = rows, mapping, reading
        self.columns = {
            field: pl.col(column) for field, column in mapping.fields.items() if column in rows
        }
        # The rows whose own id or author was rounded beyond repair, with their FAULT.
        self._rejected: list[pl.DataFrame] = []

    def tables(self) -> Tables:
        own, shared = self._with_retweets(self._own_post(), self._post("retweet_of_"))
        quoted, parent = (self._named(self._post(role)) for role in ("quote_of_", "reply_to_"))
        own = own.with_columns(
            created_at=self._times(own, self._written("id")),
            quote_of_id=pl.coalesce(quoted["id"], "quote_of_id", self._linked_quote()),
            reply_to_id=self._parents(own, parent["id"]),
        )
        own = own.with_columns(self._faults(own, shared))
        own = own.with_columns(_digests(~pl.col("is_retweet") & pl.col(FAULT).is_null()))
        is_retweet, has_original = own["is_retweet"], shared["id"].is_not_null()
        is_sound = own[FAULT].is_null()
        # A retweet of a quote repeats what the original quoted.
        shared = shared.with_columns(own["quote_of_id"]).filter(is_retweet & is_sound)
        others = [shared, quoted.filter(is_sound), parent.filter(is_sound)]
        context = pl.concat(
            (self._dated(post.drop_nulls("id")) for post in others), how="diagonal"
        ).with_columns(pl.lit(True).alias(PARTIAL))
        posts = own.filter(is_sound & ~is_retweet).with_columns(
            pl.lit(False).alias(PARTIAL), collected=True
        )
        retweets = own.filter(is_sound & is_retweet).select(
            _PLACE, pl.col("^client$"), user_id=_AUTHOR, at="created_at", record=_ID
        )
        is_known = has_original.filter(is_sound & is_retweet)
        posts = pl.concat(
            [posts, context.filter(_AUTHOR.is_not_null() | _TEXT.is_not_null())], how="diagonal"
        )
        engagements = [
            retweets.with_columns(tweet_id=shared["id"]).filter(is_known),
            self._passed_on(own.filter(is_sound)),
        ]
        return {
            FAULTS: own.select(_PLACE, FAULT).drop_nulls(FAULT),
            "tweets": self._tweets(posts),
            "engagements": pl.concat(engagements, how="diagonal").with_columns(
                action=pl.lit("retweet")
            ),
            "reposts": retweets.with_columns(shared["author_id"], shared["text"]).filter(~is_known),
            "users": self._users([own.filter(is_sound), *others]),
            **lists.entity_tables(posts, keep_short_links=self.mapping.format == "tweets table"),
        }

    def _field(self, role: str, name: str) -> pl.Expr | None:
        """A field of the row's own post, or of the one in this role; None if no column has it."""
        sources = [self.columns[role + name]] if role + name in self.columns else []
        if role and {"kind", f"referenced_{name}"} <= self.columns.keys():
            is_meant = self.columns["kind"].str.contains(f"(?i){_KINDS[role]}")
            sources.append(pl.when(is_meant).then(self.columns[f"referenced_{name}"]))
        if role and name == "id" and "references" in self.columns:
            pattern = rf"[{{<][^{{}}<>]*(?:{_KINDS[role]})[^{{}}<>]*"
            sources.append(self.columns["references"].str.extract(pattern, 0).str.extract(r"(\d+)"))
        return pl.coalesce(sources) if sources else None

    def _post(self, role: str) -> pl.DataFrame:
        """The post in this role, with its ids repaired or null, and its text as it was written."""
        names = POST_FIELDS if role else (*POST_FIELDS, *ROW_FIELDS)
        given = {name: field for name in names if (field := self._field(role, name)) is not None}
        post = self.rows.select(_PLACE, **dict.fromkeys(_ALWAYS, _NOTHING) | given)
        if not given:
            return post
        post = post.with_columns(
            self._exact(post, "id", role + "id", replaced_by="url"),
            self._exact(post, "author_id", role + "author_id", replaced_by="screen_name"),
            text=pl.coalesce("^long_text$", _TEXT),
        )
        prose = post.select("^(text|name|description|location)$")
        post = post.with_columns(map(nested.unprinted, prose))
        # A spreadsheet keeps 15 digits, and may leave an id that looks right.
        address = pl.when(~pl.col("url").str.ends_with(_ID).fill_null(False)).then("url")
        status = address.str.extract(entities.STATUS)
        is_rounded = _ID.is_null() | (status.str.head(14) == _ID.str.head(14))
        unnamed = pl.when(pl.col("screen_name").is_null() & _AUTHOR.is_null()).then("url")
        post = post.with_columns(
            id=pl.when(is_rounded).then(status).otherwise(_ID),
            screen_name=pl.col("screen_name")
            .str.strip_prefix("@")
            .fill_null(unnamed.str.extract(_HANDLE_IN_ADDRESS)),
            text=pl.when(_ID.str.starts_with("at://")).then(_TEXT).otherwise(_UNESCAPED),
        )
        if "client" in post:
            clients = post["client"].drop_nulls().unique().to_list()
            post = post.with_columns(pl.col("client").replace({c: x.client(c) for c in clients}))
        by_uri = pl.when(_ID.str.starts_with("at://did:")).then(_ID).str.extract("^at://([^/]+)")
        return post.with_columns(author_id=pl.coalesce(_AUTHOR, by_uri, _by_handle()))

    def _named(self, post: pl.DataFrame) -> pl.DataFrame:
        """In a file without ids, a post that a row gives in full has the digest of its own row."""
        if self.mapping.has("id", "url") or "created_at" not in post:
            return post
        is_whole = pl.all_horizontal(pl.col("author_id", "created_at").is_not_null())
        return post.with_columns(
            post.with_columns(created_at=self._times(post)).select(_digests(is_whole))
        )

    def _linked_quote(self) -> pl.Expr:
        """Without a column for quotes, the other post that a post's last link leads to."""
        if self.mapping.has("quote_of_id", "quote_of_url", "references", "kind"):
            return _NOTHING
        status = pl.col("links").str.extract(_LAST_STATUS)
        return pl.when(status != _ID, ~pl.col("is_retweet")).then(status)

    def _exact(self, post: pl.DataFrame, name: str, field: str, replaced_by: str) -> pl.Series:
        """The ids of a column, with null for those that were rounded or stand for none."""
        ids = post[name]
        if not ids.count():
            return ids
        if not self.mapping.is_own:
            ids = _plain_ids(ids)
        ids, complaints = cells.checked_ids(ids, not self.reading.options.trust_ids)
        numbers = ids.cast(pl.Int64, strict=False).count()
        if name == "id" and not self.mapping.is_own and ids.count() / 2 < numbers < ids.count():
            complaints[_NO_ID] = ~ids.str.contains(r"^[0-9][0-9.,eE+]*$")
        for complaint, is_bad in complaints.items():
            if is_bad.any():
                lost = post.filter(is_bad & post[replaced_by].is_null())
                is_lost = self.mapping.is_own or complaint == _NO_ID
                if field == "author_id" or (field == "id" and is_lost):
                    self._rejected.append(lost.select(_PLACE, cells.fault(name, complaint)))
                else:
                    self.reading.spoil(field, lost.select(LINE, name), complaint)
                ids = ids.set(is_bad.fill_null(False), None)
        return ids

    def _own_post(self) -> pl.DataFrame:
        post = self._post("").with_columns(
            self.rows[column].alias(OWN_PREFIX + name)
            for column, name in self.mapping.own_columns().items()
            if column in self.rows
        )
        if not self.mapping.has_author and (owner := self.reading.options.owner):
            handle = owner[1:] if owner.startswith("@") else None
            post = post.with_columns(screen_name=pl.lit(handle, pl.String))
            return post.with_columns(author_id=_by_handle() if handle else pl.lit(owner))
        if {"name", "joined_at"} <= set(post.columns) and not post["author_id"].count():
            # Many people share a name, but hardly also the second in which they joined.
            joined = self.reading.time_parser.read(post["joined_at"]).cast(pl.String)
            keys = zip(post["name"], joined, strict=True)
            ids = [at and entities.digest(name or "", at, "name") for name, at in keys]
            return post.with_columns(author_id=pl.Series(ids, dtype=pl.String))
        return post

    def _with_retweets(
        self, own: pl.DataFrame, shared: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Mark the rows that are retweets, and give each original what only its retweet shows."""
        led = pl.when(_TEXT.str.starts_with("RT @")).then(_TEXT)
        own = own.with_columns(lead=led.str.extract(_LEAD), original=shared["id"])
        original, kind = pl.col("original"), pl.coalesce("^kind$", pl.lit("")).str.to_lowercase()
        # An original that is younger than its retweet shows that the tool names them the other way.
        age = _ID.cast(pl.Int64, strict=False) - original.cast(pl.Int64, strict=False)
        is_reversed = (age < 0) & (_ID.str.len_bytes() > 14) & pl.col("lead").is_null()
        is_reversed = is_reversed.fill_null(False)
        is_marked = original.is_not_null() | kind.str.contains(_KINDS["retweet_of_"])
        is_quote = kind.str.contains("^quot|with comment")
        if "is_retweet" in own and self.mapping.tool not in FLAGS_ORIGINALS:
            is_marked |= pl.lit(cells.flags(own["is_retweet"]).fill_null(False))
        own = own.with_columns(
            is_retweet=pl.col("lead").is_not_null() | (is_marked & ~is_reversed & ~is_quote),
            quote_of_id=pl.when(is_quote).then(original),
            retweeter_id=pl.coalesce(
                "^retweeter_id$", pl.when(is_reversed).then(shared["author_id"])
            ),
        )
        inherited = own.select(
            pl.when("is_retweet").then(pl.col(*LISTS, "^(lang|media)$")),
            text=pl.when("is_retweet").then(_TEXT).str.replace(_LEAD, ""),
            screen_name="lead",
        )
        shared = shared.with_columns(
            *(pl.coalesce(f"^{column.name}$", column).alias(column.name) for column in inherited),
            id=pl.when(_ID.ne_missing(own["id"])).then(_ID),
        )
        return own, shared.with_columns(author_id=_AUTHOR.fill_null(_by_handle()))

    def _parents(self, own: pl.DataFrame, parents: pl.Series) -> pl.Series:
        """The post that each one replies to. Without a column for it, the start of its thread."""
        is_named = self.mapping.has("reply_to_id", "references")
        if "thread_id" not in own or parents.count() or is_named:
            return parents
        other = own.with_columns(pl.when(pl.col("thread_id") != _ID).then("thread_id"))
        root = pl.lit(self._exact(other, "thread_id", "thread_id", replaced_by="original"))
        is_later = _ID.cast(pl.Int64, strict=False) > root.cast(pl.Int64, strict=False)
        is_later &= root.str.head(14) != _ID.str.head(14)
        roots = own.select(pl.when(is_later & ~pl.col("is_retweet")).then(root)).to_series()
        if roots.count():
            self.reading.notes.add(
                "It does not say which post a reply answers, so replies go to the first of their "
                "thread."
            )
        return roots

    def _written(self, field: str) -> pl.Series:
        return self.rows.with_columns(_cells=self.columns.get(field, _NOTHING))["_cells"]

    def _times(self, post: pl.DataFrame, rounded: pl.Series | None = None) -> pl.Series:
        """When each post was made: by its id where the file's ids tell, and else as written.

        Ids that were `rounded` only tell day from month.
        """
        exact, parser = snowflakes.times(post["id"]), self.reading.time_parser
        if "created_at" not in post:
            is_past = exact.cast(pl.Int64) < clock.now()
            return exact.set(~is_past.fill_null(False) | self.mapping.is_own, None)
        written = pl.col("created_at")
        if "clock" in post:
            dated = pl.when(~written.str.contains(":", literal=True)).then(written)
            written = pl.concat_str(dated, "clock", separator=" ").fill_null(written)
        post = post.with_columns(written.alias("created_at"))
        ids = post["id"] if rounded is None else post["id"].fill_null(rounded)
        orders = snowflakes.orders(ids, post["created_at"])
        if len(orders) == 1:
            parser.day_first = orders[0]
        # In our own table, a time that names its zone is meant as it is.
        is_meant = self.mapping.format == "tweets table" and (
            post["created_at"].str.contains(r"(Z|:\d\d ?[+-]\d\d:?\d\d)$").all()
        )
        if not orders or is_meant:
            exact = pl.repeat(None, post.height, dtype=TIME, eager=True)
        rest = post.select(LINE, pl.when(exact.is_null()).then("created_at").alias("created_at"))
        return exact.fill_null(cells.times(rest, "created_at", self.reading))

    def _dated(self, post: pl.DataFrame) -> pl.DataFrame:
        """A post that a row refers to has a time only where the row gives one, and its text."""
        if "created_at" not in post:
            return post
        is_whole = _TEXT.is_not_null() & pl.col("created_at").is_not_null()
        return post.with_columns(created_at=pl.when(is_whole).then(self._times(post)))

    def _faults(self, own: pl.DataFrame, shared: pl.DataFrame) -> pl.Expr:
        lacks_id = self._written("id").is_null() & own["id"].is_null()
        lost_time = self._written("created_at").is_not_null() & own["created_at"].is_null()
        no_id = "id is missing" if "id" in self.mapping.fields else "its address is no post on X"
        no_original = shared.select(pl.all_horizontal(pl.col("id", "author_id", "text").is_null()))
        place = RECORD if RECORD in own else LINE
        rounded = (
            pl.col(place).replace_strict(rows[place], rows[FAULT], default=None)
            for rows in self._rejected
            if rows.height
        )
        return pl.coalesce(
            *rounded,
            pl.when(lacks_id & self.mapping.has("id", "url")).then(pl.lit(no_id)),
            pl.when(_ID.is_null() & _TEXT.is_null()).then(pl.lit("it has neither id nor text")),
            pl.when(_AUTHOR.is_null()).then(cells.fault("screen_name", "is not a handle")),
            cells.missing("author_id"),
            pl.when(lost_time & own["is_retweet"]).then(pl.lit(_NO_TIME)),
            pl.when(no_original.to_series() & own["is_retweet"]).then(
                pl.lit("the retweet shows nothing of its original")
            ),
        ).alias(FAULT)

    def _passed_on(self, own: pl.DataFrame) -> pl.DataFrame:
        """The retweets that are given as their original's row."""
        rows = own.drop_nulls("retweeter_id")
        retweets = rows.select(_PLACE, user_id="retweeter_id", tweet_id="id")
        if "retweeted_at" not in rows:
            return retweets
        at = self.reading.time_parser.read(rows["retweeted_at"])
        fault = pl.when(at.is_null() & rows["retweeted_at"].is_not_null()).then(pl.lit(_NO_TIME))
        return retweets.with_columns(fault.alias(FAULT), at=at)

    def _tweets(self, posts: pl.DataFrame) -> pl.DataFrame:
        if "media" in posts:
            counts = lists.media_counts(pl.col("media"))
            is_listed = pl.col("media").is_not_null() | ~pl.col(PARTIAL)
            posts = posts.with_columns(
                pl.when(is_listed).then(counts[name]).alias(name) for name in MEDIA_COUNTS
            )
        return posts.select(
            _PLACE,
            *(c for c in posts.columns if c in SCHEMAS["tweets"] or c.startswith(OWN_PREFIX)),
        )

    def _users(self, posts: list[pl.DataFrame]) -> pl.DataFrame:
        """The authors of the posts, of whom the rows say more than an id."""
        profile = {
            name: name for name in SCHEMAS["users"] if name not in ("id", "url", "created_at")
        }
        frames = []
        for post in posts:
            fields = {new: pl.col(old) for old, new in (profile | _PROFILE).items() if old in post}
            if "image" in post and "default_profile_image" not in post:
                is_default = pl.col("image").str.contains("/default_profile_images/", literal=True)
                fields["default_profile_image"] = is_default
            is_described = pl.any_horizontal(
                field.is_not_null() for name, field in fields.items() if name != "observed_at"
            )
            frames.append(
                post.filter(_AUTHOR.is_not_null() & is_described).select(
                    _PLACE, id=_AUTHOR, **fields
                )
            )
        return pl.concat(frames, how="diagonal")


def _digests(is_wanted: pl.Expr) -> pl.Expr:
    """Each post's id, or else a digest of its author, time and text."""
    at = pl.when(_ID.is_null() & is_wanted).then(pl.col("created_at").cast(pl.Int64).fill_null(0))
    key = pl.concat_str(at, _TEXT, separator="\n")

    def digests(columns: list[pl.Series]) -> pl.Series:
        authors, keys = columns
        if not keys.count():
            return keys
        pairs = zip(authors, keys, strict=True)
        return pl.Series([k and entities.digest(a, k) for a, k in pairs], dtype=pl.String)

    return _ID.fill_null(pl.map_batches([_AUTHOR, key], digests, pl.String))  # type: ignore[arg-type]


def _plain_ids(ids: pl.Series) -> pl.Series:
    """Ids without what tools put around them, and null for those that stand for none."""
    if ids.cast(pl.Int64, strict=False).count() < ids.count():
        # rtweet puts an x before each id, and others put it in quotes or give its address.
        ids = ids.str.replace(rf'^x(\d+)$|^"(\d+)"$|{entities.STATUS}.*', "${1}${2}${3}")
        is_grouped = ids.str.contains(r"^\d{1,3}([,.\s]\d{3}){2,}$").fill_null(False)
        ids = ids.str.replace_all(r"\D", "").zip_with(is_grouped, ids)
    return ids.set(ids.is_in(["0", "0.0", "-1", "xNA"]), None)


def _by_handle() -> pl.Expr:
    handle = pl.when(_AUTHOR.is_null()).then("screen_name")
    return pl.when(handle.str.contains(f"^{HANDLE}$|^\\d+$")).then("@" + handle.str.to_lowercase())
