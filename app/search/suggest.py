"""Completions for a query that is being typed, from the owner's own words."""

from collections.abc import Sequence

from app.context import Snip
from app.owners.owner import read_owner
from app.search.query import content_words, parse, terms_of
from app.search.request import Filters, SuggestRequest
from app.search.scope import holding_any, read_scope
from app.search.state import SEARCH_SETTINGS
from app.search.vocabulary import Vocabulary
from app.text.analyser import Kind, analyse
from app.text.folding import fold

_SHORTEST_PREFIX = 2
_MOST_EARLIER_WORDS = 5


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def suggest(
    snip: Snip, owner_id: int, request: SuggestRequest, locked: Sequence[Filters] = ()
) -> list[str]:
    """Whole queries, each completing the last word so that some link holds it with the others."""
    query = parse(request.q)
    last = query.text.rpartition(" ")[2]
    if not request.q.endswith(last) or not last:
        return []
    with snip.database.transaction(snapshot=True, settings=SEARCH_SETTINGS) as conn:
        owner = read_owner(conn, owner_id)
        tokens = [token for token in analyse(last, owner.language) if token.kind is not Kind.PIECE]
        typed = min(tokens, key=lambda token: (-token.end, token.start), default=None)
        if typed is None or len(typed.spelling) < _SHORTEST_PREFIX:
            return []
        scope = read_scope(conn, owner, [request, *locked], query.phrases, query.exclusions)
        earlier = query.text.removesuffix(last)
        words, _ = terms_of(earlier, owner.language)
        content = content_words([*words, typed], query.text, owner.language)
        wanted = [word.term for word, counts in zip(words, content, strict=False) if counts]
        for term in wanted[-_MOST_EARLIER_WORDS:]:
            narrower = holding_any(conn, owner, [term])
            narrower = narrower if scope is None else narrower & scope
            scope = narrower if narrower.any() else scope
        vocabulary = Vocabulary(conn, owner, scope)
        terms = vocabulary.completions(typed.spelling, 2 * request.limit)
        spellings = vocabulary.spellings(terms)
    head = request.q[: len(request.q) - len(last) + typed.start]
    suggestions = []
    for term in terms:
        fitting = [w for w in spellings[term] if _letters(w).startswith(_letters(typed.spelling))]
        # A plain word beats a code that was joined to the same term.
        if best := min(
            fitting, key=lambda w: (not w.isalpha(), -spellings[term][w], w), default=None
        ):
            suggestions.append(head + (best.lower() if best.isalpha() else best))
    return list(dict.fromkeys(suggestions))[: request.limit]
