import click

from app.cli.shared import (
    as_usage_error,
    json_option,
    megabytes,
    owner_id_of,
    print_json,
    print_table,
    say,
)
from app.cluster import moving, nodes
from app.cluster.nodes import Node
from app.cluster.status import WorkerStatus, cluster_status
from app.context import open_snip
from app.database.requirements import unsuitable
from app.errors import SnipError
from app.settings import load_settings


def _address(text: str) -> Node:
    with as_usage_error():
        return nodes.parse_node(text)


def _url() -> str:
    if url := load_settings().database_url:
        return url
    raise unsuitable(
        "The embedded Postgres has no Citus. Set SNIP_DATABASE_URL to a server that runs it:"
        " see docs/scaling.md."
    )


def _row(worker: WorkerStatus) -> list[object]:
    state = "up" if worker.answers else "down"
    return [worker.node, state, worker.shards, worker.owners, worker.links, megabytes(worker.bytes)]


def _show(as_json: bool) -> None:
    workers = cluster_status(_url())
    if as_json:
        print_json(workers)
    else:
        print_table(["worker", "state", "shards", "owners", "links", "MB"], map(_row, workers))
    if down := [worker.node for worker in workers if not worker.answers]:
        raise SnipError("database_unavailable", f"No answer from {', '.join(down)}.")


@click.group()
def command() -> None:
    """Spread the database over a Citus cluster. SNIP_DATABASE_URL names the coordinator."""


@command.command()
@click.option(
    "--worker",
    "workers",
    type=_address,
    metavar="HOST:PORT",
    multiple=True,
    help="Give one for each.",
)
@click.option(
    "--coordinator",
    type=_address,
    metavar="HOST:PORT",
    help="Where workers reach it; by default, as the URL says.",
)
@click.option(
    "--shards",
    type=click.IntRange(1, nodes.MOST_SHARDS),
    default=nodes.DEFAULT_SHARDS,
    show_default=True,
    help="Groups of owners that move as one. Only the first run sets it.",
)
@json_option
def init(workers: tuple[Node, ...], coordinator: Node | None, shards: int, as_json: bool) -> None:
    """Distribute the database, with its data. Searches go on; writes wait."""
    nodes.init(_url(), workers, coordinator, shards)
    _show(as_json)


@command.command("add-node")
@click.argument("worker", type=_address)
def add_node(worker: Node) -> None:
    """Add the Citus server at WORKER, which is HOST:PORT."""
    if nodes.add_node(_url(), worker):
        say(f"Added {worker}. `snip cluster rebalance` moves owners to it.")
    else:
        say(f"{worker} is a worker already.")


@command.command()
@json_option
def rebalance(as_json: bool) -> None:
    """Even out the workers' bytes. Searches and writes go on."""
    moves = moving.rebalance(_url(), lambda move, of: say(f"Moving shard {move} of {of}."))
    say(f"Moved {moves} shard(s).")
    _show(as_json)


@command.command()
@click.argument("owner")
@click.option(
    "--to", "target", type=_address, metavar="HOST:PORT", help="The worker to move it to."
)
def isolate(owner: str, target: Node | None) -> None:
    """Give OWNER a shard of its own. Searches and writes go on."""
    url = _url()
    with open_snip() as snip:
        owner_id = owner_id_of(snip, owner)
    place = moving.isolate(url, owner_id, target)
    say(f"Owner {owner_id} is alone in shard {place.shard}, on {place.node}.")


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Show each worker's shards, owners, links and bytes. Exits with 1 if one is down."""
    _show(as_json)
