"""Rebuilds an owner's keyword index from its links."""

from typing import Any

from app.database.connection import Connection, id_array, owner_sql
from app.keywords.document import Document
from app.keywords.postings import PostingChanges
from app.links.reading import link_batches
from app.links.row import LinkRow, analysis_columns, links_sql
from app.owners.owner import Owner, save_owners


def fresh_analysis(rows: list[LinkRow], documents: list[Document]) -> tuple[str, list[list[Any]]]:
    """SQL for a table `fresh` (link, label, notes, words) to join, and its parameters."""
    table = f"""unnest(
            {id_array(row.id for row in rows)}::integer[], %b::integer[], %b::integer[], %b::text[]
        ) AS fresh (link, label, notes, words)"""
    return table, [list(column) for column in zip(*map(analysis_columns, documents), strict=True)]


def reanalyse(conn: Connection, owner: Owner) -> None:
    """In the locked owner's language. Searches see the old index until the transaction commits."""
    conn.execute(f"DELETE FROM snip.postings WHERE {owner_sql(owner.id)}")
    owner.links = owner.label_length = owner.notes_length = 0
    for rows in link_batches(conn, owner.id):
        postings = PostingChanges()
        documents = [row.document(owner.language) for row in rows]
        for row, document in zip(rows, documents, strict=True):
            postings.add(owner.id, row.id, document)
            owner.count(document.label_length, document.notes_length)
        postings.write(conn, {owner.id: rows[0].id})
        fresh, parameters = fresh_analysis(rows, documents)
        conn.execute(
            f"""UPDATE snip.links SET label_length = fresh.label, notes_length = fresh.notes,
                    words = fresh.words::tsvector
                FROM {fresh}
                WHERE {links_sql(owner.id, (row.id for row in rows))} AND id = fresh.link""",
            parameters,
        )
    save_owners(conn, [owner])
