"""What a search, or a request like one, may ask for."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from app import limits
from app.links.model import Code, Domain, Moment, Tags, drop_nul

Mode = Literal["hybrid", "keyword", "vector"]
HitField = Literal[
    "code", "domain", "url", "title", "notes", "tags", "created_at", "metadata", "version",
    "passages", "highlights",
]  # fmt: skip
QueryText = Annotated[str, Field(max_length=limits.QUERY), BeforeValidator(drop_nul)]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _split_at_commas(value: Any) -> Any:
    names = _listed(value)
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return [part.strip() for name in names for part in name.split(",")]
    return names


TagFilter = Annotated[Tags, BeforeValidator(_listed)]


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    tags: TagFilter = Field([], description="Links that have all of these tags, in any case.")
    tags_any: TagFilter = Field([], description="Links that have one or more of these tags.")
    tags_none: TagFilter = Field([], description="Links that have none of these tags.")
    domain: Domain | None = Field(None, description="The short link's domain; may be empty.")
    created_after: Moment | None = Field(None, description="At or after this moment.")
    created_before: Moment | None = Field(None, description="Before this moment.")


class Page(Filters):
    """What a search and a request for similar links have in common."""

    limit: int = Field(10, ge=1, le=limits.PAGE)
    offset: int = Field(0, ge=0, lt=limits.DEPTH)
    min_similarity: float | None = Field(
        None,
        ge=-1,
        le=1,
        description="A cosine that replaces the relevance gate; -1 turns it off. In hybrid mode,"
        " exact matches and links that hold every word stay.",
    )
    exact: bool = Field(False, description="Compare with every vector, however many there are.")
    passages: int = Field(1, ge=0, le=20, description="The most passages that a hit carries.")
    fields: Annotated[list[HitField] | None, BeforeValidator(_split_at_commas)] = Field(
        None, description="What a hit holds beside its code and score; everything by default."
    )

    @property
    def end(self) -> int:
        return self.offset + self.limit

    def has_more(self, ranked: int) -> bool:
        """Whether there is a next page, if this many links were ranked."""
        return self.end < min(ranked, limits.DEPTH)

    def shows_passages(self) -> bool:
        return self.fields is None or not {"passages", "highlights"}.isdisjoint(self.fields)

    @model_validator(mode="after")
    def _within_depth(self) -> Self:
        if self.end > limits.DEPTH:
            raise ValueError(f"offset + limit must be at most {limits.DEPTH}")
        return self


class SearchOptions(Page):
    q: QueryText = Field("", examples=["sneakers for kids"])
    mode: Mode = "hybrid"
    syntax: Literal["web", "plain"] = Field(
        "web", description='`plain` turns off "phrases" and -exclusions.'
    )
    correct: bool = Field(True, description="Whether typing mistakes are corrected.")
    explain: bool = Field(
        False, description="Show how each hit got its place, and each step's time."
    )
    rerank: bool = Field(False, description="Reorder the first hits with a cross-encoder.")
    rerank_depth: int = Field(30, ge=20, le=50)
    k: float | None = Field(
        None, gt=0, le=10_000, description="RRF's constant: 5, or 60 with a weight."
    )
    keyword_weight: float | None = Field(
        None, ge=0, le=1_000, description="Either weight gives plain weighted RRF; the other is 1."
    )
    vector_weight: float | None = Field(None, ge=0, le=1_000)
    depth: int = Field(100, ge=1, le=limits.DEPTH, description="Candidates from each leg.")
    facets: bool = Field(False, description="Also count the tags and domains of the best hits.")

    def own_vector(self) -> tuple[list[float], str | None] | None:
        """The vector that the caller brought, and the model that they say made it."""
        return None

    @model_validator(mode="after")
    def _has_a_query(self) -> Self:
        if not self.q.strip() and (self.own_vector() is None or self.mode == "keyword"):
            raise ValueError("q: must not be empty")
        return self


class SearchRequest(SearchOptions):
    vector: list[float] | None = Field(
        None,
        max_length=limits.DIMENSIONS,
        description="The query's own vector, by the model in use.",
    )
    model: QueryText | None = Field(None, description="The model of `vector`; another is refused.")

    def own_vector(self) -> tuple[list[float], str | None] | None:
        return None if self.vector is None else (self.vector, self.model)


class SimilarRequest(Page):
    code: Code
    link_domain: Domain | None = Field(
        None,
        description="The given link's domain. Without this, `domain` names it and is no filter.",
    )


class SuggestRequest(Filters):
    q: QueryText = Field(examples=["newsl"])
    limit: int = Field(8, ge=1, le=20)
