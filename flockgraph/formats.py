"""The interface of a file reader of your own."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, BinaryIO


class Reader(ABC):
    """Reads one format for `flockgraph load`. Compressed files and archives come unpacked."""

    @abstractmethod
    def matches(self, name: str, head: bytes) -> bool:
        """Whether a file with this name and these first 512 bytes is of this format.

        It is asked about every file, before flockgraph's own readers are.
        """

    @abstractmethod
    def read(self, file: BinaryIO) -> Iterable[dict[str, Any]]:
        """The file's records, each loaded as a line of JSON would be.

        A record is a row of the users, tweets, follows, engagements or labels table, and is told by
        its keys, as in `{"follower_id": "1", "followed_id": "2"}`. Times may be `datetime`s.
        """
