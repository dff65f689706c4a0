import uuid
from functools import partial
from urllib.parse import quote

import pytest

from tests.support.client import error_of, find, found
from tests.support.links import link
from tests.support.threads import eventually


def post(client, *links, **params):
    return client.post("/v1/links", json={"links": list(links)}, params=params)


def listed(client, **params):
    return [item["code"] for item in client.get("/v1/links", params=params).json()["links"]]


def test_a_write_that_got_200_is_found_by_both_legs_at_once(client):
    response = post(
        client, link("k", "Children's running shoes"), link("t", "Quarterly tax filing")
    )
    assert (response.status_code, response.json()["created"]) == (200, 2)
    assert found(client, "shoe", mode="keyword") == ["k"]
    assert found(client, "sneakers for kids", mode="vector") == ["k"]
    assert client.patch("/v1/links/k", json={"title": "Sourdough bread recipe"}).status_code == 200
    assert found(client, "sneakers for kids") == []
    assert found(client, "baking a loaf", mode="vector") == ["k"]
    assert client.delete("/v1/links/k").json()["status"] == "deleted"
    assert found(client, "sourdough bread") == []
    assert error_of(client.delete("/v1/links/k")) == (404, "not_found")


@pytest.mark.parametrize(
    "params, notes",
    [({"wait": False}, ""), ({}, "Mend the fence. " * 1_300)],
    ids=["no wait", "large"],
)
def test_a_write_that_got_202_has_its_vectors_made_by_the_server(client, params, notes):
    response = post(client, link("k", "Garden jobs", notes=notes), **params)
    assert (response.status_code, response.json()["vectors_pending"]) == (202, True)
    assert found(client, "garden", mode="keyword") == ["k"]
    eventually(lambda: not find(client, "x").json()["vectors_pending"], 120)
    assert found(client, "yard work", mode="vector") == ["k"]


def test_a_batch_is_all_or_nothing_unless_partial(client):
    batch = link("a"), link("b", url="javascript:void(0)"), "no link", link("c")
    refused = post(client, *batch)
    assert error_of(refused) == (422, "invalid_request")
    assert "links.1: url" in refused.json()["error"]["message"]
    assert listed(client) == []
    results = post(client, *batch, partial=True).json()["results"]
    assert [result["status"] for result in results] == [
        "created",
        "rejected",
        "rejected",
        "created",
    ]
    assert sorted(listed(client)) == ["a", "c"]


def test_a_late_version_is_reported_without_failing_its_batch(client):
    post(client, link("a", "New", version=5), link("b", version=5))
    answer = post(client, link("a", "Old", version=4), link("c")).json()
    assert (answer["skipped"], answer["created"]) == (1, 1)
    assert client.patch("/v1/links/a", json={"title": "Old", "version": 4}).json()["title"] == "New"
    assert client.delete("/v1/links/a", params={"version": 4}).json()["status"] == "skipped"
    deletes = [{"code": "a", "version": 4}, {"code": "b", "version": 6}, {"code": "nowhere"}]
    results = client.post("/v1/links/delete", json={"links": deletes}).json()["results"]
    assert [result["status"] for result in results] == ["skipped", "deleted", "missing"]
    late = client.put("/v1/links/b", json={"url": "x.example", "version": 6})
    assert (late.status_code, late.json()["status"]) == (200, "skipped")


@pytest.mark.parametrize("code", ["a/b/", "delete", "100%", "ü 🎉?#", "007"])
def test_any_code_can_be_addressed(client, code):
    path = f"/v1/links/{quote(code)}"
    for domain in "", "Go.Example":
        assert client.put(
            path, params={"domain": domain}, json={"url": "x.example", "title": domain}
        ).is_success
    assert client.get(path).json()["code"] == code
    assert client.delete(path).is_success
    assert error_of(client.get(path)) == (404, "not_found")
    assert client.get(path, params={"domain": "go.example"}).json()["title"] == "Go.Example"


def test_a_put_can_refuse_to_replace(client):
    put = partial(client.put, "/v1/links/a", headers={"If-None-Match": "*"})
    assert put(json={"url": "first.example"}).json()["status"] == "created"
    assert error_of(put(json={"url": "second.example"})) == (409, "conflict")
    assert client.get("/v1/links/a").json()["url"] == "https://first.example"


def test_what_was_read_can_be_written_back_unchanged(client):
    post(
        client,
        link(
            "a",
            "Title",
            tags=["t"],
            metadata={"z": 1, "a": [2.5]},
            created_at="2026-01-09T08:30:00+01:00",
        ),
    )
    read = client.get("/v1/links/a").json()
    assert read["created_at"] == "2026-01-09T07:30:00Z"
    assert client.put("/v1/links/a", json=read).json()["status"] == "unchanged"


@pytest.mark.parametrize("method", ["PUT", "PATCH", "POST"])
def test_any_answer_that_is_a_link_can_be_changed_and_sent_back(client, method):
    path = "/v1/links/a?domain=go.example"
    fields = {"url": "x.example", "notes": "Notes", "tags": ["t"], "metadata": {"k": 1}}
    answers = [
        client.put(path, json=fields).json(),
        client.patch(path, json={}).json(),
        stored := client.get(path).json(),
        *client.get("/v1/links").json()["links"],
    ]
    for number, answer in enumerate(answers):
        edit = {"title": f"Edit {number}"}
        if method == "POST":
            post(client, answer | edit).raise_for_status()
        else:
            client.request(method, path, json=answer | edit).raise_for_status()
        assert client.get(path).json() == stored | edit


def test_patch_renames_and_the_old_code_counts_as_deleted(client):
    post(client, link("old", "Title", notes="Notes", version=3), link("taken"))
    assert error_of(client.patch("/v1/links/old", json={"code": "taken"})) == (409, "conflict")
    renamed = client.patch("/v1/links/old", json={"code": "new", "notes": None}).json()
    assert (renamed["code"], renamed["title"], renamed["notes"]) == ("new", "Title", "")
    assert error_of(client.patch("/v1/links/old", json={"title": "x"})) == (404, "not_found")
    assert post(client, link("old", version=3)).json()["skipped"] == 1
    assert found(client, "new")[0] == "new"


def test_listing_pages_by_cursor_and_filters_like_search(client):
    links = [
        link(
            f"c{n}",
            url=f"https://x.example/{n % 5}",
            tags=["Even"] * (n % 2 == 0),
            created_at=f"2026-01-{n // 4 + 1:02}",
        )
        for n in range(25)
    ]
    post(client, *links, wait=False)
    seen, params = [], {"limit": 4}
    while params.get("cursor", "") is not None:
        page = client.get("/v1/links", params=params).json()
        seen += [item["code"] for item in page["links"]]
        params["cursor"] = page["next_cursor"]
    assert seen == [f"c{n}" for n in reversed(range(25))]
    assert listed(client, tags="even", created_after="2026-01-02", created_before="2026-01-03") == [
        "c6",
        "c4",
    ]
    assert listed(client, url="x.example/3/", tags_none="even") == ["c23", "c13", "c3"]
    assert error_of(client.get("/v1/links", params={"cursor": "made up"})) == (
        422,
        "invalid_request",
    )
    assert client.get("/v1/facets").json()["tags"] == [{"value": "even", "count": 13}]


def test_a_back_end_writes_for_many_owners_and_may_name_them(back_end, client, owner_id):
    name, other = str(uuid.uuid4()), owner_id + 2**50
    assert error_of(post(back_end, link("a"))) == (422, "invalid_request")
    assert error_of(post(back_end, link("a", owner_id=name))) == (404, "not_found")
    assert error_of(back_end.patch(f"/v1/owners/{owner_id}", json={"name": "12"})) == (
        422,
        "invalid_request",
    )
    assert back_end.patch(f"/v1/owners/{owner_id}", json={"name": name}).json()["name"] == name
    assert error_of(back_end.patch(f"/v1/owners/{other}", json={"name": name})) == (409, "conflict")
    post(back_end, link("mine", "Garden", owner_id=name), link("theirs", "Garden"), owner_id=other)
    assert (
        found(client, "garden", owner_id=name)
        == found(back_end, "garden", owner_id=name)
        == ["mine"]
    )
    assert listed(back_end, owner_id=other) == ["theirs"]
    summary = back_end.get(f"/v1/owners/{name}").json()
    assert (summary["links"], summary["vectors"], summary["backlog"]) == (1, 1, 0)
    assert back_end.delete(f"/v1/owners/{name}").json() == {"deleted": 1}
    assert error_of(back_end.get(f"/v1/owners/{owner_id}")) == (404, "not_found")


@pytest.mark.parametrize(
    ("request_", "names"),
    [
        ({"json": {"links": [link("a")] * 1_001}}, "1000"),
        ({"json": {"links": [{"url": "x.example", "titel": "x"}]}}, "titel"),
        ({"json": {"links": [link("a", created_at="03/04/2026")]}}, "created_at"),
        ({"json": {"links": [link("a", created_at="20260304")]}}, "created_at"),
        ({"json": {"links": [link("..")]}}, "code"),
        ({"json": {"links": [link("a", status="archived")]}}, "status"),
        ({"content": b'{"links": [', "headers": {"content-type": "application/json"}}, "JSON"),
        (
            {
                "content": rb'{"links": [{"url": "x.example", "title": "\ud800"}]}',
                "headers": {"content-type": "application/json"},
            },
            "title",
        ),
    ],
)
def test_bad_input_is_named_and_stores_nothing(client, request_, names):
    response = client.post("/v1/links", **request_)
    assert error_of(response) == (422, "invalid_request")
    assert names in response.json()["error"]["message"]
    assert listed(client) == []
