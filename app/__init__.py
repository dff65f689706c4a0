"""Snip Search: hybrid search over short links, on Postgres."""
