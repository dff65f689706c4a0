"""What a search answers. Fields that were not asked for, or do not apply, are left out."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

Spans = list[tuple[int, int]]


class Highlights(BaseModel):
    """Where the query's words are: [start, end) in Unicode code points, by field."""

    code: Spans = []
    title: Spans = []
    url: Spans = []
    notes: Spans = Field([], description="Only within the hit's best passages.")
    tags: list[Spans] = Field([], description="One list for each tag.")


class Passage(BaseModel):
    text: str
    start: int = Field(description="Where the text starts in the notes.")
    end: int
    highlights: Spans = Field(description="Offsets into `text`.")


class Part(BaseModel):
    """What one ranked list gave a hit."""

    rank: int
    score: float | None = Field(description="BM25 for keyword, the cosine for vector.")
    weight: float
    share: float = Field(description="Of the fused score: weight / (k + rank).")


class HitExplanation(BaseModel):
    keyword: Part | None
    vector: Part | None
    combined: Part | None = Field(description="By similarity, BM25 and coverage together.")
    all_words: Part | None = Field(description="Among the links that hold every query word.")
    exact: bool = Field(description="The query is this link's code, short link or URL.")
    matched_words: list[str]
    coverage: float = Field(description="The share of the query's weight that those words hold.")
    similarity: float | None
    relevance: float | None = Field(description="What the gate holds against its threshold.")
    closest_passage: Passage | None = Field(description="The passage nearest in meaning.")
    rerank_score: float | None


class Hit(BaseModel):
    code: str
    domain: str = ""
    url: str = ""
    title: str = ""
    notes: str = ""
    tags: list[str] = []
    created_at: datetime | None = None
    metadata: dict[str, Any] = {}
    version: int | None = None
    score: float = Field(description="Orders one answer; not comparable between searches.")
    passages: list[Passage] = Field([], description="Best first. None if there are no notes.")
    highlights: Highlights | None = None
    explain: HitExplanation | None = None


class Explanation(BaseModel):
    model: str | None
    vector_plan: str | None
    k: float
    weights: dict[str, float]
    similarity_floor: float | None = Field(description="For a hit that holds no query word.")
    gated: int = Field(description="Candidates that the relevance gate turned away.")
    timings_ms: dict[str, float]


class Count(BaseModel):
    value: str
    count: int


class Facets(BaseModel):
    tags: list[Count]
    domains: list[Count]


class Answer(BaseModel):
    hits: list[Hit]
    has_more: bool
    reason: Literal["no_links", "nothing_relevant"] | None = Field(None, description="Why no hits.")
    message: str | None = None
    corrected_query: str | None = Field(None, description="What was searched for instead.")
    vectors_pending: bool = Field(False, description="Some links are not yet found by meaning.")
    degraded: bool = Field(False, description="A model failed, so its step was left out.")
    facets: Facets | None = None
    explain: Explanation | None = None


class Suggestions(BaseModel):
    suggestions: list[str]
