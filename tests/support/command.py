"""The snip command, run in this process."""

from click.testing import CliRunner

from app.cli.main import main


def run_command(database_url, *arguments):
    environment = {"SNIP_DATABASE_URL": database_url}
    words = list(map(str, arguments))
    return CliRunner().invoke(main, words, env=environment, catch_exceptions=False)
