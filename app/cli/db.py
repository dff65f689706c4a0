from pathlib import Path

import click

from app.database import backup, schema
from app.database.admin import connect
from app.database.embedded.server import EmbeddedServer
from app.database.location import database_url
from app.settings import load_settings


@click.group()
def command() -> None:
    """Migrate, start, stop, back up and restore the database."""


def _revision(url: str) -> str:
    with connect(url) as connection:
        return schema.current_revision(connection) or "base"


@command.command()
@click.argument("revision", default="head")
def upgrade(revision: str) -> None:
    """Bring the schema up to REVISION, by default the newest."""
    url = database_url(load_settings())
    schema.upgrade(url, revision)
    click.echo(f"The schema is at {_revision(url)}.", err=True)


# So that "-1" is a revision and not an option.
@command.command(context_settings={"ignore_unknown_options": True})
@click.argument("revision", default="-1")
@click.option("--yes", is_flag=True, help="Go ahead even if stored links are dropped.")
def downgrade(revision: str, yes: bool) -> None:
    """Take the schema back to REVISION, by default one step. `base` drops every table."""
    if revision.startswith("-") and not revision[1:].isdigit():
        raise click.NoSuchOption(revision)
    url = database_url(load_settings())
    schema.downgrade(url, revision, drop_links=yes)
    click.echo(f"The schema is at {_revision(url)}.", err=True)


@command.command()
def current() -> None:
    """Print the schema's revision; `base` means that there are no tables."""
    revision = _revision(database_url(load_settings()))
    click.echo(f"{revision} (head)" if revision == schema.revisions()[-1] else revision)


@command.command()
def history() -> None:
    """List the revisions, newest first."""
    for revision, description in schema.history():
        click.echo(f"{revision}  {description}")


@command.command()
def start() -> None:
    """Start the embedded server, unless it is running."""
    settings = load_settings()
    connect(database_url(settings)).close()
    if settings.database_url:
        click.echo("SNIP_DATABASE_URL is set and answers, so there is nothing to start.", err=True)
    else:
        click.echo(f"The embedded Postgres is running in {settings.home}.", err=True)


@command.command()
def stop() -> None:
    """Stop the embedded server, if it is running."""
    settings = load_settings()
    stopped = EmbeddedServer(settings.home, settings.cache).stop()
    click.echo(f"The embedded Postgres {'has stopped' if stopped else 'is not running'}.", err=True)


@command.command("url")
def print_url() -> None:
    """Print the database's URL, for psql or psycopg."""
    click.echo(database_url(load_settings()))


@command.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Replace FILE if it exists.")
def write_backup(file: Path, yes: bool) -> None:
    """Write everything that Snip stores to FILE, while the service runs."""
    settings = load_settings()
    backup.backup(database_url(settings), file, settings.cache, replace=yes)
    click.echo(f"Wrote {file} ({file.stat().st_size:,} bytes).", err=True)


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Go ahead even if stored links are dropped.")
def restore(file: Path, yes: bool) -> None:
    """Replace everything that Snip stores with the backup in FILE, all or nothing."""
    settings = load_settings()
    links = backup.restore(database_url(settings), file, settings.cache, drop_links=yes)
    click.echo(f"Restored {links} link(s). Restart any running `snip serve`.", err=True)
