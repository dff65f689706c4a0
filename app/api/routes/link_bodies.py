"""What the link routes take and give."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from app import limits
from app.api.callers import NamedOwner
from app.links.model import Code, Domain, Link, LinkFields, LinkInput, Version
from app.links.writing import Status
from app.search.listing import ListRequest

Wait = Annotated[
    bool, Field(description="False answers at once, and leaves vectors to the backlog.")
]
Partial = Annotated[bool, Field(description="Store the good links even if others are rejected.")]
_IGNORED = "Ignored, so that the answer to a write can be sent back as it is."
_EXAMPLE: Any = {
    "code": "kids-26",
    "url": "https://shop.example/kids",
    "title": "Children's running shoes",
    "tags": ["shoes"],
}


class ListQuery(ListRequest):
    owner_id: NamedOwner = None


class _BesideTheLink(BaseModel):
    """What a body may hold that is not stored."""

    owner_id: NamedOwner = None
    status: Status | None = Field(None, description=_IGNORED)
    vectors_pending: bool | None = Field(None, description=_IGNORED)


class OwnedLink(_BesideTheLink, LinkInput):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})


class LinkPatch(_BesideTheLink, LinkFields):
    model_config = ConfigDict(json_schema_extra={"examples": [{"title": "Kids' running shoes"}]})

    def with_nulls_as_blanks(self) -> LinkFields:
        blanks = {"title": "", "notes": "", "tags": [], "metadata": {}}
        given = self.model_fields_set & blanks.keys()
        return self.model_copy(update={n: blanks[n] for n in given if getattr(self, n) is None})


class WriteBatch(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"links": [_EXAMPLE]}]}
    )

    # Checked one by one in the route, so that a partial batch can report on each.
    links: list[SkipValidation[OwnedLink]] = Field(max_length=limits.LINKS_PER_REQUEST)
    owner_id: NamedOwner = None
    partial: Partial = False
    wait: Wait = True


class LinkToDelete(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    code: Code
    domain: Domain = ""
    version: Version | None = None
    owner_id: NamedOwner = None


class DeleteBatch(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"links": [{"code": "kids-26"}]}]}
    )

    links: list[LinkToDelete] = Field(max_length=limits.LINKS_PER_REQUEST)
    owner_id: NamedOwner = None


class Result(BaseModel):
    """`skipped` means that the `version` came too late."""

    status: Literal[Status, "deleted", "missing"]
    code: str | None = None
    domain: str | None = None
    message: str | None = Field(None, description="Why the link was rejected.")


class BatchWritten(BaseModel):
    created: int
    updated: int
    unchanged: int
    skipped: int
    rejected: int
    vectors_pending: bool
    results: list[Result] = Field(description="One for each link, in order.")


class BatchDeleted(BaseModel):
    deleted: int
    missing: int
    skipped: int
    results: list[Result]


class OneWritten(Link):
    """The link as it now stands."""

    status: Status
    vectors_pending: bool
