"""Variants of a database URL."""

from urllib.parse import urlsplit


def with_database(url, name):
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}".rstrip("?")


def with_role(url, role, password):
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return f"{parts.scheme}://{role}:{password}@{host}{parts.path}?{parts.query}".rstrip("?")
