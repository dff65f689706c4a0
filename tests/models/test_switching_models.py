"""A change of model, between two real ones of the same size, whose vectors must never meet."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from app.context import open_snip
from app.database.jobs import lease
from app.embedding.encoder import load_encoder
from app.errors import SnipError
from app.indexes.upkeep import choose_index
from app.links.changes import Changes
from app.links.reading import link_batches, owners_with_links
from app.links.row import LinkRow
from app.owners.keys import create_key
from app.upkeep import switching
from app.upkeep.background import Background
from app.upkeep.embedding import drain, store_batch
from app.upkeep.model_status import model_status
from app.upkeep.switching import cancel_switch, switch_model
from app.vectors import backlog
from app.vectors.models import current_models
from app.vectors.passages import read_vectors
from tests.support.client import find, put
from tests.support.links import ask, link, store
from tests.support.server import SNIP, running_server
from tests.support.threads import eventually, repeating
from tests.support.vectors import delete_codes, indexes_of, made_up, sql

OLD = "intfloat/e5-small-v2"
NEW = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LINKS = [
    link("shoes", "Children's running shoes"),
    link("tax", "Quarterly tax filing", notes="Deadlines and forms for small firms. " * 60),
    *(link(f"n{n}", f"Newsletter {n}") for n in range(110)),
]


class StoppedError(Exception):
    pass


@pytest.fixture
def snip(settings, monkeypatch):
    monkeypatch.setattr(switching, "FOLLOW_SECONDS", 0)
    with open_snip(settings.model_copy(update={"model": OLD, "index_threshold": 100})) as snip:
        yield snip


@pytest.fixture
def filled(snip):
    store(snip, 1, LINKS)
    return snip


def at(step, action):
    """Reports of progress that do something when a step first begins."""
    actions = {step: action}

    @contextmanager
    def progress(name, total):
        actions.pop(name, lambda: None)()
        yield lambda done: None

    return progress


def stop_at(snip, step):
    def stop():
        raise StoppedError

    with pytest.raises(StoppedError):
        switch_model(snip, NEW, at(step, stop))


def assert_only_vectors_of(snip, name):
    """Every link has this model's vectors of its present text, and nothing else is left."""
    [(model_id, stored_name, revision)] = sql(snip, "SELECT id, name, revision FROM snip.models")
    encoder = load_encoder(snip.settings, name)
    assert (stored_name, revision) == (name, encoder.revision)
    passages = 0
    with snip.database.transaction() as conn:
        for owner_id in owners_with_links(conn):
            for rows in link_batches(conn, owner_id):
                stored = read_vectors(conn, owner_id, model_id, [row.id for row in rows])
                found = np.vstack([stored[row.id] for row in rows])
                fresh = encoder.encode_documents([t for r in rows for t in r.passage_texts()])
                assert (found * fresh).sum(axis=1).min() > 0.99
                passages += len(found)
    assert sql(snip, "SELECT count(*) FROM snip.passages") == [(passages,)]
    assert sql(snip, "SELECT coalesce(sum(vectors), 0) FROM snip.vector_sets") == [(passages,)]
    assert sql(snip, "SELECT FROM snip.backlog") == []


def best(snip, query="sneakers for kids"):
    answer = ask(snip, 1, query, mode="vector", explain=True, min_similarity=-1)
    return answer.hits[0].code, answer.explain.model


def test_a_switch_keeps_writes_made_at_each_step_and_the_choice_of_index(filled):
    choose_index(filled, 1, "hnsw-halfvec")

    @contextmanager
    def meddle(step, total):
        if step != "Removing old vectors":
            number = len(step)
            assert best(filled) == ("shoes", OLD)
            store(filled, 1, [link(f"n{number}", f"Changed while {step}")])
            store(filled, 100 + number, [link("new", f"An owner that came while {step}")])
            delete_codes(filled, 1, [f"n{number + 20}"])
        yield lambda done: None

    assert switch_model(filled, NEW, meddle)
    assert_only_vectors_of(filled, NEW)
    assert best(filled, "Turnschuhe für Kinder") == ("shoes", NEW)
    [(_, definition, _)] = indexes_of(filled, 1)
    assert "halfvec" in definition
    assert "model_id = 2" in definition


def test_a_new_owner_whose_writer_missed_the_beginning(filled):
    with ThreadPoolExecutor() as pool:
        with filled.database.transaction() as conn:
            changes = Changes(conn, [2], OLD)
            switch = pool.submit(switch_model, filled, NEW)
            eventually(lambda: len(current_models(filled)) == 2)
            with pytest.raises(TimeoutError):
                switch.result(1)
            row = LinkRow(0, "a", "", "https://a.example/", "Late", "", [], changes.now, {}, None)
            changes.put(2, row._replace(id=changes.new_id(2)))
            changes.save()
        switch.result()
    assert_only_vectors_of(filled, NEW)


def test_the_last_writes_are_embedded_in_the_moment_of_the_switch(filled, monkeypatch):
    fill = switching._fill

    def fill_and_write(*arguments):
        fill(*arguments)
        store(filled, 1, [link(os.urandom(4).hex(), "Just in time")])

    monkeypatch.setattr(switching, "_fill", fill_and_write)
    switch_model(filled, NEW)
    assert_only_vectors_of(filled, NEW)


def test_a_worker_that_outlives_the_old_model_stores_nothing(filled):
    store(filled, 1, [link("late", "Held by a slow worker")], embed=False)
    tasks = filled.database.write(lambda conn: backlog.claim(conn, 1, None, 10))
    switch_model(filled, NEW)
    assert (len(tasks), store_batch(filled, tasks, [made_up(1)])) == (1, [])
    assert_only_vectors_of(filled, NEW)


@pytest.mark.parametrize("step", ["Queueing", "Indexing", "Removing old vectors"])
def test_a_stopped_switch_resumes(filled, step):
    stop_at(filled, step)
    flipped = step == "Removing old vectors"
    assert best(filled) == ("shoes", NEW if flipped else OLD)
    assert [m.state for m in model_status(filled)] == ["active", *["paused"] * (not flipped)]
    assert switch_model(filled, NEW) != flipped
    assert_only_vectors_of(filled, NEW)
    assert len(indexes_of(filled, 1)) == 1


def test_a_stopped_switch_can_be_given_up(filled):
    stop_at(filled, "Indexing")
    with pytest.raises(SnipError, match="snip model cancel"):
        switch_model(filled, "all-mpnet-base-v2")
    assert not switch_model(filled, OLD)
    assert cancel_switch(filled) == NEW
    assert_only_vectors_of(filled, OLD)
    with pytest.raises(SnipError, match="No switch"):
        cancel_switch(filled)


def test_only_one_switch_runs(filled, monkeypatch):
    monkeypatch.setattr(switching, "LEASE_SECONDS", -1)

    def rival():
        assert model_status(filled)[1].state == "switching"
        with pytest.raises(SnipError, match="is running"):
            switch_model(filled, NEW)

    assert switch_model(filled, NEW, at("Embedding", rival))


def test_the_switch_waits_for_a_server_that_is_loading_the_model(snip):
    with ThreadPoolExecutor() as pool:
        with lease(snip.database, f"{switching.LOADING_JOB} elsewhere"):
            switch = pool.submit(switch_model, snip, NEW)
            eventually(lambda: len(current_models(snip)) == 2)
            with pytest.raises(TimeoutError):
                switch.result(0.5)
        assert switch.result()


def test_an_empty_database_and_a_model_that_cannot_load(snip, tmp_path):
    with pytest.raises(SnipError, match="no model folder"):
        switch_model(snip, str(tmp_path / "missing"))
    assert len(current_models(snip)) == 1
    assert switch_model(snip, "paraphrase-multilingual-MiniLM-L12-v2")
    store(snip, 1, LINKS[:2])
    assert_only_vectors_of(snip, NEW)


def test_a_server_frees_the_old_model_and_clears_up_after_a_killed_switch(filled, monkeypatch):
    monkeypatch.setattr("app.upkeep.background._INDEX_SECONDS", 0.05)
    monkeypatch.setattr("app.upkeep.background.FOLLOW_SECONDS", 0.05)
    server = Background(filled)
    server.start()
    try:
        old = eventually(lambda: filled.last_encoder)[1]
        stop_at(filled, "Removing old vectors")
        eventually(lambda: filled.last_encoder[1].name == NEW)
        eventually(lambda: len(sql(filled, "SELECT FROM snip.models")) == 1)
    finally:
        server.stop()
    assert load_encoder(filled.settings, OLD) is not old
    assert_only_vectors_of(filled, NEW)


def test_a_running_server_follows_the_command_under_searches_and_writes(filled):
    url, models = filled.database.url, []

    def use(number):
        code, title = f"live{number}", f"Recipe number {number} for apple pie"
        assert put(client, code, title).status_code == 200
        options = {"mode": "vector", "explain": True, "limit": 100, "min_similarity": -1}
        answer = find(client, title, **options).json()
        # With one model's query and another's vectors, the cosine would be about 0.
        assert {hit["code"]: hit["score"] for hit in answer["hits"]}[code] > 0.8
        models.append(answer["explain"]["model"])

    with (
        running_server(url, SNIP_LOG_LEVEL="warning") as server,
        server.client(create_key(filled.database, 1)) as client,
        repeating([use], pause=0.05) as [using],
    ):
        eventually(lambda: models or using.done())
        printed = subprocess.check_output(
            [*SNIP, "model", "switch", NEW, "--json"], env=os.environ | {"SNIP_DATABASE_URL": url}
        )
        eventually(lambda: NEW in models or using.done())
    assert [(m["name"], m["dimensions"]) for m in json.loads(printed)] == [(NEW, 384)]
    assert models == [OLD] * models.count(OLD) + [NEW] * models.count(NEW)
    assert drain(filled) == 0
    assert_only_vectors_of(filled, NEW)
