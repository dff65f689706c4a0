import pytest

from app.context import open_snip
from app.embedding.encoder import load_encoder
from app.search.scale import KNOWN, measure_scale
from app.vectors.models import current_models
from tests.support.links import ask, codes, link, store

LINKS = [
    link("shoes", "Children's running shoes"),
    link("tax", "Quarterly tax filing"),
    link("refund", "Refund policy"),
    link("AB-12", "Warehouse hours", notes="Ask for Okonkwo at the side door."),
]
NOTHING = "xqzvtkw", "hjkfds pqwzrt", "how do I descale a kettle with vinegar"


@pytest.fixture(scope="module")
def owner(owner_of):
    return owner_of(LINKS)


@pytest.mark.parametrize("mode", ["hybrid", "vector"])
@pytest.mark.parametrize("size", [1, len(LINKS)])
def test_a_tiny_owner_finds_by_meaning_and_nothing_else(snip, owner_of, mode, size):
    owner = owner_of(LINKS[:size])
    assert codes(snip, owner, "sneakers", mode=mode) == ["shoes"]
    for q in NOTHING:
        answer = ask(snip, owner, q, mode=mode)
        assert (answer.hits, answer.reason, answer.has_more) == ([], "nothing_relevant", False)
        assert len(codes(snip, owner, q, mode=mode, min_similarity=-1)) == size


def test_no_links_is_another_reason(snip):
    assert ask(snip, 10**9, "anything").reason == "no_links"


def test_one_shared_word_does_not_make_a_hit(snip, owner):
    q = "why is water running down my chimney"
    assert codes(snip, owner, q, mode="keyword") == ["shoes"]
    assert codes(snip, owner, q) == []


def test_min_similarity_spares_only_what_is_literally_there(snip, owner):
    assert codes(snip, owner, "ab12", min_similarity=0.99) == ["AB-12"]
    assert codes(snip, owner, "okonkwo", min_similarity=0.99) == ["AB-12"]
    assert codes(snip, owner, "okonkwo", min_similarity=0.99, mode="vector") == []
    assert codes(snip, owner, "shoes for kids", min_similarity=0.99) == []
    cosine = ask(snip, owner, "sneakers", mode="vector").hits[0].score
    assert codes(snip, owner, "sneakers", min_similarity=cosine - 0.01) == ["shoes"]
    assert codes(snip, owner, "sneakers", min_similarity=cosine + 0.01) == []


def test_a_link_without_its_vector_is_found_by_its_words(snip, owner_of):
    owner = owner_of(LINKS)
    store(snip, owner, [link("new", "Refund form for damaged parcels")], embed=False)
    answer = ask(snip, owner, "refund for damaged goods")
    assert [hit.code for hit in answer.hits] == ["new", "refund"]
    assert answer.vectors_pending
    assert codes(snip, owner_of(LINKS, embed=False), "tax deadline") == ["tax"]


def test_the_default_models_scale_is_the_measured_one(snip):
    known = KNOWN[snip.settings.model]
    measured = measure_scale(load_encoder(snip.settings, snip.settings.model))
    assert measured[:2] == pytest.approx(known[:2], abs=0.02)
    assert measured.multilingual == known.multilingual


def test_another_model_measures_its_own_scale(settings):
    with open_snip(settings.model_copy(update={"model": "intfloat/e5-small-v2"})) as snip:
        store(snip, 1, LINKS)
        assert codes(snip, 1, "sneakers for kids") == ["shoes"]
        assert current_models(snip)[0].gate["nonsense"] > 0.7
        assert [codes(snip, 1, q) for q in NOTHING] == [[], [], []]


def test_a_multilingual_model_finds_across_languages(settings):
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    with open_snip(settings.model_copy(update={"model": name})) as snip:
        store(snip, 1, LINKS)
        for q in "Kinderschuhe", "детская обувь", "儿童运动鞋":
            assert codes(snip, 1, q) == ["shoes"]
        assert codes(snip, 1, "xqzvtkw") == []
