"""Runs the migrations in one transaction, one process at a time."""

from typing import Any, cast

import psycopg
from alembic import context
from sqlalchemy import NullPool, create_engine

from app.database.admin import connect
from app.database.location import database_url
from app.database.schema import prepare_for_change
from app.settings import load_settings

url = context.config.attributes.get("url") or database_url(load_settings())
engine = create_engine(
    "postgresql+psycopg://", creator=lambda: connect(url, autocommit=False), poolclass=NullPool
)
with engine.begin() as connection:
    prepare_for_change(cast("psycopg.Connection[Any]", connection.connection.driver_connection))
    context.configure(connection=connection, version_table_schema="snip")
    context.run_migrations()
