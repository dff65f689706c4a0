// "Why this result?": each ranked list's share of the fused score, drawn end to end.

import { element } from "./dom.js";

const LISTS = {
  keyword: "Keyword",
  vector: "Vector",
  combined: "Combined",
  all_words: "All words",
};
const LEGS = ["keyword", "vector"];

export function foundBy(why) {
  const badge = (list, text) => element(`span.found.${list}`, {}, text);
  if (why.exact) return badge("all_words", "exact match");
  return [why.keyword && badge("keyword", "words"), why.vector && badge("vector", "meaning")];
}

function evidence(list, why) {
  if (list === "all_words") return "holds every word of the query";
  if (list === "combined") return "words and meaning together";
  if (list === "vector") {
    return why.similarity === null ? "not compared" : `cosine ${why.similarity.toFixed(2)}`;
  }
  return why.matched_words.length ? `matches ${why.matched_words.join(", ")}` : "no word matches";
}

function row(name, detail, bars, sum) {
  return element(
    "div.leg",
    {},
    element("span.name", {}, name, element("small", {}, detail)),
    element("span.track", {}, bars),
    element("span.sum", {}, sum),
  );
}

export function whyPanel(why, { k, weights }) {
  const lists = Object.keys(LISTS).filter((list) => why[list] || LEGS.includes(list));
  const total = lists.reduce((sum, list) => sum + (why[list]?.share ?? 0), 0);
  // The full width is the score of a link that came first in every list.
  const best = Math.max(total, Object.values(weights).reduce((a, b) => a + b, 0) / (k + 1)) || 1;
  const bars = [];
  let before = 0;
  const rows = lists.map((list) => {
    const part = why[list];
    if (!part) return row(`${LISTS[list]}: unranked`, evidence(list, why), [], "0");
    const place = { "--start": before / best, "--length": part.share / best };
    before += part.share;
    bars.push(element(`span.bar.${list}`, place));
    const formula = element("small", {}, `${part.weight.toFixed(2)} ÷ (${k} + ${part.rank})`);
    const bar = element(`span.bar.${list}`, place);
    const name = `${LISTS[list]} #${part.rank}`;
    return row(name, evidence(list, why), bar, [part.share.toFixed(4), formula]);
  });
  return element(
    "div.why",
    { role: "group", "aria-label": "How the ranks fused" },
    why.exact && element("p", {}, "The query is this link's code or address, so it comes first."),
    rows,
    row("Fused score", "weight ÷ (k + rank), added up", bars, total.toFixed(4)),
  );
}
