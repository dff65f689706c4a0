"""The fast runtime against sentence-transformers, on the models that the docs name."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sentence_transformers import CrossEncoder, SentenceTransformer

from app.embedding.encoder import load_encoder, release_encoder
from app.embedding.reranker import load_reranker
from app.settings import Settings

TEXTS = [
    "sneakers for kids",
    "SPR-2026-DE",
    "Children's running shoes\nfootwear, sale\nLight trainers for school and the playground.",
    "Quarterly tax filing: deadlines and forms for small companies",
    "Wie pflege ich Lederschuhe im Winter?",
    "儿童运动鞋",
    "",
    "Bees find flowers by colour and scent, and tell the hive where they are by dancing. " * 40,
]


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(Settings(), Settings().model)


def cosines(vectors, expected):
    return (vectors[:, : expected.shape[1]] * expected).sum(axis=1)


@pytest.mark.parametrize(
    ("name", "dimensions", "query", "document"),
    [
        ("all-mpnet-base-v2", 768, "", ""),
        ("paraphrase-multilingual-MiniLM-L12-v2", 384, "", ""),
        ("intfloat/e5-small-v2", 384, "query: ", "passage: "),
    ],
)
def test_vectors_agree_with_the_reference(name, dimensions, query, document):
    encoder = load_encoder(Settings(), name)
    reference = SentenceTransformer(encoder.name, device="cpu", revision=encoder.revision)
    assert (encoder.runtime, encoder.dimensions) == ("openvino int8", dimensions)
    assert len(encoder.revision) == 40
    for encode, prompt in ((encoder.encode_queries, query), (encoder.encode_documents, document)):
        vectors = encode(TEXTS)
        expected = reference.encode(TEXTS, prompt=prompt, normalize_embeddings=True, batch_size=1)
        assert (vectors.shape, vectors.dtype) == ((len(TEXTS), 768), np.float32)
        assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
        assert not vectors[:, dimensions:].any()
        assert cosines(vectors, expected).mean() >= 0.999


def test_real_links_agree_with_the_reference(encoder, shared_data):
    lines = (shared_data / "links/awesome.jsonl").read_bytes().splitlines()[::700]
    links = [f"{it['title']}\n{it.get('notes', '')}" for it in map(json.loads, lines)]
    expected = SentenceTransformer(encoder.name, device="cpu").encode(links)
    assert cosines(encoder.encode_documents(links), expected).mean() >= 0.999


def test_a_vector_does_not_depend_on_its_batch(encoder):
    queries = [TEXTS[-1][:length] for length in range(3, 200, 9)] + TEXTS[:-1]
    alone = np.array([encoder.submit_query(query)() for query in queries])
    with ThreadPoolExecutor(16) as clients:
        bulk = clients.submit(encoder.encode_queries, queries)
        together = list(clients.map(lambda query: encoder.submit_query(query)(), queries))
    assert np.abs(alone - together).max() < 1e-6
    assert np.abs(alone - bulk.result()).max() < 1e-6


def test_empty_repeated_and_broken_texts(encoder):
    assert encoder.encode_documents([]).shape == (0, 768)
    vectors = encoder.encode_documents(["a", "b\ud800", "a"])
    assert np.array_equal(vectors[0], vectors[2])
    assert not np.array_equal(vectors[0], vectors[1])


def test_one_encoder_serves_until_it_is_released(encoder):
    assert load_encoder(Settings(), "all-mpnet-base-v2", encoder.revision) is encoder
    release_encoder(encoder.name, encoder.revision)
    assert load_encoder(Settings(), encoder.name) is not encoder
    assert encoder.submit_query("still held")().any()


def test_scores_agree_with_the_cross_encoder():
    reranker = load_reranker(Settings())
    reference = CrossEncoder(Settings().rerank_model, device="cpu")
    expected = reference.predict([("shoes for children", text) for text in TEXTS], batch_size=1)
    assert reranker.runtime == "openvino int8"
    assert np.allclose(reranker.score("shoes for children", TEXTS), expected, atol=0.2)
    assert reranker.score("shoes", []).shape == (0,)


SERVE = """
import json, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen"):
        print(event, file=sys.stderr)
        raise OSError(event)

sys.addaudithook(refuse)
from app.embedding.encoder import Settings, load_encoder
assert "openvino" not in sys.modules
vectors = load_encoder(Settings(), Settings().model).encode_documents(json.load(sys.stdin))
assert not {"torch", "transformers", "huggingface_hub"} & set(sys.modules)
print(vectors.tolist())
"""


@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
def test_a_cached_model_runs_alone_on_any_processor(encoder, tmp_path, instructions):
    """No torch, no network, and nothing left in the home folder, as telemetry would."""
    environment = {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "HOME": str(tmp_path),
        "SNIP_CACHE": str(Settings().cache),
        "ONEDNN_MAX_CPU_ISA": instructions,
    }
    child = subprocess.run(
        [sys.executable, "-c", SERVE],
        input=json.dumps(TEXTS),
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (child.returncode, child.stderr, list(tmp_path.iterdir())) == (0, "", [])
    vectors = np.array(json.loads(child.stdout))
    assert cosines(vectors, encoder.encode_documents(TEXTS)).mean() >= 0.999
