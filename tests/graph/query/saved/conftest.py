import pytest

from tests.graphs import DAY, put
from tests.support import empty

HOUR = 3600
LINK, OTHER_LINK = "https://example.org/a", "https://example.net/b"


def tweet(id, author, at, **more):
    fields = {"id": id, "author_id": author, "created_at": at, "text": f"text {id}"}
    return fields | {"collected": True} | more


@pytest.fixture(scope="module")
def graph(server):
    """Users 1 to 5 with the handles user_a to user_e. 4 is labelled a bot and 5 scores as one."""
    empty(server)
    put(
        server,
        users=[
            {"id": str(n), "screen_name": f"User_{letter}", "followers_count": 10 * n}
            for n, letter in enumerate("abcde", 1)
        ],
        tweets=[
            tweet("11", "1", 0),
            tweet("12", "1", DAY),
            tweet("21", "2", 60, collected=None),
            tweet("31", "3", 100, reply_to_id="11"),
            tweet("22", "2", 200, reply_to_id="31"),
            tweet("51", "5", HOUR + 5, quote_of_id="11"),
        ],
        tags=[("11", "Sun"), ("12", "sun"), ("21", "sun"), ("11", "rain"), ("31", "wind")],
        links=[
            ("21", LINK, "example.org"),
            ("11", LINK, "example.org"),
            ("12", OTHER_LINK, "example.net"),
        ],
        follows=[("3", "1", 0), ("4", "1"), ("5", "1"), ("4", "2"), ("5", "2"), ("1", "2", 9)],
        engagements=[
            ("4", "11", "retweet", 10),
            ("4", "12", "retweet", DAY + 10),
            ("4", "21", "retweet", 70),
            ("5", "11", "retweet", 20),
            ("2", "11", "retweet", HOUR + 30),
            ("1", "51", "retweet", HOUR + 60),
            ("3", "11", "like", 40),
            ("3", "21", "like", 90),
        ],
        labels=[("4", "bot"), ("2", "human")],
    )
    server.write(
        """
        UNWIND [['1', 0.1, 0, 0.5], ['2', 0.9, 0, 0.2], ['3', 0.2, 0, 0.3], ['4', 0.4, 1, 0.1],
            ['5', 0.8, 1, 0.4]] AS row
        MATCH (u:User {id: row[0]})
        SET u.bot_score = row[1], u.community = row[2], u.pagerank = row[3]
        """
    )
    server.write(
        """
        UNWIND [['3', '11', 0.9, 30], ['3', '21', 0.8, 95], ['3', '12', 0.2, 30],
            ['4', '11', 0.2, 30]] AS row
        MATCH (u:User {id: row[0]}), (t:Tweet {id: row[1]})
        CREATE (u)-[:PREDICTED {model: 'm', like: row[2],
            at: datetime('2024-01-01T00:00Z') + duration({seconds: row[3]})}]->(t)
        """
    )
    server.write(
        """
        MATCH (a:User {id: '4'}), (b:User {id: '5'})
        UNWIND [['old', 2023, 3], ['new', 2024, 2]] AS row
        CREATE (:CoordinationRun {id: row[0], created_at: datetime({year: row[1]})}),
            (a)-[:COORDINATED_WITH {run: row[0], kind: 'retweet', weight: row[2], expected: 0.5,
                group: 1}]->(b)
        """
    )
    return server
