"""An owner's words, as far as one search may see them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from app.database.connection import Connection, owner_sql
from app.database.masks import Mask
from app.keywords.bm25 import LinkIds
from app.keywords.postings import NO_ENTRIES, Entries, read_postings, terms_starting
from app.links.reading import links_by_id
from app.owners.owner import Owner
from app.text.analyser import PIECE_MARK, analyse_chunk, chunk_texts, is_encoded
from app.text.folding import fold

_SAMPLE_LINKS = 3
_LONGEST_ENDING = 5
_NEIGHBOURS = 6


class Vocabulary:
    """Postings, each read once. A word exists only if a link in the scope holds it."""

    def __init__(
        self, conn: Connection, owner: Owner, scope: Mask | None, visible: Mask | None = None
    ) -> None:
        """Links that are not `visible` count for nothing, not even in the statistics."""
        self._visible = visible
        self._conn = conn
        self._postings: dict[str, Entries] = {}
        self.owner = owner
        self.scope = scope

    def load(self, terms: Iterable[str]) -> None:
        missing = set(terms) - self._postings.keys()
        self._postings |= dict.fromkeys(missing, NO_ENTRIES)
        for term, entries in read_postings(self._conn, self.owner.id, missing).items():
            # On a cluster, links can arrive between two reads of one search.
            is_newer = entries["link"][-1] >= self.owner.next_link_id
            known = entries[entries["link"] < self.owner.next_link_id] if is_newer else entries
            self._postings[term] = (
                known if self._visible is None else known[self._visible[known["link"]]]
            )

    def entries(self, term: str) -> Entries:
        """Of a loaded term, whatever the scope: a filter changes no statistics."""
        return self._postings[term]

    def links(self, term: str) -> LinkIds:
        links: LinkIds = self._postings[term]["link"]
        return links if self.scope is None else links[self.scope[links]]

    def has(self, term: str) -> bool:
        return any(
            len(self.links(form)) for form in (term, PIECE_MARK + term) if form in self._postings
        )

    def most_used(self, terms: Collection[str], limit: int) -> list[str]:
        self.load(terms)
        counts = sorted((-len(self.links(term)), term) for term in terms)
        return [term for count, term in counts[:limit] if count]

    def starting(self, prefix: str, limit: int) -> list[str]:
        """Terms with this prefix that the owner has, in the scope or not; most used first."""
        return list(terms_starting(self._conn, self.owner.id, prefix, limit))

    def neighbours(self, term: str, shared: int) -> set[str]:
        """Terms with the same first `shared` characters. Those that share most sort next to it."""
        select = f"SELECT term FROM snip.postings WHERE {owner_sql(self.owner.id)}"
        rows = self._conn.execute(
            f"({select} AND term >= %s AND term < %s ORDER BY term DESC LIMIT {_NEIGHBOURS})"
            f" UNION ALL ({select} AND term > %s AND term < %s ORDER BY term LIMIT {_NEIGHBOURS})",
            [term[:shared], term, term, term[:shared] + "\U0010ffff"],
        )
        return {neighbour for (neighbour,) in rows}

    def completions(self, typed: str, limit: int) -> list[str]:
        """The most used terms whose words start with the folded text `typed`."""
        longer = self.starting(typed, limit if self.scope is None else 20 * limit)
        # "runni" has gone past the stem "run". Only the links can tell that "carpe" has not.
        cuts = range(max(3, len(typed) - _LONGEST_ENDING), len(typed)) if typed.isalpha() else ()
        stems = [typed[:cut] for cut in cuts]
        self.load([*longer, *stems])
        spellings = self.spellings(self.most_used(stems, limit))
        shorter = [
            t for t, words in spellings.items() if any(fold(w).startswith(typed) for w in words)
        ]
        return self.most_used([*longer, *shorter], limit)

    def spellings(self, terms: Collection[str]) -> dict[str, Counter[str]]:
        """How a few links write these loaded terms, as the index has only stems."""
        samples = {link for term in terms for link in self.links(term)[-_SAMPLE_LINKS:].tolist()}
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for row in links_by_id(self._conn, self.owner.id, samples).values():
            for name, text in row.fields():
                is_url = name == "url"
                for chunk in set(chunk_texts(text, is_url)):
                    for token in analyse_chunk(chunk, self.owner.language, is_url):
                        if token.term in terms:
                            written = chunk[token.start : token.end]
                            is_escaped = is_url and is_encoded(written)
                            found[token.term][token.spelling if is_escaped else written] += 1
        return found
