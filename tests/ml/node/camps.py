"""Three made-up camps, whose accounts mostly follow, retweet and write like their own."""

import numpy as np

CAMPS = ["blue", "green", "red"]
SIZE = 120


def camp_of(id):
    return CAMPS[int(id.partition("-")[2]) % 3]


def tables():
    """For `put`. Account `user-N` wrote `post-N`, and both are in the camp N modulo 3."""
    random = np.random.default_rng(0)

    def near(number):
        """Another account's number, four times in five of the same camp."""
        other = int(random.integers(SIZE))
        return other - other % 3 + number % 3 if random.random() < 0.8 else other

    def text(number):
        own = (f"{CAMPS[near(number) % 3]}{random.integers(4)}" for _ in range(4))
        return f"we say {' '.join(own)}"

    numbers = range(SIZE)
    return {
        "users": [
            {"id": f"user-{n}", "followers_count": int(random.poisson(10 * 2 ** (n % 3)))}
            for n in numbers
        ],
        "follows": [(f"user-{n}", f"user-{near(n)}") for n in numbers for _ in range(6)],
        "tweets": [
            {"id": f"post-{n}", "author_id": f"user-{n}", "text": text(n), "created_at": 60 * n}
            for n in numbers
        ],
        "tags": [{"tweet_id": f"post-{n}", "tag": f"tag{near(n) % 3}"} for n in numbers],
        "engagements": [
            (f"user-{n}", f"post-{near(n)}", "retweet", 10_000 + n)
            for n in numbers
            for _ in range(3)
        ],
    }
