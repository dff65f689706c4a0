"""Calls to the HTTP API, briefly."""


def put(client, code, title, **fields):
    body = {"url": "https://example.com/", "title": title, **fields}
    return client.put(f"/v1/links/{code}", json=body)


def find(client, q, **options):
    return client.get("/v1/search", params={"q": q, **options})


def found(client, q, **options):
    return [hit["code"] for hit in find(client, q, **options).raise_for_status().json()["hits"]]


def error_of(response):
    return response.status_code, response.json()["error"]["code"]
