"""Hashtags, links and mentions: found in text, and brought to one spelling."""

import hashlib

import polars as pl

from graph.ingest.batch import MAX_KEY_BYTES

_WORD = r"[\p{L}\p{M}\p{Nd}_\u200c\u200d]"
_URL = r"(?i)https?://[^\s<>\"，。、！？（）「」【】]+"
# Each match starts with the character before the sign, since Polars cannot look behind. One that
# ends in an ellipsis was cut short.
_TAG = rf"(?:^|[^\p{{L}}\p{{Nd}}_&/])[#＃]{_WORD}+…?"
# A Bluesky handle is a domain name.
_MENTION = r"(?:^|[^A-Za-z0-9_/@])[@＠][A-Za-z0-9_]+(?:(?:[.-][a-z0-9]+)+\.[a-z]{2,}\b)?…?"
_SIGNS = {"tags": ["#", "＃"], "links": ["://"], "mentions": ["@", "＠"]}
_PARTS = (
    r"^(?:(?<scheme>(?i:https?))://(?:[^/?#@]*@)?)?"
    r"(?<host>[^./?#:@%\[\]<>]+(?:\.[^./?#:@%\[\]<>]+)+)\.?(?<port>:[0-9]*)?"
    r"(?<path>/[^?#]*)?(?:\?(?<query>[^#]*))?(?<fragment>#.*)?$"
)
# A link that is canonical as it stands. Most are, and taking them apart is slow.
_PLAIN = r"^https?://[a-z0-9-]+(\.[a-z0-9-]+)+/[^?#\s]+$"
_TRACKING = (
    r"(?i)^(utm_\w*|fbclid|gclid|dclid|gbraid|wbraid|msclkid|twclid|yclid|igshid|igsh|mc_[ce]id"
    r"|ref_src|ref_url|_hsenc|_hsmi|mkt_tok|__twitter_impression|)(=|$)"
)
# Parameters that track only on these domains.
_SHARE_CODES = {
    r"^(mobile\.)?(twitter|x)\.com$": r"&(s|t)=[^&]*",
    r"^(youtu\.be|(m\.)?youtube\.com|open\.spotify\.com)$": r"&(si|feature)=[^&]*",
}
STATUS = r"^https?://(?:www\.|mobile\.)?(?:twitter|x)\.com/(?:#!/)?[^?#]+?/status(?:es)?/([0-9]+)"
_MEDIA = rf"{STATUS}/(?:photo|video)/\d|^https?://pic\.(?:twitter|x)\.com/"


def from_text(tweets: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The `tags`, `links` and `mentions` in the `text` of each `id`.

    Columns whose names start with an underscore are carried along.
    """
    tables = find(tweets)
    return tables | {"links": expand(tables["links"])}


def find(tweets: pl.DataFrame, only: dict[str, pl.Series] | None = None) -> dict[str, pl.DataFrame]:
    """As `from_text`, but the links are as written, and must still go through `expand`.

    `only` says for each of the three tables which rows to search.
    """
    carried = (pl.col("id").alias("tweet_id"), pl.col("^_.*$"))
    text = pl.col("text").cast(pl.String)
    # The handle that leads a retweet names its author, and is no mention.
    words = text.str.replace_all(rf"^RT @\w+:|{_URL}", " ").str.normalize("NFC")

    def matches(table: str, source: pl.Expr, pattern: str, name: str) -> pl.LazyFrame:
        rows = tweets.lazy().filter(only[table] if only else True)
        rows = rows.filter(text.str.contains_any(_SIGNS[table]))
        more = [pl.col("^quote_of_id$")] if table == "links" else []
        matched = rows.select(*carried, *more, source.str.extract_all(pattern).alias(name))
        return matched.explode(name).filter(~pl.col(name).str.ends_with("…"))

    def unsigned(name: str) -> pl.Expr:
        return pl.col(name).str.replace(r"(?s)^.*[#＃@＠]", "")

    url = pl.col("url").str.strip_chars_end(".,;:!?'’”]}")
    unpaired = url.str.count_matches(r"\)") > url.str.count_matches(r"\(")
    url = pl.when(unpaired).then(url.str.replace(r"[.,;:!?]*\)$", "")).otherwise(url)
    tables = {
        "tags": matches("tags", words, _TAG, "tag")
        .with_columns(unsigned("tag"))
        .filter(pl.col("tag").str.contains(r"\p{L}")),
        "links": matches("links", text, _URL, "url").with_columns(url),
        "mentions": matches("mentions", words, _MENTION, "handle").with_columns(unsigned("handle")),
    }
    return dict(zip(tables, pl.collect_all(tables.values()), strict=True))


def without_short_links(links: pl.DataFrame) -> pl.DataFrame:
    """Drop X's own short links, which hide whether they lead to the post's media or elsewhere."""
    return links.filter(~pl.col("url").str.contains("://t.co/", literal=True))


def expand(links: pl.DataFrame) -> pl.DataFrame:
    """Give each `url` its canonical form and `domain`. Drop a post's own media and quote links."""
    links = links.join(_canonical(links), on="url", maintain_order="left")
    own_ids = (pl.col(name) for name in ("tweet_id", "quote_of_id") if name in links.columns)
    is_own = pl.any_horizontal(pl.col("status") == column for column in own_ids).fill_null(False)
    links = links.filter(~is_own).with_columns(url="canonical")
    return links.drop("canonical", "status", "quote_of_id", strict=False)


def _canonical(links: pl.DataFrame) -> pl.DataFrame:
    """Each web link without tracking parameters, its domain, and the `status` id in one to X."""
    parts = pl.col("url").str.strip_chars().str.replace_all(r"\s", "%20").str.extract_groups(_PARTS)
    host = pl.col("host").str.to_lowercase()
    domain, query, url = pl.col("domain"), pl.col("query"), pl.col("canonical")
    cleaned = [
        pl.when(domain.str.contains(site)).then(("&" + query).str.replace_all(codes, ""))
        for site, codes in _SHARE_CODES.items()
    ]
    pairs = pl.coalesce(*cleaned, query).str.split("&")
    canonical = pl.concat_str(
        pl.col("scheme").str.to_lowercase().fill_null("http") + "://" + host,
        pl.col("port").replace([":", ":80", ":443"], None),
        pl.col("path").replace("/", None),
        ("?" + pairs.list.filter(~pl.element().str.contains(_TRACKING)).list.join("&")).replace(
            "?", None
        ),
        # Only a route names another page; other fragments are places in one, or share codes.
        pl.col("fragment").str.extract("^(#[!/].*)"),
        ignore_nulls=True,
    )
    urls = links.select(pl.col("url").unique())
    distinct = urls.with_columns(is_plain=pl.col("url").str.contains(_PLAIN)).lazy()
    plain = distinct.filter("is_plain").select(
        "url",
        domain=pl.col("url").str.splitn("/", 4).struct[2].str.strip_prefix("www."),
        canonical="url",
    )
    others = (
        distinct.remove("is_plain")
        .with_columns(parts.struct.unnest())
        .drop_nulls("host")
        .with_columns(domain=host.str.strip_prefix("www."))
        .select("url", "domain", canonical=canonical)
    )
    return (
        pl.concat([plain, others])
        .filter(url.str.len_bytes() <= MAX_KEY_BYTES, ~url.str.contains(_MEDIA))
        .with_columns(status=url.str.extract(STATUS))
        .collect()
    )


def digest(author: str, text: str, kind: str = "text") -> str:
    """An id for a post whose source gives none, made from its author and text."""
    key = f"{author}\n{text}".encode(errors="replace")
    return f"{kind}:{hashlib.sha256(key).hexdigest()[:32]}"
