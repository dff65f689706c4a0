import pytest

from app.errors import SnipError
from app.search.request import Filters, SimilarRequest
from app.search.similar import similar
from tests.support.links import ask, codes, link

BUDGET = "The committee went through the budget and the staffing plan once more. " * 9
PARROT = "Someone left the cage open, and the office parrot escaped through a window. " * 8
LINKS = [
    link("minutes", "Minutes", notes=f"{BUDGET}\n\n{PARROT}\n\n{BUDGET}"),
    link(
        "cafe-map",
        "🎉 Cafés in Zürich",
        url="https://example.com/best-cafes?x=1",
        tags=["food", "Cafe"],
        notes="A café <b>for</b> every day.",
    ),
    link("shoes", "Running shoes", tags=["sport"]),
    link("trainers", "Trainers for jogging"),
    link("boots", "Hiking boots and walking shoes", tags=["sport"]),
    link("RUN-26", "Tax return"),
    link("about-run", "All about RUN-26", notes="What RUN-26 is, and how RUN-26 works."),
]


@pytest.fixture(scope="module")
def owner(owner_of):
    return owner_of(LINKS)


def marked(text, spans):
    return [text[start:end] for start, end in spans]


def test_highlights_are_offsets_into_untouched_text(snip, owner):
    hit = ask(snip, owner, "cafe zurich").hits[0]
    assert marked(hit.title, hit.highlights.title) == ["Cafés", "Zürich"]
    assert marked(hit.code, hit.highlights.code) == ["cafe"]
    assert marked(hit.url, hit.highlights.url) == ["cafes"]
    assert marked(hit.notes, hit.highlights.notes) == ["café"]
    assert hit.highlights.tags == [[], [(0, 4)]]
    assert hit.notes == LINKS[1]["notes"]


@pytest.mark.parametrize("q", ["trainres", "trai"])
def test_a_corrected_or_completed_word_is_highlighted(snip, owner, q):
    hit = ask(snip, owner, q).hits[0]
    assert marked(hit.title, hit.highlights.title) == ["Trainers"]


@pytest.mark.parametrize(("q", "mode"), [("pet bird flew away", "hybrid"), ("parrot", "keyword")])
def test_a_hit_carries_its_best_passage_first(snip, owner, q, mode):
    hit = ask(snip, owner, q, mode=mode, passages=5).hits[0]
    assert len(hit.passages) == 3
    assert hit.passages[0].text == PARROT.strip()
    assert all(hit.notes[p.start : p.end] == p.text for p in hit.passages)
    assert set(marked(hit.passages[0].text, hit.passages[0].highlights)) == {q} & {"parrot"}


def test_fields_trim_a_hit(snip, owner):
    hit = ask(snip, owner, "parrot", fields="title,passages").hits[0]
    assert hit.model_dump(exclude_unset=True).keys() == {"code", "score", "title", "passages"}
    assert len(hit.passages) == 1


def test_explained_shares_add_up_to_the_score(snip, owner):
    answer = ask(snip, owner, "running shoes", explain=True)
    assert [hit.code for hit in answer.hits] == codes(snip, owner, "running shoes")
    for hit in answer.hits:
        why = hit.explain
        parts = [part for part in (why.keyword, why.vector, why.combined, why.all_words) if part]
        assert sum(part.share for part in parts) == pytest.approx(hit.score)
        assert why.relevance >= 0
    by_code = {hit.code: hit.explain for hit in answer.hits}
    assert (by_code["shoes"].matched_words, by_code["shoes"].coverage) == (["running", "shoes"], 1)
    assert by_code["trainers"].keyword is None
    assert by_code["trainers"].vector.score == by_code["trainers"].similarity
    assert answer.explain.vector_plan == "exact"
    assert answer.explain.gated == len(LINKS) - len(answer.hits)
    assert {"keyword", "encode", "vector", "fuse", "total"} <= answer.explain.timings_ms.keys()


def test_explain_names_the_closest_passage(snip, owner):
    hit = ask(snip, owner, "pet bird flew away", explain=True, fields=[]).hits[0]
    assert hit.explain.closest_passage.text == PARROT.strip()


def test_reranking_reorders_but_never_displaces_a_code(snip, owner):
    answer = ask(snip, owner, "RUN-26", rerank=True, explain=True, min_similarity=-1)
    assert not answer.degraded
    assert [hit.code for hit in answer.hits[:2]] == ["RUN-26", "about-run"]
    logits = [hit.explain.rerank_score for hit in answer.hits[1:]]
    assert logits == sorted(logits, reverse=True) and len(logits) == len(LINKS) - 1
    pages = (
        codes(snip, owner, "RUN-26", rerank=True, min_similarity=-1, limit=3, offset=at)
        for at in (0, 3, 6)
    )
    assert [code for page in pages for code in page] == [hit.code for hit in answer.hits]


def test_similar_links_leave_out_the_link_and_the_unrelated(snip, owner):
    def like(code, *locked, **options):
        answer = similar(snip, owner, SimilarRequest(code=code, **options), locked)
        return [hit.code for hit in answer.hits]

    assert set(like("shoes")[:2]) == {"trainers", "boots"}
    assert not {"shoes", "minutes", "cafe-map"} & set(like("shoes"))
    assert like("shoes", tags=["sport"]) == like("shoes", Filters(tags=["sport"])) == ["boots"]
    assert len(like("shoes", min_similarity=-1)) == len(LINKS) - 1
    assert like("shoes", limit=1, offset=1) == like("shoes")[1:2]
    for code, *locked in [("missing",), ("trainers", Filters(tags=["sport"]))]:
        with pytest.raises(SnipError, match="no such link"):
            like(code, *locked)
