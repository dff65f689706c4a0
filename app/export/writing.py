"""Every link of some owners, streamed as JSON Lines or CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from datetime import UTC
from typing import Any, Literal

import orjson

from app.context import Snip
from app.export.cells import to_cell
from app.links.reading import link_batches, owners_with_links
from app.links.row import PUBLIC_FIELDS
from app.vectors.models import active_model
from app.vectors.passages import read_vectors

Format = Literal["jsonl", "csv"]
Exported = dict[str, Any]

_NEEDS_JSON = re.compile(r"[,|;\r\n]|^[\[{]")


def export_links(
    snip: Snip, owner_id: int | None, form: Format = "jsonl", *, vectors: bool = False
) -> Iterator[bytes]:
    """One owner's links, or with None those of all owners, as they stood at one moment."""
    names = ["owner_id", *PUBLIC_FIELDS] if owner_id is None else list(PUBLIC_FIELDS)
    if vectors:
        names += ["model", "vectors"]
    if form == "csv":
        yield _csv([names])
    for links in _batches(snip, owner_id, vectors):
        if form == "csv":
            yield _csv([_cell(name, link.get(name)) for name in names] for link in links)
        else:
            yield b"".join(map(_json_line, links))


def _batches(snip: Snip, owner_id: int | None, vectors: bool) -> Iterator[list[Exported]]:
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        model = active_model(conn) if vectors else None
        for owner in owners_with_links(conn) if owner_id is None else [owner_id]:
            named: Exported = {"owner_id": owner} if owner_id is None else {}
            for rows in link_batches(conn, owner):
                links = [named | {name: getattr(r, name) for name in PUBLIC_FIELDS} for r in rows]
                if model:
                    found = read_vectors(conn, owner, model.id, [row.id for row in rows])
                    for link, row in zip(links, rows, strict=True):
                        if row.id in found:
                            unpadded = found[row.id][:, : model.dimensions].copy()
                            link.update(model=model.name, vectors=unpadded)
                yield links


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY)


def _json_line(link: Exported) -> bytes:
    # Metadata may be nested as deep as orjson goes, which leaves no level for the link around it.
    return _json(link | {"metadata": orjson.Fragment(_json(link["metadata"]))}) + b"\n"


def _cell(name: str, value: Any) -> str:
    if value is None or (name == "metadata" and not value):
        return ""
    if name == "tags" and not any(map(_NEEDS_JSON.search, value)):
        return to_cell(",".join(value))
    if name == "created_at":
        return str(value.astimezone(UTC).isoformat().replace("+00:00", "Z"))
    return to_cell(value) if isinstance(value, str) else _json(value).decode()


def _csv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
