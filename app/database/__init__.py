"""Postgres itself: connections, migrations, backups and the embedded server."""
