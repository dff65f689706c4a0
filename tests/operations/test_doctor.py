import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.context import open_snip
from app.links.deleting import Delete, delete_links
from app.operations.agreement import disagreements
from app.operations.doctor import diagnose
from app.operations.index_audit import PLAIN_INDEXES
from app.settings import Settings
from app.upkeep.embedding import drain
from tests.operations.service import SMALL_MODEL
from tests.support.links import ask, link, store
from tests.support.server import SNIP
from tests.support.vectors import sql

LINKS = [
    link("shoes", "Running shoes for children", tags=["sport"]),
    link("boots", "Walking boots and running socks"),
    link("essay", "An essay", notes="Rivers carry silt down to the sea. " * 60),
    link("7", url="https://1.example/"),
]
ONE = "owner_id = {owner}"
DAMAGE = {
    f"UPDATE links SET words = 'other' WHERE {ONE} AND code = 'shoes'": {"words"},
    f"UPDATE links SET words = strip(words) WHERE {ONE}": {"words"},
    f"UPDATE links SET notes_length = 1 WHERE {ONE} AND code = 'essay'": {"words"},
    f"DELETE FROM postings WHERE {ONE} AND term = 'shoe'": {"postings"},
    f"UPDATE postings SET entries = set_byte(entries, 4, 99) WHERE {ONE} AND term = 'run'": {
        "postings"
    },
    f"UPDATE postings SET entries = substr(entries, 11) || substr(entries, 1, 10) WHERE {ONE}": {
        "postings"
    },
    f"UPDATE postings SET entries = entries || 'x' WHERE {ONE} AND term = 'run'": {"postings"},
    f"UPDATE postings SET block = 3 WHERE {ONE} AND term = 'run'": {"postings"},
    f"UPDATE owners SET links = 9 WHERE {ONE}": {"statistics"},
    f"UPDATE owners SET label_length = 1 WHERE {ONE}": {"statistics"},
    f"UPDATE owners SET next_link_id = 2 WHERE {ONE}": {"statistics"},
    f"UPDATE owners SET language = 'klingon' WHERE {ONE}": {"words"},
    f"DELETE FROM owners WHERE {ONE}": {"statistics"},
    f"DELETE FROM passages WHERE {ONE} AND link_id = 0": {"vectors", "counts"},
    f"DELETE FROM passages WHERE {ONE} AND number = 1": {"vectors", "counts"},
    f"UPDATE passages SET embedding = embedding + embedding WHERE {ONE}": {"vectors"},
    f"UPDATE passages SET link_id = 99 WHERE {ONE} AND link_id = 0": {"vectors"},
    f"UPDATE passages SET model_id = 99 WHERE {ONE}": {"vectors", "counts"},
    f"UPDATE links SET text_hash = 5 WHERE {ONE} AND code = 'boots'": {"vectors"},
    "INSERT INTO backlog VALUES ({owner}, 1, now(), 50, 1, 0)": {"vectors"},
    f"UPDATE vector_sets SET vectors = 0 WHERE {ONE}": {"counts"},
    f"DELETE FROM vector_sets WHERE {ONE}": {"counts"},
}


@pytest.fixture(scope="module")
def shared(new_database):
    with open_snip(Settings(database_url=new_database(), model=SMALL_MODEL)) as snip:
        yield snip


def checks(diagnosis, status):
    return {found.check for found in diagnosis.findings if found.status == status}


def answers(snip, owner_id):
    queries = "running", '"running shoes"', "silt in rivers", "sneakers for kids"
    return [[(hit.code, hit.score) for hit in ask(snip, owner_id, q).hits] for q in queries]


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_found_and_repaired(shared, new_owner, damage):
    owner = new_owner()
    store(shared, owner, LINKS)
    before = answers(shared, owner)
    sql(shared, damage.format(owner=owner))

    assert checks(diagnose(shared.settings, owner=str(owner)), "fault") == DAMAGE[damage]
    assert diagnose(shared.settings, owner=str(owner), repair=True).ok
    drain(shared, [owner])
    assert disagreements(shared, owner) == {}
    assert answers(shared, owner) == before


def test_links_changed_by_hand_are_indexed_as_they_now_stand(snip):
    store(snip, 1, LINKS)
    store(snip, 2, LINKS)
    sql(snip, "UPDATE links SET title = 'Sourdough bread' WHERE owner_id = 1 AND code = 'shoes'")
    sql(snip, "DELETE FROM links WHERE owner_id = 2; DELETE FROM owners WHERE owner_id = 2")

    faults = {(f.owner_id, f.check) for f in diagnose(snip.settings).findings if f.owner_id}
    assert faults >= {
        (1, "words"),
        (1, "postings"),
        (1, "vectors"),
        (2, "postings"),
        (2, "vectors"),
    }
    repaired = diagnose(snip.settings, repair=True)
    assert repaired.ok
    assert "backlog" in checks(repaired, "advice")
    drain(snip)
    assert ask(snip, 1, "baking a loaf", mode="vector").hits[0].code == "shoes"
    assert diagnose(snip.settings).ok


def test_writes_under_way_are_no_fault(shared, new_owner):
    owner = new_owner()

    def churn():
        for number in range(25):
            store(shared, owner, [link(f"c{number % 4}", f"title {number}")], embed=number % 2)
            delete_links(shared, [Delete(owner, ("", f"c{number % 3}"))])

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(churn)
        while not writing.done():
            assert disagreements(shared, owner) == {}
        writing.result()


def test_a_lost_index_is_built_again_as_the_migration_made_it(snip):
    def definitions():
        with snip.database.transaction() as conn:
            select = "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'snip'"
            return dict(conn.execute(f"{select} AND indexdef NOT LIKE '%UNIQUE%'").fetchall())

    before = definitions()
    assert before.keys() == PLAIN_INDEXES.keys()
    for name in before:
        sql(snip, f"DROP INDEX {name}")
    assert checks(diagnose(snip.settings), "fault") == {"indexes"}
    assert checks(diagnose(snip.settings, repair=True), "repaired") == {"indexes"}
    assert definitions() == before


def test_a_vector_index_that_is_due_is_advice_and_one_that_is_lost_is_a_fault(snip):
    store(snip, 1, [link(f"c{number}", "Title") for number in range(120)])
    settings = snip.settings.model_copy(update={"index_threshold": 100})
    assert "indexes" in checks(diagnose(settings, data=False), "advice")
    assert "indexes" in checks(diagnose(settings, data=False, repair=True), "repaired")
    with snip.database.transaction() as conn:
        [(name,)] = conn.execute("SELECT relname FROM pg_class WHERE relname LIKE 'near%'")
    sql(snip, f"DROP INDEX {name}")
    assert checks(diagnose(settings, data=False), "fault") == {"indexes"}
    assert diagnose(settings, data=False, repair=True).ok


@pytest.mark.parametrize("damage", ["DROP TABLE postings", "ALTER TABLE links DROP words"])
def test_a_broken_schema_is_a_finding(snip, damage):
    store(snip, 1, LINKS, embed=False)
    sql(snip, damage)
    assert "data" in checks(diagnose(snip.settings), "fault")


def test_an_unusable_database_is_named_without_its_password(empty_database, tmp_path):
    [found] = diagnose(Settings(database_url=empty_database())).findings
    assert found.status == "fault"
    assert "snip db upgrade" in found.message
    url = f"postgresql://snip:hunter2@/snip?host={tmp_path}"
    [found] = diagnose(Settings(database_url=url)).findings
    assert (found.check, found.status) == ("database", "fault")
    assert "hunter2" not in found.message


def test_the_command_exits_with_1_only_for_a_fault(snip):
    def doctor(*options):
        environment = os.environ | {"SNIP_DATABASE_URL": snip.database.url, "SNIP_POOL": "3"}
        command = [*SNIP, "doctor", *options]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout

    store(snip, 1, LINKS, embed=False)
    status, text = doctor()
    assert status == 0
    assert "SNIP_POOL is not a setting" in text
    assert "wait for vectors" in text
    sql(snip, "DELETE FROM postings")
    status, text = doctor("--json")
    assert (status, json.loads(text)["ok"]) == (1, False)
