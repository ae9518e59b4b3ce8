"""Two circles who retweet their own posts about their own subjects, and 25 pairs beside them."""

from graph.state import jobs
from tests.graphs import put
from workers.operations.analyze.network import NetworkAnalysis, analyze_network
from workers.operations.core import Context

BAKERS, SAILORS = [f"b{n}" for n in range(12)], [f"s{n}" for n in range(8)]
SUBJECTS = {"b": ("sourdough", "bread", "oven.example"), "s": ("regatta", "sail", "sea.example")}
PAIRS = 25


def put_circles(db):
    tweets, tags, links, retweets = [], [], [], [("b0", "s0-0", "retweet", 9000)]
    for circle in (BAKERS, SAILORS):
        word, tag, domain = SUBJECTS[circle[0][0]]
        for place, author in enumerate(circle):
            id, at = f"{author}-0", 100 * place
            text = f"Today {word} for the {author}x people"
            tweets.append({"id": id, "author_id": author, "created_at": at, "text": text})
            tags += [(id, tag), (id, "all")]
            links.append((id, f"https://{domain}/{place % 2}", domain))
            retweets += [(fan, id, "retweet", at + 50) for fan in circle[:4] if fan != author]
    for n in range(PAIRS):
        tweets.append({"id": f"p{n}", "author_id": f"x{n}", "created_at": 5000})
        retweets.append((f"y{n}", f"p{n}", "retweet", 6000))
    labels = [("b0", "bot"), ("b1", "human"), ("b2", "human")]
    put(db, tweets=tweets, tags=tags, links=links, engagements=retweets, labels=labels)


def analyze(db, **options):
    request = NetworkAnalysis(**options)
    with jobs.here(db, analyze_network.job, request.model_dump()) as job:
        job.result = analyze_network.run(Context(db=db, job=job), request)
    return job.result
