"""What the jobs of every task return, as it is stored and sent."""

from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field

# Each metric's value, under `overall` and under each target of a task that has several.
Metrics = dict[str, dict[str, float]]
WholeLists = Annotated[
    dict[str, Metrics],
    Field(description="Among all candidates: `audience`, `recommendations` and `validation`."),
]


class Challenge(TypedDict):
    """A retrained model against the active one, on outcomes that neither had seen."""

    outcomes: int
    won: bool
    why: str
    challenger: NotRequired[float]
    champion: NotRequired[float]
    against: NotRequired[Annotated[str, Field(description="The id of the active model.")]]


class LiveQuality(TypedDict):
    """A model's metrics on outcomes that came after its training."""

    outcomes: int
    metrics: dict[str, float]
    at: NotRequired[Annotated[str, Field(description="When it was measured.")]]
    since: NotRequired[str]
    until: NotRequired[str]


class Drift(TypedDict):
    """One input of an imported model, with its median where that was `trained` and `here`."""

    input: str
    distance: Annotated[float, Field(description="From 0 for alike to about 1 for no overlap.")]
    trained: float
    here: float


class Import(TypedDict):
    """How a model from another study suited this graph when it came."""

    at: str
    lacking: Annotated[list[str], Field(description="Its inputs that this graph does not have.")]
    drift: list[Drift]


class Confusion(TypedDict):
    classes: list[str]
    counts: Annotated[
        list[list[int]],
        Field(description="A row for each true class, a column for each predicted."),
    ]


class Card(TypedDict, total=False):
    """A trained model's description. The training, its job and the registry each add fields."""

    id: str
    task: str
    name: Annotated[str, Field(description="The kind of model.")]
    trained_at: str
    seconds: float
    calibrated: Annotated[bool, Field(description="Whether scores are chances, or only rank.")]
    actions: Annotated[list[str], Field(description="Those that a model of pairs scores.")]
    setup: dict[str, Any]
    settings: dict[str, Any]
    data: dict[str, Any]
    metrics: Annotated[dict[str, Any], Field(description="On `validation` and `test`, by model.")]
    confusion: Annotated[Confusion, Field(description="On the test if it has one, else on folds.")]
    skipped: Annotated[dict[str, str], Field(description="Why each model was left out.")]
    lacked: Annotated[list[str], Field(description="Its inputs that the graph did not have.")]
    notes: list[str]
    lists: WholeLists
    challenge: Challenge
    imported: Import
    job: str
    request: dict[str, Any]
    graph: Annotated[str, Field(description="A fingerprint of the graph that it learned from.")]
    format: int
    files: Annotated[dict[str, str], Field(description="The SHA-256 of each of its files.")]
    active: bool
    live: Annotated[list[LiveQuality], Field(description="Its quality since its training.")]


class Comparison(TypedDict, total=False):
    """Models that were tested on the same rows."""

    task: str
    calibrated: bool
    seed: int
    data: dict[str, Any]
    best: Annotated[str, Field(description="The model that validation data alone would choose.")]
    chosen: Annotated[list[str], Field(description="That model for each run.")]
    models: dict[str, dict[str, Any]]
    skipped: Annotated[dict[str, str], Field(description="Why each model was left out.")]
    notes: list[str]
    lists: WholeLists
    details: Annotated[str, Field(description="The store's key for all this with its curves.")]
    rows: Annotated[str, Field(description="The store's key for the test rows.")]


class Share(TypedDict):
    """A class's share among the scored, corrected for the model's errors, with a 95% interval."""

    label: str
    count: Annotated[int, Field(description="How many have it as their likeliest class.")]
    share: float
    low: float
    high: float


class Scoring(TypedDict):
    """What a scoring of accounts or posts gave."""

    model: str
    scored: int
    too_little_known: int
    trained_on: str
    caveat: str
    batch: NotRequired[Annotated[str, Field(description="The store's key for the scores.")]]
    shares: NotRequired[list[Share]]
    slice: NotRequired[Annotated[str, Field(description="What the shares are of, in words.")]]
