"""Which posts and users exist. A hash decides, so any period can be asked about in any order."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

EPOCH = 1288834974657
AUTHORS = 300


@dataclass(frozen=True)
class Datacenter:
    """A worker makes a post in a millisecond with the chance `busy`, and each next with `more`."""

    workers: tuple[int, ...]
    busy: float
    more: float


# About 6,000 posts a second from 28 servers, in the manner of 2022.
LARGE = {
    13: Datacenter(tuple(range(8)), 0.075, 0.68),
    11: Datacenter(tuple(range(10)), 0.055, 0.79),
    10: Datacenter(tuple(range(10)), 0.040, 0.70),
}
# So few servers that ten calls a second cover a sixth of all posts.
SMALL = {
    13: Datacenter((0,), 0.16, 0.5),
    11: Datacenter((4, 5), 0.08, 0.5),
    10: Datacenter((5, 6), 0.06, 0.5),
}


@dataclass
class World:
    datacenters: dict[int, Datacenter] = field(default_factory=lambda: SMALL)
    # The milliseconds of each second that the stream has.
    sampled: range = range(657, 667)
    # From this time on datacenter 13 is down, and datacenter 11 takes its posts.
    outage: int = 2**62
    # Ids of posts or users, and the kind of error that they give.
    gone: dict[str, str] = field(default_factory=dict)
    withheld: set[str] = field(default_factory=set)
    protected: set[str] = field(default_factory=set)
    # How many users each list has.
    list_length: int = 25

    def exists(self, ids):
        ids = np.asarray(ids, np.uint64)
        times, sequence = (ids >> 22) + EPOCH, ids & 4095
        mixed = (ids >> 12) * np.uint64(0x9E3779B97F4A7C15)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            mixed = (mixed ^ mixed >> 29) * np.uint64(factor)
        chance, down = np.zeros(len(ids)), times >= self.outage
        for number, center in self.datacenters.items():
            here = (ids >> 17 & 31 == number) & np.isin(ids >> 12 & 31, center.workers)
            load = np.where(down, {13: 0, 11: self._takeover()}.get(number, 1), 1)
            chance += here * load * center.busy * center.more**sequence
        return (mixed / 2**64 < chance) & (sequence < 40)

    def _takeover(self):
        posts = {n: len(c.workers) * c.busy / (1 - c.more) for n, c in self.datacenters.items()}
        return 1 + posts[13] / posts[11]

    def between(self, start, end, milliseconds=range(1000)):
        """The ids of all posts in [start, end), in order."""
        times = np.arange(start, end)
        times = times[np.isin(times % 1000, milliseconds)]
        servers = [n << 17 | w << 12 for n, c in self.datacenters.items() for w in c.workers]
        ids, found = ((times[:, None] - EPOCH) << 22 | np.array(servers)).ravel(), []
        while len(ids := ids[self.exists(ids)]):
            found.append(ids)
            ids = ids + 1
        return np.sort(np.concatenate([ids, *found]))

    def post(self, id):
        """With every field. One in five is a retweet, and one in ten a reply."""
        number = int(id)
        made = datetime.fromtimestamp(((number >> 22) + EPOCH) / 1000, UTC)
        kind = (number >> 22) % 10
        post = {
            "id": id,
            "text": f"Simulated post {id}\u2028#simulated",
            "edit_history_tweet_ids": [id],
            "author_id": str(1000 + number % 9973 % AUTHORS),
            "created_at": made.isoformat(timespec="seconds").replace("+00:00", ".000Z"),
            "lang": "en",
            "entities": {"hashtags": [{"tag": "simulated"}]},
            "public_metrics": {"retweet_count": kind, "like_count": 2 * kind},
        }
        if kind < 3 and number > 2**40:
            target = {"type": "retweeted" if kind else "replied_to", "id": str(500 + number % 7)}
            post["referenced_tweets"] = [target]
        return post | self._withheld(id)

    def user(self, id):
        return {
            "id": id,
            "username": f"user_{id}",
            "name": f"Simulated {id}",
            "created_at": "2015-01-01T00:00:00.000Z",
            "protected": id in self.protected,
            "public_metrics": {"followers_count": self.list_length, "tweet_count": 3},
        } | self._withheld(id)

    def listed(self, kind, id):
        """The users of one of the four lists of a user or a post."""
        first = 10_000 * (2 + len(kind)) + int(id) % 97
        return [str(first + place) for place in range(self.list_length)]

    def _withheld(self, id):
        return {"withheld": {"country_codes": ["DE"]}} if id in self.withheld else {}
