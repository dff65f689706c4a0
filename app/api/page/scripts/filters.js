// Tag, domain and date filters.

import { current, go, isFiltered, midnight, NO_FILTERS, toggleTag } from "./address.js";
import { kindOf } from "./answers.js";
import { byId, element, fill, icon } from "./dom.js";
import { formatDate } from "./text.js";

const AT_FIRST = 8;
const expanded = new Set();
const domainName = (domain) => domain || "No domain";

function group(name, counts, isChosen, toggle, redraw) {
  if (!counts.some(({ value }) => value)) return [];
  const open = expanded.has(name);
  const shown = counts.filter(({ value }, place) => open || place < AT_FIRST || isChosen(value));
  const option = ({ value, count }) =>
    element(
      "button.facet",
      { id: `${name}:${value}`, "aria-pressed": isChosen(value), onclick: () => toggle(value) },
      element("span", { dir: "auto" }, domainName(value)),
      element("span.count", {}, count.toLocaleString()),
    );
  const onclick = () => {
    expanded[open ? "delete" : "add"](name);
    redraw();
  };
  return element(
    "div.facets",
    { role: "group", "aria-label": name },
    element("h3", {}, name),
    shown.map(option),
    counts.length > AT_FIRST &&
      element("button.plain", { id: `all-${name}`, onclick }, open ? "Fewer" : "More"),
  );
}

export function showFacets(state, facets = { tags: [], domains: [] }) {
  const focused = byId("facets").contains(document.activeElement) && document.activeElement.id;
  const redraw = () => showFacets(state, facets);
  const hasTag = (tag) => state.tag.some((chosen) => chosen.toLowerCase() === tag);
  const hasDomain = (domain) => domain === state.domain;
  const toggleDomain = (domain) => go({ domain: domain === current().domain ? null : domain });
  const groups = [
    group("Tags", facets.tags, hasTag, toggleTag, redraw),
    group("Domains", facets.domains, hasDomain, toggleDomain, redraw),
  ].flat();
  const links = isFiltered(state) ? "the filtered links" : "all links";
  const among = kindOf(state) === "search" ? "the best matches" : links;
  fill(byId("facets"), groups, groups.length && element("p.among", {}, `Counted among ${among}`));
  if (focused) (byId(focused) ?? byId("query")).focus();
}

export function showChosen(state) {
  const chip = (label, remove) => {
    const onclick = () => {
      remove();
      byId("query").focus();
    };
    const attributes = { onclick, "aria-label": `Remove the filter ${label}` };
    return element("button.chip", attributes, element("span", {}, label), icon("close"));
  };
  fill(
    byId("chosen"),
    state.tag.map((tag) => chip(tag, () => toggleTag(tag))),
    state.domain !== null && chip(domainName(state.domain), () => go({ domain: null })),
    state.from && chip(`From ${formatDate(midnight(state.from))}`, () => go({ from: null })),
    state.to && chip(`To ${formatDate(midnight(state.to))}`, () => go({ to: null })),
    isFiltered(state) && element("button.plain", { onclick: () => go(NO_FILTERS) }, "Clear all"),
  );
  for (const name of ["from", "to"]) {
    if (document.activeElement !== byId(name)) byId(name).value = state[name] ?? "";
  }
}

function setOpen(open) {
  byId("toggle-filters").ariaExpanded = String(open);
  byId("columns").classList.toggle("filtering", open);
}

export function focusFilters() {
  setOpen(true);
  byId("filters").querySelector("button").focus();
}

byId("toggle-filters").onclick = () => setOpen(byId("toggle-filters").ariaExpanded !== "true");

for (const name of ["from", "to"]) {
  byId(name).onchange = () => {
    const day = byId(name).value;
    if (!day.startsWith("0")) go({ [name]: day || null }); // 0202 is a year still being typed
  };
}

for (const button of byId("periods").children) {
  button.onclick = () => {
    const start = new Date();
    start.setMinutes(start.getMinutes() - start.getTimezoneOffset() - button.dataset.days * 1440);
    go({ from: start.toISOString().slice(0, 10), to: null });
  };
}
