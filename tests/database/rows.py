"""Plain SQL for the tests of the database itself."""

from app.database.admin import connect


def sql(url, statements):
    with connect(url) as connection:
        cursor = connection.execute(statements)
        return cursor.fetchall() if cursor.description else None


def add_links(url, count, owner=1):
    """Links with a vector each, whose notes look like the lines of a dump."""
    sql(
        url,
        rf"""
        INSERT INTO snip.links (owner_id, id, label_length, notes_length, created_at, written_at,
                                text_hash, domain, code, url, title, notes, tags, metadata, words)
        SELECT {owner}, n, 1, 1, now(), now(), n, '', 'c' || n, 'https://example.com/' || n,
               'Größe 靴', E'\\.\nSET public.vector(3)\tCOPY x', '{{a}}', '{{}}', 'shoe:1'
        FROM generate_series(1, {count}) n;
        INSERT INTO snip.passages (owner_id, link_id, model_id, number, embedding)
        SELECT {owner}, n, 1, 0, ('[' || repeat(n / 7.0 || ',', 767) || '1]')::vector
        FROM generate_series(1, {count}) n
        """,
    )
