// Completions, in a row under the search box where they cover no result.

import { filtersOf, searchFor } from "./address.js";
import { kindOf } from "./answers.js";
import { call } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { Latest } from "./latest.js";
import { session } from "./session.js";

const DEMO_QUERIES = ["sneakers for kids", "SPR-2026-DE", "someone hacked our Instagram", "mortage"];
const row = byId("completions");
const box = byId("query");
const latest = new Latest();

function choose(query) {
  box.focus();
  searchFor(query);
}

const chip = (query, hint) =>
  element("button.chip", { onclick: () => choose(query), dir: "auto" }, query, hint);

function show(typed, suggestions) {
  const longer = suggestions.filter((query) => query.toLowerCase() !== typed.toLowerCase());
  const hint = element("kbd", { "aria-hidden": true }, "→");
  fill(row, longer.map((query, place) => chip(query, place === 0 && hint)));
  if (!typed && session.isDemo) {
    fill(row, element("span.muted", {}, "Made-up links. Try"), DEMO_QUERIES.map((q) => chip(q)));
  }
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
