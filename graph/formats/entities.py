"""Hashtags, links and mentions: found in text, and brought to one spelling."""

import hashlib
import re
from urllib.parse import quote, urlsplit, urlunsplit

import polars as pl

from graph.batch import MAX_KEY_BYTES

_WORD = r"[\p{L}\p{M}\p{Nd}_\u200c\u200d]"
_URL = r"(?i)https?://[^\s<>\"，。、！？（）「」【】]+"
# Each match starts with the character before the sign, since Polars cannot look behind. One that
# ends in an ellipsis was cut short.
_TAG = rf"(?:^|[^\p{{L}}\p{{Nd}}_&/])[#＃]{_WORD}+…?"
# A Bluesky handle is a domain name.
_MENTION = r"(?:^|[^A-Za-z0-9_/@])[@＠][A-Za-z0-9_]+(?:(?:[.-][a-z0-9]+)+\.[a-z]{2,}\b)?…?"
_TRACKING = re.compile(
    r"(?i)(utm_\w*|fbclid|gclid|dclid|gbraid|wbraid|msclkid|twclid|yclid|igshid|igsh|mc_[ce]id"
    r"|ref_src|ref_url|_hsenc|_hsmi|mkt_tok|__twitter_impression)(=|$)"
)
_X = ("twitter.com", "x.com", "mobile.twitter.com", "mobile.x.com")
_SHARE_CODES = {
    **dict.fromkeys(_X, ("s=", "t=")),
    **dict.fromkeys(("youtu.be", "youtube.com", "open.spotify.com"), ("si=", "feature=")),
}
STATUS = r"^https?://(?:www\.|mobile\.)?(?:twitter|x)\.com/(?:#!/)?[\w/]+?/status(?:es)?/(\d+)"
_MEDIA = rf"{STATUS}/(?:photo|video)/\d|^https?://pic\.(?:twitter|x)\.com/"


def from_text(tweets: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The `tags`, `links` and `mentions` in the `text` of each `id`.

    Columns whose names start with an underscore are carried along.
    """
    tables = find(tweets)
    return tables | {"links": expand(tables["links"])}


def find(tweets: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """As `from_text`, but with the links still to `expand`."""
    kept = (pl.col("id").alias("tweet_id"), pl.col("^_.*$"))
    text = pl.col("text").cast(pl.String)
    # The handle that leads a retweet names its author, and is no mention.
    words = text.str.replace_all(rf"^RT @\w+:|{_URL}", " ").str.normalize("NFC")

    def matches(source: pl.Expr, pattern: str, name: str, *more: pl.Expr) -> pl.DataFrame:
        found = tweets.select(*kept, *more, source.str.extract_all(pattern).alias(name))
        return found.explode(name).filter(~pl.col(name).str.ends_with("…"))

    def unsigned(name: str) -> pl.Expr:
        return pl.col(name).str.replace(r"(?s)^.*[#＃@＠]", "")

    url = pl.col("url").str.strip_chars_end(".,;:!?'’”]}")
    unpaired = url.str.count_matches(r"\)") > url.str.count_matches(r"\(")
    url = pl.when(unpaired).then(url.str.replace(r"[.,;:!?]*\)$", "")).otherwise(url)
    return {
        "tags": matches(words, _TAG, "tag")
        .with_columns(unsigned("tag"))
        .filter(pl.col("tag").str.contains(r"\p{L}")),
        "links": matches(text, _URL, "url", pl.col("^quote_of_id$")).with_columns(url),
        "mentions": matches(words, _MENTION, "handle").with_columns(unsigned("handle")),
    }


def expand(links: pl.DataFrame) -> pl.DataFrame:
    """Give each `url` its canonical form and `domain`. Drop a post's own media and quote links."""
    urls = links["url"].drop_nulls().unique()
    forms = pl.DataFrame(
        [(url, *form) for url in urls if (form := canonical(url))],
        dict.fromkeys(("url", "canonical", "domain"), pl.String),
        orient="row",
    )
    url = pl.col("url")
    links = links.join(forms, on="url", maintain_order="left").with_columns(url="canonical")
    own = (pl.col(name) for name in ("tweet_id", "quote_of_id") if name in links.columns)
    is_own = pl.any_horizontal(url.str.extract(STATUS) == column for column in own)
    links = links.filter(~is_own.fill_null(False), ~url.str.contains(_MEDIA))
    return links.drop("canonical", "quote_of_id", strict=False)


def canonical(url: str) -> tuple[str, str] | None:
    """A web link without tracking parameters, and its domain; None for anything else."""
    url = re.sub(r"\s", lambda space: quote(space[0]), url.strip())
    try:
        parts = urlsplit(url if re.match(r"(?i)[a-z][a-z0-9+]*:(?!\d)", url) else f"http://{url}")
        host, port = (parts.hostname or "").rstrip("."), parts.port
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w-]+(\.[\w-]+)+", host):
        return None
    domain = host.removeprefix("www.")
    codes = _SHARE_CODES.get(domain, ())
    pairs = (p for p in parts.query.split("&") if p and not _TRACKING.match(p))
    url = urlunsplit(
        (
            parts.scheme,
            host if port in (None, 80, 443) else f"{host}:{port}",
            "" if parts.path == "/" else parts.path,
            "&".join(pair for pair in pairs if not pair.startswith(codes)),
            # Only a route names another page; other fragments are places in one, or share codes.
            parts.fragment if parts.fragment.startswith(("!", "/")) else "",
        )
    )
    return (url, domain) if len(url.encode()) <= MAX_KEY_BYTES else None


def digest(author: str, text: str) -> str:
    """The id of a post whose source gives none."""
    key = f"{author}\n{text}".encode(errors="replace")
    return f"text:{hashlib.sha256(key).hexdigest()[:32]}"
