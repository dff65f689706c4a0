"""The quick way to a search must read a request exactly as FastAPI does."""

from typing import Annotated
from urllib.parse import urlencode

import pytest
from fastapi import FastAPI, Query
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

from app.api.quick_search import from_query
from app.api.routes.search import SearchQuery
from tests.support.client import put

app = FastAPI()


@app.get("/")
async def echo(query: Annotated[SearchQuery, Query()]):
    return query.model_dump(mode="json")


VALUES = "", "1", "25", "true", "a,b", "title,url", "keyword", "2026-01-02", "é +&=%", "\0", "-1"
PAIRS = st.tuples(st.sampled_from([*SearchQuery.model_fields, "other"]), st.sampled_from(VALUES))


@pytest.fixture(scope="module")
def plain():
    with TestClient(app) as client:
        yield client


@settings(max_examples=300)
@given(st.lists(PAIRS, max_size=3), st.sampled_from(["", "&", "&q=%ff", "&tags", "&q=a+b;c"]))
def test_a_query_string_is_read_the_same(plain, pairs, ending):
    text = urlencode([("q", "shoes"), *pairs]) + ending
    try:
        quick = from_query(text.encode()).model_dump(mode="json")
    except ValueError:
        return  # FastAPI then reads it
    assert plain.get(f"/?{text}").json() == quick


def test_both_ways_give_one_answer(service, new_owner):
    with service.client(new_owner()) as client:
        put(client, "a", "Red shoes", tags=["x"])
        body = {"q": "shoes", "tags": ["x"], "limit": 3}
        slow = {"Content-Type": "application/json; charset=utf-8"}
        answer = client.post("/v1/search", json=body, headers=slow).json()
        assert answer["hits"]
        assert client.post("/v1/search", json=body).json() == answer
        assert client.get("/v1/search", params=body).json() == answer
