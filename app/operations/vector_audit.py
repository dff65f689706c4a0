"""Checks that each of an owner's links has its vectors or is waiting for them, and no more."""

from collections import Counter
from typing import NamedTuple

from app.database.connection import Connection, id_array, owner_sql
from app.links.row import LinkRow, links_sql
from app.text.passages import split_notes
from app.vectors import backlog
from app.vectors.backlog import Priority, Task
from app.vectors.passages import delete_vectors, recount

_PAST_EVERY_ID = 2**31


class _Stored(NamedTuple):
    passages: int
    is_sound: bool  # numbered from 0 without a gap, and of unit length


class VectorAudit:
    """With `repair`, which needs the owner's lock, a wrong link goes back to the backlog."""

    def __init__(self, conn: Connection, owner_id: int, *, repair: bool) -> None:
        self._conn, self._owner_id, self._repair = conn, owner_id, repair
        self._this = owner_sql(owner_id)
        self._states = dict(conn.execute("SELECT id, state FROM snip.models").fetchall())
        self._in_use = [model for model, state in self._states.items() if state != "retired"]
        self._wrong: Counter[str] = Counter()
        self._next_id = -_PAST_EVERY_ID

    def add(self, rows: list[LinkRow]) -> None:
        """Links come in the order of their ids."""
        self._check(rows, end=rows[-1].id + 1)

    def _check(self, rows: list[LinkRow], end: int) -> None:
        """These are all the links from the last call's `end` to this one's."""
        first, self._next_id = self._next_id, end
        hashes = {row.id: row.text_hash() for row in rows}
        select = f"SELECT id, text_hash FROM snip.links WHERE {links_sql(self._owner_id, hashes)}"
        recorded = dict(self._conn.execute(select).fetchall())
        for model_id in self._in_use:
            where = f"{self._this} AND model_id = {model_id:d} AND link_id >= {first}"
            stored, waiting = self._read(f"{where} AND link_id < {end}")
            wrong = dict.fromkeys(
                (stored.keys() | waiting.keys()) - hashes.keys(),
                "deleted link(s) have left vectors",
            )
            for row in rows:
                wanted = hashes[row.id]
                if wanted != recorded[row.id] or waiting.get(row.id, wanted) != wanted:
                    wrong[row.id] = "link(s) have changed without their vectors"
                elif row.id in stored:
                    if row.id in waiting or not _fits(stored[row.id], row):
                        wrong[row.id] = "link(s) have damaged vectors"
                # A switch queues the links for the next model bit by bit.
                elif wanted and row.id not in waiting and self._states[model_id] == "active":
                    wrong[row.id] = "link(s) have no vectors, and are not waiting for any"
            self._wrong.update(wrong.values())
            if wrong and self._repair:
                self._queue_again(model_id, {link: hashes.get(link, 0) for link in wrong})
        if self._repair:
            self._conn.cursor().executemany(
                f"UPDATE snip.links SET text_hash = %s WHERE {self._this} AND id = %s",
                [(wanted, link) for link, wanted in hashes.items() if wanted != recorded[link]],
            )

    def _read(self, where: str) -> tuple[dict[int, _Stored], dict[int, int]]:
        stored = self._conn.execute(
            f"""SELECT link_id, count(*), min(number) = 0 AND max(number) = count(*) - 1
                    AND bool_and(abs(vector_norm(embedding) - 1) < 0.01)
                FROM snip.passages WHERE {where} GROUP BY link_id"""
        ).fetchall()
        waiting = self._conn.execute(f"SELECT link_id, text_hash FROM snip.backlog WHERE {where}")
        return {row[0]: _Stored(*row[1:]) for row in stored}, dict(waiting.fetchall())

    def _queue_again(self, model_id: int, hashes: dict[int, int]) -> None:
        conn, owner_id = self._conn, self._owner_id
        delete_vectors(conn, owner_id, [model_id], hashes)
        backlog.cancel(conn, owner_id, [model_id], hashes)
        tasks = [
            Task(owner_id, model_id, link, wanted) for link, wanted in hashes.items() if wanted
        ]
        backlog.enqueue(conn, tasks, Priority.BULK, backlog.database_time(conn))

    def _rows_by_model(self, table: str, count: str = "count(*)") -> Counter[int]:
        select = f"SELECT model_id, {count} FROM snip.{table} WHERE {self._this} GROUP BY model_id"
        return Counter(dict(self._conn.execute(select).fetchall()))

    def finish(self) -> dict[str, str]:
        """Call it once, after the last links. Returns the problems, by the name of the check."""
        self._check([], end=_PAST_EVERY_ID)
        found = self._rows_by_model("passages")
        counted = self._rows_by_model("vector_sets", "sum(vectors)")
        unknown = {*found, *counted, *self._rows_by_model("backlog")} - self._states.keys()
        miscounted = [model for model in self._in_use if found[model] != counted[model]]
        problems = {}
        if unknown:
            self._wrong["unknown model(s) have left vectors"] = len(unknown)
        if self._wrong:
            problems["vectors"] = "; ".join(f"{n} {what}" for what, n in self._wrong.items())
        if miscounted:
            model = miscounted[0]
            problems["counts"] = f"{counted[model]} vector(s) are counted, of {found[model]}"
        if self._repair:
            self._drop_models(unknown)
            for model_id in {*found, *counted}.intersection(self._in_use):
                recount(self._conn, self._owner_id, model_id)
        return problems

    def _drop_models(self, model_ids: set[int]) -> None:
        these = f"{self._this} AND model_id = ANY({id_array(model_ids)})"
        for table in "passages", "backlog", "vector_sets":
            self._conn.execute(f"DELETE FROM snip.{table} WHERE {these}")


def _fits(stored: _Stored, row: LinkRow) -> bool:
    """A user may bring one vector for the whole link."""
    return stored.is_sound and stored.passages in (1, len(split_notes(row.notes)))
