"""Collection from Bluesky and X."""

from urllib.parse import urlsplit


def is_loopback(url: str) -> bool:
    """Whether the address is on this machine, and so must not go through a proxy."""
    return urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")
