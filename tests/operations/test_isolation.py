"""Every route, with every kind of key and token, across owners."""

import json
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import jwt
import pytest
from fastapi.routing import iter_route_contexts

from app.api.application import create_app
from app.api.authentication import KEY_CACHE_SECONDS, mint_token
from app.owners import keys
from app.search.request import Filters
from app.upkeep.owners import OWNER_TABLES, OwnerChange, change_owner
from tests.support.client import error_of, find, put
from tests.support.links import link, store
from tests.support.server import bearer

SECRET = "zebrafinch"
NEW = {"code": "same", "url": "https://example.com/new"}


class Call(NamedTuple):
    needs: str  # the least that may make it
    query: dict = {}  # noqa: RUF012
    body: Callable[[dict], dict] | bytes | None = None  # given the field that names an owner
    shows_links: bool = False


WORDS = {"q": "garden birds", "min_similarity": -1, "facets": True, "explain": True}
CALLS = {
    "GET /v1/search": Call("token", WORDS, shows_links=True),
    "POST /v1/search": Call("token", body=lambda owner: WORDS | owner, shows_links=True),
    "GET /v1/similar": Call("token", {"code": "same", "min_similarity": -1}, shows_links=True),
    "GET /v1/suggest": Call("token", {"q": "zeb"}, shows_links=True),
    "GET /v1/facets": Call("token", shows_links=True),
    "GET /v1/links": Call("token", shows_links=True),
    "GET /v1/links/{code}": Call("key", shows_links=True),
    "POST /v1/tokens": Call("key", body=lambda owner: owner),
    "POST /v1/links": Call(
        "write", body=lambda owner: {"links": [NEW | owner], "partial": bool(owner)}
    ),
    "PUT /v1/links/{code}": Call("write", body=lambda owner: NEW | owner),
    "PATCH /v1/links/{code}": Call("write", body=lambda owner: {"title": "New"} | owner),
    "DELETE /v1/links/{code}": Call("write"),
    "POST /v1/links/delete": Call(
        "write", body=lambda owner: {"links": [{"code": "same"} | owner]}
    ),
    "POST /v1/imports": Call("write", body=b"code,url\nsame,https://example.com/new\n"),
    "GET /v1/owners/{owner_id}": Call("service", shows_links=True),
    "PATCH /v1/owners/{owner_id}": Call("service write", body=lambda _: {"language": "german"}),
    "DELETE /v1/owners/{owner_id}": Call("service write"),
}
ACCESS = "GET /v1/access"
PUBLIC = {
    "GET /": "/",
    "HEAD /": "/",
    "GET /page/{path}": "/page/index.html",
    "GET /docs": "/docs",
    "GET /docs/{name}": "/docs/swagger-ui.css",
    "GET /openapi.json": "/openapi.json",
    "HEAD /openapi.json": "/openapi.json",
    "GET /healthz": "/healthz",
    "GET /readyz": "/readyz",
    "GET /metrics": "/metrics",
}
# In this order, so that the calls that delete something come last.
MAY = {
    "token": {"token"},
    "token from a service key": {"token"},
    "search key": {"token", "key"},
    "service search key": {"token", "key", "service"},
    "write key": {"token", "key", "write"},
    "service key": {"token", "key", "write", "service", "service write"},
}


def rows_of(snip, owner_id):
    with snip.database.transaction(snapshot=True) as conn:
        columns = dict.fromkeys(OWNER_TABLES, "owner_id") | {"owner_names": "owner"}
        return [
            sorted(conn.execute(f"SELECT t::text FROM {table} t WHERE {column} = {owner_id}"))
            for table, column in columns.items()
        ]


def birds(word):
    return [link(code, f"Garden birds {word}", tags=[word]) for code in ("same", word)]


@pytest.fixture(scope="module")
def other(service):
    store(service.snip, 4_242_424_242, birds(SECRET))
    change_owner(service.snip, 4_242_424_242, OwnerChange(name=f"{SECRET}-ltd"))
    return 4_242_424_242


@pytest.fixture(scope="module")
def http(service):
    with service.server.client() as client:
        yield client


def token_from(http, key, **body):
    return http.post("/v1/tokens", json=body, headers=bearer(key)).json()["token"]


def credentials(service, http, owner):
    found = {
        "write key": service.key(owner),
        "search key": service.key(owner, "search"),
        "service key": service.key(None),
        "service search key": service.key(None, "search"),
    }
    return found | {
        "token": token_from(http, found["write key"]),
        "token from a service key": token_from(http, found["service key"], owner_id=owner),
    }


def send(http, route, secret, in_query=None, in_body=None):
    (method, path), call = route.split(), CALLS.get(route, Call("token"))
    query = call.query | ({"owner_id": in_query} if in_query and "owner_id" not in path else {})
    body = call.body({"owner_id": in_body} if in_body else {}) if callable(call.body) else None
    return http.request(
        method,
        path.format(code="same", owner_id=in_query or in_body),
        params=query,
        json=body,
        content=call.body if isinstance(call.body, bytes) else None,
        headers=bearer(secret) if secret else {},
    )


def test_every_route_is_in_the_matrix(service):
    routes = {
        f"{method} {route.path_format}"
        for route in iter_route_contexts(create_app(service.snip).routes)
        for method in route.methods
    }
    assert routes == {*CALLS, ACCESS, *PUBLIC}


@pytest.mark.parametrize("route", CALLS)
def test_a_route_keeps_to_the_callers_owner(service, http, other, new_owner, route):
    owner, call, before = new_owner(), CALLS[route], rows_of(service.snip, other)
    secrets = credentials(service, http, owner)
    for kind, may in MAY.items():
        store(service.snip, owner, birds("robin"))
        secret, is_service, mine = secrets[kind], "service" in may, rows_of(service.snip, owner)
        if not is_service:
            for named in other, f"{SECRET}-ltd", "nobody-ltd":
                assert error_of(send(http, route, secret, named)) == (403, "forbidden"), kind
                if callable(call.body):
                    assert send(http, route, secret, None, named).status_code == 403, kind
        elif call.needs in may and "owners" not in route:
            assert error_of(send(http, route, secret)) == (422, "invalid_request"), kind
        if is_service and call.shows_links:
            assert SECRET in send(http, route, secret, other).text  # so the search below can tell
        assert rows_of(service.snip, owner) == mine

        response = send(http, route, secret, owner if is_service or "owners" in route else None)
        assert response.status_code == (200 if call.needs in may else 403), kind
        assert SECRET not in response.text
        assert call.needs in may or rows_of(service.snip, owner) == mine
    assert rows_of(service.snip, other) == before


def test_no_route_takes_a_bad_key_or_token(service, http, other, new_owner):
    key, revoked = service.key(new_owner()), service.key(other)
    stored, gone = (keys.live_key(service.snip.database, keys.id_of(k)) for k in (key, revoked))
    keys.revoke_key(service.snip.database, revoked)
    soon, past = (datetime.now(UTC) + timedelta(minutes=n) for n in (5, -1))
    claims, header = {"sub": str(other), "exp": soon, "filters": {}}, {"kid": stored.id}
    bad = [
        None,
        revoked,
        key[:-1] + "x",
        f"snip_{stored.id}",
        mint_token(gone, other, Filters(), soon),
        mint_token(stored, stored.owner, Filters(), past),
        mint_token(stored, other, Filters(), soon),
        jwt.encode(claims, None, "none", header),
        mint_token(stored._replace(digest=b"guessed"), stored.owner, Filters(), soon),
    ]
    for route in [*CALLS, ACCESS]:
        for secret in bad:
            assert error_of(send(http, route, secret, other)) == (401, "unauthorized")


def test_access_tells_only_of_the_caller(service, http, other, new_owner):
    owner = new_owner()
    for kind, secret in credentials(service, http, owner).items():
        assert send(http, ACCESS, secret, other).json() == {
            "owner_id": None if "service" in MAY[kind] else owner,
            "may_write": "write" in MAY[kind],
        }


def test_public_routes_tell_nothing_of_an_owner(service, http, other):
    key = service.key(other)
    assert SECRET in http.get(f"/v1/links/{SECRET}", headers=bearer(key)).text
    for route, path in PUBLIC.items():
        text = http.request(route.split()[0], path).raise_for_status().text
        assert not any(private in text for private in (SECRET, str(other), keys.id_of(key)))


def test_an_uploaded_row_cannot_name_another_owner(service, other, new_owner):
    before = rows_of(service.snip, other)
    with service.client(new_owner()) as client:
        for named in other, f"{SECRET}-ltd":
            response = client.post("/v1/imports", content=json.dumps(NEW | {"owner_id": named}))
            assert response.status_code < 500
    assert rows_of(service.snip, other) == before


@pytest.mark.parametrize("route", [r for r in CALLS if CALLS[r].needs == "token"])
def test_a_tokens_filters_bind_all_that_it_reads(service, http, new_owner, route):
    owner = new_owner()
    store(service.snip, owner, [*birds(SECRET), *birds("robin")])
    key = service.key(owner)
    token = token_from(http, key, filters={"tags": ["robin"]})
    assert SECRET in send(http, route, key).text
    assert SECRET not in send(http, route, token).raise_for_status().text


def test_other_owners_change_no_answer(service, new_owner):
    owner = new_owner()
    titles = "Spring newsletter", "Summer sale of shoes", "Shoes and boots", "Pricing for teams"
    store(service.snip, owner, [link(f"c{n}", t, tags=["shop"]) for n, t in enumerate(titles)])

    def answers():
        queries = (
            "shoes sale",
            "newslettr",
            "marmalde",
            "footwear",
            "marmalade",
            "qwzx vbnk",
            "news",
        )
        searches = [find(client, q, explain=True, facets=True).json() for q in queries]
        for answer in searches:
            del answer["explain"]["timings_ms"]
        paths = "suggest?q=news", "suggest?q=marm", "facets", "similar?code=c1", "links"
        return [*searches, *(client.get(f"/v1/{path}").json() for path in paths)]

    with service.client(owner) as client:
        alone = answers()
        assert alone[1]["corrected_query"] == "newsletter"
        for _ in range(16):  # enough for some to share its partition
            crowd = [
                link(f"c{n}", "Shoes newslettr newsroom marmalade", tags=["shop"]) for n in "012"
            ]
            store(service.snip, new_owner(), crowd)
        assert answers() == alone


def test_a_revoked_key_stops_in_every_process(service, http, new_owner):
    key = service.key(new_owner())
    secrets = key, token_from(http, key)
    by_process = {}
    for _ in range(200):
        client = service.server.client(key)
        by_process.setdefault(service.logged(find(client, "anything"))["pid"], client)
        if len(by_process) == 2:
            break
    assert len(by_process) == 2

    keys.revoke_key(service.snip.database, key)
    for client in by_process.values():
        assert error_of(put(client, "late", "A write stops at once")) == (401, "unauthorized")
    time.sleep(KEY_CACHE_SECONDS)
    for client in by_process.values():
        for secret in secrets:
            assert client.get("/v1/links", headers=bearer(secret)).status_code == 401
        client.close()
