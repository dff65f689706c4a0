// Asks for what the address describes: a search, similar links, or the newest links.

import { filtersOf } from "./address.js";
import { call, linkPath } from "./api.js";

const PAGE = 20;
// Without the notes, which can be a megabyte each.
const FIELDS = "domain,url,title,tags,created_at,passages,highlights";
const NOTES_READ = 1000;

function paged(answer, offset = 0) {
  return { ...answer, next: answer.has_more ? offset + PAGE : null };
}

export async function search(state, signal, options = {}) {
  const parameters = { q: state.q, correct: !state.as_typed, fields: FIELDS, explain: true };
  const all = { ...parameters, ...filtersOf(state), limit: PAGE, ...options };
  return paged(await call("search", all, { signal }), options.offset);
}

const ownerFacets = (state, signal) => call("facets", filtersOf(state), { signal });

async function similar(state, signal, offset) {
  const [code, domain] = [state.like, state.like_domain ?? ""];
  const parameters = { code, link_domain: domain, fields: FIELDS, limit: PAGE, offset };
  const [answer, facets, given] = await Promise.all([
    call("similar", { ...parameters, ...filtersOf(state) }, { signal }),
    !offset && ownerFacets(state, signal),
    // Only for its title. A token may not read single links.
    !offset && call(linkPath(code), { domain }, { signal }).catch(() => null),
  ]);
  return { ...paged(answer, offset), facets, given };
}

async function newest(state, signal, cursor) {
  const [page, facets] = await Promise.all([
    call("links", { ...filtersOf(state), limit: PAGE, cursor }, { signal }),
    !cursor && ownerFacets(state, signal),
  ]);
  const hits = page.links.map((link) => ({
    ...link,
    passages: link.notes ? [{ text: link.notes.slice(0, NOTES_READ) }] : [],
  }));
  return { hits, facets, next: page.next_cursor };
}

export const kindOf = (state) => (state.like ? "similar" : state.q.trim() ? "search" : "newest");

/** One page. `next` is what the page before gave, if there was one. */
export function fetchAnswer(state, signal, next) {
  const kind = kindOf(state);
  if (kind === "search") return search(state, signal, { offset: next, facets: !next });
  return (kind === "similar" ? similar : newest)(state, signal, next);
}
