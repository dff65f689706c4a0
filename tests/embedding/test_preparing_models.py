"""Conversion and its cache, on tiny models with random weights."""

import shutil
import string
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

from app.embedding import convert, store
from app.embedding.encoder import load_encoder, release_encoder
from app.errors import SnipError
from app.settings import Settings

TEXTS = ["red shoes", "a much longer text that is cut at the limit " * 9, "tax"]


def tiny_model(folder, family="bert", pooling="mean", dimensions=16, include_prompt=True):
    torch.manual_seed(0)
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    words = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *letters]
    transformers.BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(words), intermediate_size=64, initializer_range=0.1, **sizes
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    modules = [
        Transformer(str(folder), max_seq_length=40),
        Pooling(32, pooling, include_prompt=include_prompt),
        Dense(32, dimensions),
    ]
    model = SentenceTransformer(modules=modules, prompts={"query": "ask ", "passage": "tell "})
    model.save(str(folder / "saved"), create_model_card=False)
    return str(folder / "saved")


def assert_agrees(encoder):
    reference = SentenceTransformer(encoder.name, device="cpu")
    for vectors, prompt, texts in (
        (encoder.encode_documents(TEXTS), "tell ", TEXTS),
        (encoder.submit_query(TEXTS[0])()[None], "ask ", TEXTS[:1]),
    ):
        expected = reference.encode(texts, prompt=prompt, normalize_embeddings=True)
        assert np.allclose(vectors[:, : encoder.dimensions], expected, atol=0.02)


@pytest.fixture
def fresh(tmp_path):
    return Settings(cache=tmp_path / "cache")


@pytest.fixture
def conversions(monkeypatch):
    """Converts in this process, which saves importing torch each time, and lists each run."""
    runs = []

    def run(*arguments):
        runs.append(arguments)
        convert.prepare(*arguments)

    monkeypatch.setattr(store, "_convert", run)
    return runs


@pytest.mark.parametrize(
    ("options", "runtime"),
    [
        ({"family": "roberta", "pooling": "cls"}, "openvino int8"),
        ({"pooling": "weightedmean"}, "sentence-transformers"),
        ({"family": "electra"}, "sentence-transformers"),
        # The graph ignores this option, so only the check of its vectors can turn it down.
        ({"include_prompt": False}, "sentence-transformers"),
    ],
)
def test_prompts_pooling_and_dense_layers_hold(fresh, tmp_path, conversions, options, runtime):
    encoder = load_encoder(fresh, tiny_model(tmp_path, **options))
    assert (encoder.runtime, encoder.dimensions) == (runtime, 16)
    assert_agrees(encoder)


def test_a_lossy_conversion_gives_way_to_floats(fresh, tmp_path, conversions, monkeypatch):
    monkeypatch.setattr(convert, "MIN_FIDELITY", 0.999_999_99)
    encoder = load_encoder(fresh, tiny_model(tmp_path))
    assert encoder.runtime == "openvino f32"
    assert_agrees(encoder)


def test_a_model_is_converted_once(fresh, tmp_path, conversions):
    name = tiny_model(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        folders = set(
            pool.map(lambda _: store.prepared_folder(fresh, "encode", name, None), "1234")
        )
    assert (len(folders), len(conversions)) == (1, 1)


def test_an_interrupted_conversion_leaves_nothing(fresh, tmp_path, conversions, monkeypatch):
    name = tiny_model(tmp_path)
    with monkeypatch.context() as broken:
        broken.setattr(convert, "fidelity", lambda *_: 1 / 0)
        with pytest.raises(SnipError, match="Cannot load"):
            load_encoder(fresh, name)
    assert not list(fresh.cache.rglob("model.*"))
    assert_agrees(load_encoder(fresh, name))


def test_a_folders_revision_follows_its_content(fresh, tmp_path, conversions):
    name = tiny_model(tmp_path)
    first = load_encoder(fresh, name).revision
    release_encoder(name, first)
    tiny_model(tmp_path, dimensions=8)
    assert load_encoder(fresh, name).revision != first
    assert load_encoder(fresh, name, first).dimensions == 16
    release_encoder(name, first)
    shutil.rmtree(fresh.cache)
    with pytest.raises(SnipError, match="not those of revision"):
        load_encoder(fresh, name, first)


def test_a_model_too_wide_is_refused(fresh, tmp_path):
    with pytest.raises(SnipError, match="1024 dimensions") as refusal:
        load_encoder(fresh, tiny_model(tmp_path, dimensions=1024))
    assert refusal.value.code == "model_unavailable"


def test_a_missing_model_is_named(fresh, tmp_path, monkeypatch):
    with pytest.raises(SnipError, match="no model folder"):
        load_encoder(fresh, str(tmp_path / "missing"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(SnipError, match=r"nobody/nothing.*hub can be reached"):
        load_encoder(fresh, "nobody/nothing")
