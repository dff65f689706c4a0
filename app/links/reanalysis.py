"""Rebuilds an owner's keyword index from its links."""

from app.database.connection import Connection, id_array, owner_sql
from app.keywords.postings import PostingChanges
from app.links.reading import link_batches
from app.owners.owner import Owner, save_owners


def reanalyse(conn: Connection, owner: Owner) -> None:
    """In the locked owner's language. Searches see the old index until the transaction commits."""
    this = owner_sql(owner.id)
    conn.execute(f"DELETE FROM snip.postings WHERE {this}")
    owner.links = owner.label_length = owner.notes_length = 0
    for rows in link_batches(conn, owner.id):
        postings = PostingChanges()
        documents = [row.document(owner.language) for row in rows]
        for row, document in zip(rows, documents, strict=True):
            postings.add(owner.id, row.id, document)
            owner.count(document.label_length, document.notes_length)
        postings.write(conn, {owner.id: rows[0].id})
        ids = id_array(row.id for row in rows)
        conn.execute(
            f"""UPDATE snip.links
                SET label_length = new.label, notes_length = new.notes, words = new.words::tsvector
                FROM unnest({ids}::integer[], %b::integer[], %b::integer[], %b::text[])
                    AS new (link, label, notes, words)
                WHERE {this} AND id = ANY({ids}) AND id = new.link""",
            [
                list(column)
                for column in zip(*(document[2:] for document in documents), strict=True)
            ],
        )
    save_owners(conn, [owner])
