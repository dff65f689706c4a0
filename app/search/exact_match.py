"""Links that the query names outright, by code, short link or URL. They come first."""

from app import limits
from app.database.connection import Connection
from app.links.row import links_sql
from app.search.query import address_in
from app.search.vocabulary import Vocabulary
from app.text.exact import URL_MARK, code_term, url_term


def _unwrapped(text: str) -> str:
    """A link that is copied out of a message often brings brackets or a full stop along."""
    return text.lstrip("<([").rstrip(">)].,;!")


def exact_terms(text: str) -> list[str]:
    terms = [code_term(text)] if text else []
    bare = _unwrapped(text)
    if address := address_in(bare):
        terms = [url_term(text), url_term(bare), *terms]
        if address.code:
            terms.append(code_term(address.code))
    return terms


def exact_matches(conn: Connection, vocabulary: Vocabulary, text: str) -> list[int]:
    terms = exact_terms(text)
    vocabulary.load(terms)
    # Each link with the first term that names it.
    found = {
        link: term
        for term in reversed(terms)
        for link in vocabulary.links(term)[: limits.DEPTH].tolist()
    }
    address = address_in(_unwrapped(text))
    if not found or (len(found) == 1 and address is None):
        return list(found)
    host, code = address or ("", text)
    by_path = code_term(code) if code != text else None
    is_destination = any(term.startswith(URL_MARK) for term in found.values())
    where = links_sql(vocabulary.owner.id, found)
    ranked = []
    for link, domain, its_code in conn.execute(
        f"SELECT id, domain, code FROM snip.links WHERE {where}"
    ):
        is_its_host = domain.removeprefix("www.") == host.removeprefix("www.")
        # The path of github.com/pricing is not the code "pricing".
        if found[link] == by_path and not is_its_host and (domain or is_destination):
            continue
        closeness = (
            its_code == text,
            is_its_host and its_code == code,
            found[link].startswith(URL_MARK),
            its_code == code,
            its_code.lower() in (text.lower(), code.lower()),
        )
        ranked.append((closeness, -link))
    return [-link for _, link in sorted(ranked, reverse=True)[: limits.DEPTH]]
