"""Links that the query names outright, by code, short link or URL. They come first."""

from app import limits
from app.database.connection import Connection, id_array, owner_sql
from app.search.query import address_in
from app.search.vocabulary import Vocabulary
from app.text.exact import code_term, url_term


def _unwrapped(text: str) -> str:
    """A link that is copied out of a message often brings brackets or a full stop along."""
    return text.lstrip("<([").rstrip(">)].,;!")


def exact_terms(text: str) -> list[str]:
    """In the order in which their links rank."""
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
    found = {
        link: None for term in terms for link in vocabulary.links(term)[: limits.DEPTH].tolist()
    }
    if len(found) < 2:
        return list(found)
    domain, code = address_in(_unwrapped(text)) or ("", text)
    where = f"{owner_sql(vocabulary.owner.id)} AND id = ANY({id_array(found)})"
    closeness = {
        link: (
            its_code != text,
            (its_domain, its_code) != (domain, code),
            its_code.lower() != text.lower(),
        )
        for link, its_domain, its_code in conn.execute(
            f"SELECT id, domain, code FROM snip.links WHERE {where}"
        )
    }
    return sorted(filter(closeness.__contains__, found), key=closeness.__getitem__)[: limits.DEPTH]
