// Keyword, vector and hybrid search side by side.

import { search } from "./answers.js";
import { element } from "./dom.js";
import { titleLink } from "./hit.js";
import { identityOf, shortLink } from "./text.js";

const MODES = {
  keyword: ["Keyword", "The query's own words, by BM25"],
  vector: ["Vector", "Closest in meaning"],
  hybrid: ["Hybrid", "Words and meaning, fused by rank"],
};

export async function fetchComparison(state, signal) {
  const ask = async (mode) => [mode, await search(state, signal, { mode, limit: 10, facets: true })];
  const legs = Object.fromEntries(await Promise.all(Object.keys(MODES).map(ask)));
  return { ...legs.hybrid, legs };
}

function item(hit, mode) {
  const rank = (list) =>
    hit.explain[list] && element(`span.found.${list}`, {}, `${list} #${hit.explain[list].rank}`);
  return element(
    "li",
    { "data-link": identityOf(hit) },
    titleLink(hit),
    element("span.short", {}, shortLink(hit)),
    mode === "hybrid" && element("span.about", {}, rank("keyword"), rank("vector")),
  );
}

/** Lights up the link under the pointer or the focus in every column that has it. */
function showTwins({ target, currentTarget }) {
  const link = target.closest("[data-link]")?.dataset.link;
  for (const other of currentTarget.querySelectorAll("[data-link]")) {
    other.classList.toggle("twin", other.dataset.link === link);
  }
}

export function comparison(legs) {
  const columns = Object.entries(MODES).map(([mode, [name, description]]) =>
    element(
      `section.${mode}`,
      { "aria-label": name },
      element("h3", {}, name, element("small", {}, description)),
      legs[mode].hits.length
        ? element("ol", {}, legs[mode].hits.map((hit) => item(hit, mode)))
        : element("p.muted", {}, "Nothing found."),
    ),
  );
  const view = element("div.comparison", {}, columns);
  for (const type of ["pointerover", "pointerleave", "focusin"]) {
    view.addEventListener(type, showTwins);
  }
  return view;
}
