"""What the tests and the long trial of the X collector share."""

import csv
import json

from graph.core.clock import iso
from tests.workers.collect.x.simulator.accounts import CLIENT_ID, CLIENT_SECRET

# A time at the start of a ten-minute window.
PAST = 1_700_000_400_000
# Percent of all posts, and the tokens for it in table 3.1 of Alhosseini (2023).
THESIS = {1: 8, 5: 41, 10: 81, 20: 195, 50: 629, 90: 1872, 95: 2342, 99: 3402}


def stored_posts(db):
    """The ids of the posts that were collected. A retweet's is on its edge."""
    query = """
        MATCH (t:Tweet) WHERE t.collected RETURN t.id AS id
        UNION MATCH ()-[r:RETWEETED]->() UNWIND r.records AS id RETURN id
    """
    return {row["id"] for row in db.read(query)}


def user_token(x, user):
    """As `collect tokens add` takes it."""
    client = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
    return json.dumps(x.accounts.user_token(user) | client)


def period(seconds, start=PAST):
    return "--from", iso(start), "--to", iso(start + round(1000 * seconds))


def write_shares(path, world):
    """The world's true shares, before any outage."""
    rows = [
        (number, worker, sequence, center.busy * center.more**sequence)
        for number, center in world.datacenters.items()
        for worker in center.workers
        for sequence in range(20)
    ]
    total = sum(row[3] for row in rows)
    with path.open("w") as file:
        file.write("datacenter,worker,sequence,percent_of_tweets\n")
        csv.writer(file).writerows((*row[:3], 100 * row[3] / total) for row in rows)
    return path


def write_sample(path, world, start, end):
    """What a stream of that period would have saved."""
    ids = world.between(start, end, world.sampled)
    path.write_text("".join(json.dumps({"data": world.post(str(id))}) + "\n" for id in ids))
    return path
