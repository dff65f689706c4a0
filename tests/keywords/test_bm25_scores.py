"""BM25 against bm25s, an independent implementation, after random sequences of writes."""

import itertools
import random

import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.context import open_snip
from app.keywords import bm25, postings
from app.keywords.document import LABEL_WEIGHTS
from app.links.deleting import Delete, delete_links
from app.links.model import LinkFields
from app.links.writing import patch_link
from tests.support.links import ask, store

# Words that the analyser leaves as they are, so that bm25s needs nothing of ours.
WORDS = [f"{a}{b}k" for a, b in itertools.product(["bla", "tru", "sno", "pli", "gra"], "mnrlst")]


def random_words(rng, most):
    return rng.choices(
        WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=rng.randint(1, most)
    )


def random_fields(rng, kind):
    if kind == "notes":
        return {"notes": " ".join(random_words(rng, 60))}
    return {"title": " ".join(random_words(rng, 8)), "tags": sorted(set(random_words(rng, 3)))}


def as_tokens(code, fields):
    """A weighted field is the same as its words written that many times."""
    if "notes" in fields:
        return fields["notes"].split()
    label = {"title": fields["title"].split(), "tags": fields["tags"], "code": [code], "url": ["x"]}
    return [word for name, words in label.items() for word in words * LABEL_WEIGHTS[name]]


def write_at_random(snip, rng, owner_id, links, kind):
    codes = [f"z{a}{b}" for a, b in itertools.product("bcdfghjk", "bcdfghjk")]
    chosen = rng.choices(codes, k=rng.randint(1, 12))
    action = rng.choice(["write", "write", "delete", "rename"])
    if action == "write":
        batch = [(code, random_fields(rng, kind)) for code in chosen]
        given = [{"code": code, "url": "https://x.example", **fields} for code, fields in batch]
        store(snip, owner_id, given, embed=False)
        links.update(batch)
    elif action == "delete":
        delete_links(snip, [Delete(owner_id, ("", code)) for code in chosen])
        for code in chosen:
            links.pop(code, None)
    elif links and chosen[0] not in links:
        old = rng.choice(sorted(links))
        patch_link(snip, owner_id, ("", old), LinkFields(code=chosen[0]))
        links[chosen[0]] = links.pop(old)


@pytest.mark.parametrize("kind", ["notes", "label"])
@pytest.mark.parametrize("seed", [1, 2])
def test_scores_equal_bm25s_after_every_write(settings, monkeypatch, kind, seed):
    monkeypatch.setattr(postings, "BLOCK_LINKS", 16)  # so that words span many blocks
    rng = random.Random(seed)
    owners = {7: {}, 8: {}}
    compared = 0
    with open_snip(settings) as snip:
        for _ in range(60):
            owner_id = rng.choice(list(owners))
            links = owners[owner_id]
            write_at_random(snip, rng, owner_id, links, kind)
            if not links:
                continue
            k1 = bm25.K1 / (bm25.LABEL_UNIT if kind == "label" else 1)
            reference = bm25s.BM25(k1=k1, b=bm25.B, method="lucene")
            reference.index([as_tokens(*link) for link in links.items()], show_progress=False)
            query = sorted(set(random_words(rng, 4)))
            scores = dict(zip(links, reference.get_scores(query).tolist(), strict=True))
            answer = ask(
                snip, owner_id, " ".join(query) + " ", mode="keyword", limit=100, correct=False
            )
            expected = {code: score for code, score in scores.items() if score}
            assert {hit.code: hit.score for hit in answer.hits} == pytest.approx(expected, rel=1e-4)
            compared += len(expected)
    assert compared > 300


def test_long_notes_do_not_drown_a_match_in_the_title(settings):
    with open_snip(settings) as snip:
        links = [
            {"code": "titled", "title": "Budget plan", "notes": "filler text " * 5_000},
            {"code": "mention", "title": "Other plan", "notes": "budget " + "filler text " * 2_000},
        ]
        store(snip, 1, [{"url": "https://x.example", **link} for link in links], embed=False)
        assert ask(snip, 1, "budget", mode="keyword").hits[0].code == "titled"


@given(
    st.lists(
        st.dictionaries(st.integers(0, 60), st.sampled_from([0.5, 1, 1.5, 4]), min_size=1),
        max_size=4,
    ),
    st.integers(1, 20),
    st.none() | st.sets(st.integers(0, 60)),
)
def test_pruned_top_links_equal_a_full_sort(words, depth, allowed):
    matches = [
        bm25.Matches(
            np.array(sorted(word), np.int32), np.array([word[i] for i in sorted(word)], np.float32)
        )
        for word in words
    ]
    mask = None if allowed is None else np.isin(np.arange(61), list(allowed))
    links = {link for word in words for link in word if allowed is None or link in allowed}
    expected = sorted(links, key=lambda link: (-sum(word.get(link, 0) for word in words), link))
    assert bm25.best_links(matches, depth, mask).links.tolist() == expected[:depth]
