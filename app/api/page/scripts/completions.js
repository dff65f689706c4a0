// Completions, in a row under the search box where they cover no result.

import { filtersOf, searchFor } from "./address.js";
import { kindOf } from "./answers.js";
import { call } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { Latest } from "./latest.js";

const row = byId("completions");
const box = byId("query");
const latest = new Latest();

function choose(query) {
  box.focus();
  searchFor(query);
}

function show(typed, suggestions) {
  const longer = suggestions.filter((query) => query.toLowerCase() !== typed.toLowerCase());
  const chips = longer.map((query, place) =>
    element(
      "button.chip",
      { onclick: () => choose(query), value: query, dir: "auto" },
      query,
      place === 0 && element("kbd", { "aria-hidden": true }, "→"),
    ),
  );
  fill(row, chips);
  row.dataset.query = typed;
}

/** Called once the results are in, so that it never competes with them. */
export function showCompletions(state) {
  const parameters = { q: state.q, limit: 5, ...filtersOf(state) };
  const ask = async (signal) =>
    kindOf(state) === "search" ? (await call("suggest", parameters, { signal })).suggestions : [];
  latest.run(
    ask,
    (suggestions) => show(state.q, suggestions),
    () => fill(row),
  );
}

export function takeFirstCompletion() {
  if (row.dataset.query === box.value) row.firstChild?.click();
}
