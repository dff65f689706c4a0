import pytest

from app.ingest import pipeline
from app.ingest.records import ReadOptions
from app.ingest.sources import Source


def no_database():
    raise AssertionError("a dry run must not need the database")


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Dry-runs text, bytes or a path. The report's `preview` holds every link."""
    monkeypatch.setattr(pipeline, "_PREVIEW_LINKS", None)

    def run(content, owner_id=None, rejects=None, **reading):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "input"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        options = pipeline.IngestOptions(
            owner_id, ReadOptions(**reading), dry_run=True, rejects=rejects
        )
        return pipeline.ingest(no_database, [Source(path.name, path)], options)

    return run


@pytest.fixture
def column(read):
    """One field of each link, from content that must load whole."""

    def run(content, field, **reading):
        report = read(content, **reading)
        assert report.whole, (report.errors, report.files)
        return [link[field] for link in report.preview]

    return run


@pytest.fixture
def refusal(read):
    """Why a file is refused."""

    def run(content, **reading):
        report = read(content, **reading)
        assert report.links == 0
        return report.files[0].error

    return run
