"""Kills one part after another with SIGKILL while clients write, and checks what is left."""

import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

import httpx

from app.context import open_snip
from app.database.embedded.server import EmbeddedServer
from app.links.reading import link_batches
from app.operations.agreement import disagreements, owners_with_rows
from app.operations.doctor import diagnose
from app.owners.keys import create_key
from app.settings import Settings
from app.upkeep.embedding import drain
from app.vectors.models import current_models
from tests.operations.service import SMALL_MODEL, TOPICS, stale_vectors
from tests.support.links import link, store
from tests.support.server import SNIP, running_server
from tests.support.threads import eventually, repeating

VICTIMS = "server", "postgres", "ingest", "index", "switch"
MODELS = SMALL_MODEL, "intfloat/e5-small-v2"
WRITTEN, INGESTED, INDEXED = 1, 2, 3  # owners
FILE_LINKS = 100
GROUP = "abc"


class Writer:
    """Writes and deletes groups of links, each in one request, and remembers what may be stored."""

    def __init__(self, name, seed):
        self._name, self._chance = name, random.Random(seed)
        self._version = 0
        self._possible = {}  # by group: the last acknowledged version, and any tried since
        self.acknowledged = 0

    def write(self, client, _number):
        self._version += 1
        group, version = f"{self._name}{self._chance.randrange(6)}", self._version
        title, is_delete = f"{self._chance.choice(TOPICS)} {version}", self._chance.random() < 0.2
        fields = {} if is_delete else {"url": "https://example.com/", "title": title}
        links = [{"code": group + part, "version": version, **fields} for part in GROUP]
        path = "/delete" if is_delete else self._chance.choice(["", "?wait=false"])
        outcome = None if is_delete else title
        self._possible.setdefault(group, {None}).add(outcome)
        with suppress(httpx.TransportError):
            status = client.post(f"/v1/links{path}", json={"links": links}).status_code
            assert status in (200, 202, 503), status
            if status != 503:
                self._possible[group] = {outcome}
                self.acknowledged += 1

    def check(self, titles):
        for group, possible in self._possible.items():
            stored = {titles.get(group + part) for part in GROUP}
            assert len(stored) == 1, f"half of a request was stored: {group} {stored}"
            assert stored <= possible, f"an acknowledged write was lost: {group} {stored}"


class Installation:
    def __init__(self, home, seed, stack):
        self._home, self._chance = home, random.Random(seed)
        settings = Settings(home=home, database_url=None, model=SMALL_MODEL)
        self._postgres = EmbeddedServer(home, settings.cache)
        stack.callback(self._postgres.stop)
        self.snip = stack.enter_context(open_snip(settings))
        self._log = stack.enter_context((home / "log").open("ab"))
        self._environment = {"SNIP_HOME": str(home), "SNIP_MODEL": SMALL_MODEL}
        self._serving = stack.enter_context(ExitStack())
        self._key = create_key(self.snip.database, WRITTEN)
        self.writers = [Writer(name, f"{seed}{name}") for name in "xyz"]
        self._files = 0
        store(self.snip, INDEXED, [link(f"c{n}", f"{TOPICS[n % 5]} {n % 30}") for n in range(200)])
        self._serve()

    def _serve(self):
        self._serving.close()
        self._server = self._serving.enter_context(
            running_server("", stderr=self._log, **self._environment)
        )

    @contextmanager
    def _writing(self):
        with self._server.client(self._key) as client:
            steps = [partial(writer.write, client) for writer in self.writers]
            with repeating(steps, pause=0.15):
                yield

    def _command(self, victim):
        if victim == "index":
            return "index", "build", "--owner", str(INDEXED), "--kind", "hnsw-bits", "--rebuild"
        if victim == "switch":
            active = current_models(self.snip)[0].name
            return "model", "switch", next(name for name in MODELS if name != active)
        self._files += 1
        rows = (
            link(f"c{n}", f"{TOPICS[(n + self._files) % 5]} {n % 20} {self._files}")
            for n in range(FILE_LINKS)
        )
        (self._home / "links.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return "ingest", str(self._home / "links.jsonl"), "--owner", str(INGESTED), "--prune"

    def _start(self, victim):
        environment = os.environ | self._environment | {"SNIP_DATABASE_URL": ""}
        return subprocess.Popen(
            [*SNIP, *self._command(victim)],
            env=environment | {"PGAPPNAME": "victim"},
            stdout=self._log,
            stderr=self._log,
        )

    def _backends(self, condition):
        with self.snip.database.transaction() as conn:
            return [
                r[0] for r in conn.execute(f"SELECT pid FROM pg_stat_activity WHERE {condition}")
            ]

    def _kill_command(self, victim):
        """Whether it was still at work. It is given the time to begin its real job."""
        its_own = "application_name = 'victim'"
        sign, most_seconds = {
            "ingest": (its_own, 1),
            "index": ("state = 'active' AND query LIKE 'CREATE INDEX%'", 0.1),
            "switch": (f"{its_own} AND EXISTS (SELECT FROM snip.models WHERE state = 'next')", 2),
        }[victim]
        eventually(lambda: not self._backends(its_own), 120)
        with closing(self.snip.database.connect()) as reader, self._start(victim) as process:
            if victim == "index":  # so small a build lasts only while an older snapshot does
                reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            eventually(lambda: process.poll() is not None or self._backends(sign), 600)
            time.sleep(self._chance.uniform(0, most_seconds))
            process.kill()
            is_its_own = self._backends(f"{sign} AND {its_own}")
            if victim == "index" and (self._chance.random() < 0.5 or not is_its_own):
                self._kill_postgres()  # or else it finishes the build by itself
        assert process.returncode in (0, -signal.SIGKILL), f"{victim} failed; see the log"
        return process.returncode != 0

    def _kill_postgres(self):
        """All of its processes at once. The service must start it again."""
        pid_file = self._postgres.data / "postmaster.pid"
        postmaster = int(pid_file.read_text().split()[0])
        for pid in [postmaster, *self._backends("true")]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        eventually(lambda: not self._postgres.is_ready())
        eventually(self._postgres.is_ready, 120)

    def kill(self, victim):
        with self._writing():
            if victim not in ("server", "postgres"):
                return self._kill_command(victim)
            time.sleep(self._chance.uniform(0.2, 1))
            if victim == "postgres":
                self._kill_postgres()
                return True
            self._server.process.kill()
        self._serve()
        return True

    def _titles(self, owner_id):
        with self.snip.database.transaction(snapshot=True) as conn:
            return {row.code: row.title for rows in link_batches(conn, owner_id) for row in rows}

    def check(self):
        titles = self._titles(WRITTEN)
        for writer in self.writers:
            writer.check(titles)
        for owner_id in owners_with_rows(self.snip):
            assert disagreements(self.snip, owner_id) == {}

    def finish(self):
        """Each interrupted command, run again, must complete and leave all as it should be."""
        for victim in "ingest", "switch", "index":
            assert self._start(victim).wait() == 0, f"{victim} failed; see the log"
        drain(self.snip)
        self.check()
        ingested = self._titles(INGESTED).values()
        assert [title.split()[-1] for title in ingested] == [str(self._files)] * FILE_LINKS
        for owner_id in WRITTEN, INGESTED, INDEXED:
            assert stale_vectors(self.snip, owner_id) == []
        diagnosis = diagnose(self.snip.settings)
        assert diagnosis.ok, diagnosis


def survive_kills(home, kills, seed, report=lambda line: None):
    """Returns the kills by victim, and how many writes were acknowledged."""
    landed = Counter()
    with ExitStack() as stack:
        installation = Installation(home, seed, stack)
        while landed.total() < kills:
            victim = VICTIMS[landed.total() % len(VICTIMS)]
            if installation.kill(victim):  # a command that had ended does not count
                landed[victim] += 1
                report(f"{landed.total()}: killed {victim}")
            installation.check()
        installation.finish()
        return dict(landed), sum(writer.acknowledged for writer in installation.writers)
