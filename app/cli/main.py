"""The entry point. A command's module loads only when it runs, which keeps `--help` quick."""

import importlib

import click

from app.errors import SnipError

# Each name is a module in this folder with a click command called `command`.
COMMANDS = {
    "demo": "Load sample links, show a few searches and serve the page.",
    "open": "Load files as your own links and open the page.",
    "serve": "Serve the HTTP API and the search page.",
    "ingest": "Load links from files.",
    "embed": "Make the vectors that are waiting in the backlog.",
    "search": "Search an owner's links.",
    "export": "Write links to standard output.",
    "keys": "Create, list and revoke API keys.",
    "owners": "List, change and delete owners.",
    "eval": "Measure relevance on judged queries.",
    "calibrate": "Choose the relevance gate from real questions.",
    "recall": "Compare approximate vector search with exact search.",
    "index": "Show, build and drop vector indexes.",
    "model": "Show and switch the embedding model.",
    "db": "Migrate, start, stop, back up and restore the database.",
    "doctor": "Check the installation and the stored data.",
    "cluster": "Spread the database over a Citus cluster.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"app.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SnipError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except UnicodeEncodeError as error:  # such as an argument in another encoding
            raise click.ClickException(f"Some text is not valid {error.encoding}.") from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="snip-search")
def main() -> None:
    """Hybrid search over short links, on Postgres."""
