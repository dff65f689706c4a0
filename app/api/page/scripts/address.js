// The query and its filters live in the address, so a search can be shared, reloaded or gone back to.

export const NO_FILTERS = { tag: [], domain: null, from: null, to: null };
export const NO_QUERY = { q: null, like: null, like_domain: null };

let typing = false;

export function current() {
  const found = new URLSearchParams(location.search);
  const day = (name) => (Number.isNaN(+midnight(found.get(name))) ? null : found.get(name));
  return {
    q: found.get("q") ?? "",
    tag: found.getAll("tag"),
    domain: found.get("domain"),
    from: day("from"),
    to: day("to"),
    view: found.get("view"),
    as_typed: found.get("as_typed"),
    like: found.get("like"),
    like_domain: found.get("like_domain"),
  };
}

/** Changes some of the address. A run of keystrokes is one step in the history. */
export function go(change, { typed = false } = {}) {
  const state = { ...current(), ...change };
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries({ ...state, q: state.q || null })) {
    for (const value of [values ?? []].flat()) query.append(name, value);
  }
  const address = location.pathname + (query.size ? `?${query}` : "");
  history[typed && typing ? "replaceState" : "pushState"](null, "", address);
  typing = typed;
  refresh();
}

export const searchFor = (q, options) => go({ ...NO_QUERY, as_typed: null, q }, options);

export function toggleTag(tag) {
  const others = current().tag.filter((chosen) => chosen.toLowerCase() !== tag.toLowerCase());
  go({ tag: others.length < current().tag.length ? others : [...others, tag] });
}

export const refresh = () => dispatchEvent(new Event("refresh"));

addEventListener("popstate", () => {
  typing = false;
  if (!location.hash) refresh();
});

export function midnight(day, daysLater = 0) {
  const moment = new Date(`${day}T00:00`);
  moment.setDate(moment.getDate() + daysLater);
  return moment;
}

export const isFiltered = (state) =>
  Boolean(state.tag.length || state.domain !== null || state.from || state.to);

/** The filters as the API takes them. Both days count in full, in the reader's time zone. */
export const filtersOf = (state) => ({
  tags: state.tag,
  domain: state.domain,
  created_after: state.from && midnight(state.from).toISOString(),
  created_before: state.to && midnight(state.to, 1).toISOString(),
});
