"""What an ingest did. It is also the JSON that the command prints."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field


def legible(text: str) -> str:
    """Without the surrogates that stand for undecodable bytes, which JSON cannot carry."""
    return text.encode(errors="replace").decode()


Legible = Annotated[str, BeforeValidator(legible)]


def place(file: str, part: str) -> str:
    return f"{file}/{part}" if part else file


class RowError(BaseModel):
    file: Legible
    line: int
    message: Legible


class SkippedRow(BaseModel):
    file: str
    line: int
    kind: str
    name: Legible


class FileReport(BaseModel):
    name: Legible
    format: str | None = None
    encoding: str | None = None
    date_order: str | None = Field(None, description="Given where the dates needed one.")
    columns: dict[str, str] = Field({}, description="The field that each column was taken for.")
    ignored_columns: list[str] = []
    rows: int = Field(0, description="Valid rows, before duplicates are merged.")
    error: str | None = Field(None, description="Why nothing was loaded from this file.")


class Report(BaseModel):
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    outdated: int = Field(0, description="Not written, because their version came late.")
    duplicates: int = 0
    conflicts: int = Field(0, description="Duplicates with another URL, and no version to decide.")
    rejected: int = 0
    skipped: int = Field(0, description="Not meant as web links, such as bookmarklets.")
    pruned: int = 0
    errors: list[RowError] = Field([], description="The first of the rejected rows.")
    skipped_rows: list[SkippedRow] = Field([], description="The first of the skipped rows.")
    conflict_rows: list[RowError] = Field([], description="The first of the conflicts.")
    links: int = Field(0, description="Distinct valid links in the files.")
    owners: int = 0
    vectors_pending: int = 0
    files: list[FileReport] = []
    dry_run: bool = False
    would_prune: int | None = None
    preview: list[dict[str, Any]] = Field([], description="A dry run's first links.")

    @property
    def whole(self) -> bool:
        """Whether every row of every file loaded."""
        return not self.rejected and not any(file.error for file in self.files)
