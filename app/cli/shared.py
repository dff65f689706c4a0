"""What commands have in common: options, JSON, tables and progress bars."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import click
import orjson
from pydantic import BaseModel, ValidationError

from app.context import Snip
from app.errors import SnipError, describe_problems
from app.owners.names import resolve_owner
from app.progress import Advance

F = TypeVar("F", bound=Callable[..., Any])
M = TypeVar("M", bound=BaseModel)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def owner_option(*, required: bool = True) -> Callable[[F], F]:
    return click.option("--owner", required=required, metavar="N", help="The owner's id or name.")


@contextmanager
def as_usage_error(option: str | None = None) -> Iterator[None]:
    """Makes a wrong value exit with 2. While it parses an option, click names it by itself."""
    try:
        yield
    except SnipError as error:
        if error.code != "invalid_request":
            raise
        raise click.BadParameter(error.message, param_hint=option) from None


def owner_id_of(snip: Snip, owner: str) -> int:
    with as_usage_error("--owner"):
        return resolve_owner(snip.database, owner)


def validated(model: type[M], values: dict[str, Any]) -> M:
    """Checks options by the rules that HTTP uses."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise click.UsageError(describe_problems(error.errors())) from None


def say(message: str) -> None:
    click.echo(message, err=True)


def print_json(value: Any) -> None:
    options = orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    click.echo(orjson.dumps(value, lambda model: BaseModel.model_dump(model, mode="json"), options))


def printable(text: str) -> str:
    """Users' text with no control character left to steer a terminal. Offsets still hold."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [
        list(header),
        *([printable("-" if c is None else str(c)) for c in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def print_fields(model: type[M], items: Iterable[M]) -> None:
    """A table with a column for each of the model's fields."""
    names = list(model.model_fields)
    print_table(names, ([getattr(item, name) for name in names] for item in items))


def megabytes(size: int | None) -> str | None:
    return None if size is None else f"{size / 1e6:.1f}"


@contextmanager
def progress_bar(label: str, total: int | None, unit: str = "links") -> Iterator[Advance]:
    """Yields a function that advances the bar. In a log it is redrawn only now and then."""
    from tqdm import tqdm

    pause = 0.2 if sys.stderr.isatty() else 10
    with tqdm(
        desc=label, total=total, unit=f" {unit}", mininterval=pause, delay=0.5, smoothing=0.1
    ) as bar:
        yield bar.update
