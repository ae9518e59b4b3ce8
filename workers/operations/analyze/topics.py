"""Find what is talked about: topics, and terms over time."""

from typing import Annotated, Literal, TypedDict

from pydantic import Field
lazy import numpy as np

from graph.results import topics
from graph.results.topics import TopicRun
from graph.snapshot.slice import Slice
from workers.operations.analyze.coordination import OneRun
from workers.operations.core import Context, Page, RemoteLimit, Role, operation
lazy from ml.analyses.topics.description import Topics, describe
lazy from ml.analyses.topics.model import find_topics
lazy from ml.analyses.topics.trends import Trends, trends
lazy from ml.text.settings import TextSettings

RUN = "/topics/runs/<id>"


class TopicSearch(Slice):
    count: int | None = Field(
        None,
        ge=2,
        le=200,
        description="How many topics; by default up to 20, by the posts' number.",
    )
    method: Literal["terms", "sentences"] = Field(
        "terms", description="`sentences` groups posts by meaning, and needs the text extra."
    )
    seed: int = Field(0, ge=0, lt=2**31)


class ShownRun(OneRun):
    typical: int = Field(3, ge=1, le=50, description="How many typical posts of each topic.")


class TermPage(Page, Slice):
    kind: Literal["word", "phrase", "hashtag", "domain", "link"] = "word"
    max_posts: Annotated[int, RemoteLimit(1_000_000)] = Field(
        100_000, ge=1, description="Count words and phrases in a sample of at most so many posts."
    )


class TopicRuns(TypedDict):
    runs: list[TopicRun]


@operation("POST /topics/runs", Role.writer, job=topics.TASK, example={"count": 10})
def start_topics(context: Context, request: TopicSearch) -> TopicRun:
    """Give each post a topic. The job's id is the run's."""
    snapshot = context.snapshot()
    is_inside = request.resolve(snapshot, context.db).posts(snapshot)
    posts = snapshot.tables.nodes["Tweet"].filter(is_inside).drop_nulls("text")
    context.report(f"Finding the topics of {posts.height:,} posts")
    encoder = TextSettings().text_encoder if request.method == "sentences" else None
    numbers = find_topics(posts["text"], posts["lang"], request.count, request.seed, encoder)
    context.report("Storing the topics")
    return topics.save(context.store, context.job.id, request.model_dump(), posts["key"], numbers)


@operation("GET /topics/runs", Role.reader, command="runs")
def list_topic_runs(context: Context) -> TopicRuns:
    """List the runs, newest first."""
    return {"runs": topics.runs(context.store)}


@operation(f"GET {RUN}", Role.reader, command="show")
def get_topics(context: Context, request: ShownRun) -> Topics:
    """Show a run's topics, with their distinctive terms, typical posts and timeline."""
    run = topics.get(context.store, request.id)
    snapshot = context.snapshot()
    return describe(snapshot, run, topics.topics_of(context.store, run, snapshot), request.typical)


@operation(f"DELETE {RUN}", Role.writer, command="remove", options={"id": "RUN"})
def remove_topic_run(context: Context, request: OneRun) -> TopicRun:
    """Remove a run. Slices that name one of its topics stop working."""
    topics.remove(context.store, run := topics.get(context.store, request.id))
    return run


@operation("GET /terms", Role.reader, command="terms")
def list_terms(context: Context, request: TermPage) -> Trends:
    """List the commonest words, phrases, hashtags, domains or links, with their use over time."""
    snapshot, page = context.snapshot(), slice(request.offset, request.offset + request.limit)
    tweets = np.flatnonzero(request.resolve(snapshot, context.db).posts(snapshot))
    return trends(snapshot, tweets, request.kind, page, request.max_posts)
