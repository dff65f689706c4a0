// Shows the answer to whatever the address asks.

import { current, go, NO_QUERY, refresh, searchFor } from "./address.js";
import { fetchAnswer, kindOf } from "./answers.js";
import { comparison, fetchComparison } from "./compare.js";
import { showCompletions } from "./completions.js";
import { byId, element, fill } from "./dom.js";
import { showChosen, showFacets } from "./filters.js";
import { hitItem } from "./hit.js";
import { Latest } from "./latest.js";
import { showPending } from "./pending.js";
import { emptyState, failedState, retryIfPassing } from "./states.js";
import { counted, identityOf, nameOf } from "./text.js";
import { toast } from "./toast.js";

const results = byId("results");
const latest = new Latest();
let retry;

export function clearResults() {
  latest.cancel();
  clearTimeout(retry);
  showPending(false);
  for (const id of ["results", "facets", "notices", "completions"]) fill(byId(id));
}

export function showResults() {
  const state = current();
  const comparing = state.view === "compare" && kindOf(state) === "search";
  clearTimeout(retry);
  results.ariaBusy = "true";
  byId("compare").hidden = kindOf(state) !== "search";
  byId("compare").ariaPressed = String(comparing);
  showChosen(state);
  latest.run(
    (signal) => (comparing ? fetchComparison : fetchAnswer)(state, signal),
    (answer) => {
      const shown = comparing ? comparison(answer.legs) : hitList(state, answer);
      show(state, comparing ? "Side by side" : summary(state, answer), shown, comparing);
      fill(byId("notices"), notices(state, answer));
      showFacets(state, answer.facets);
      showPending(answer.vectors_pending);
      showCompletions(state);
    },
    (error) => {
      show(state, "No answer", failedState(error), false);
      fill(byId("notices"));
      retry = retryIfPassing(error, refresh);
    },
  );
}

function show(state, heading, content, wide) {
  const focused = document.activeElement.closest("#results [data-link]")?.dataset.link;
  const hadFocus = results.contains(document.activeElement);
  byId("summary").textContent = heading;
  byId("columns").classList.toggle("comparing", wide);
  fill(results, content);
  results.dataset.query = state.q;
  results.ariaBusy = "false";
  if (hadFocus) {
    const items = [...results.querySelectorAll("[data-link]")];
    const item = items.find((other) => other.dataset.link === focused) ?? items[0];
    (item?.querySelector(".title") ?? byId("query")).focus();
  }
}

function summary(state, { hits, next }) {
  if (kindOf(state) === "newest") return "Newest links";
  if (kindOf(state) === "similar") return "Similar links";
  return next ? "Best matches" : counted(hits.length, "result");
}

function notices(state, answer) {
  const notice = (...children) => element("p.notice", {}, children);
  const action = (label, onclick) => element("button.plain", { onclick }, label);
  const quoted = (text) => element("strong", { dir: "auto" }, text);
  return [
    answer.corrected_query &&
      notice(
        ["Showing results for ", quoted(answer.corrected_query), ". "],
        action(`Search for “${state.q.trim()}” instead`, () => go({ as_typed: 1 })),
      ),
    state.like &&
      notice(
        ["Closest in meaning to ", quoted(answer.given ? nameOf(answer.given) : state.like), ". "],
        state.q
          ? action("Back to the search", () => searchFor(state.q))
          : action("Back to all links", () => go(NO_QUERY)),
      ),
    answer.degraded && notice("The model is unavailable, so these results go by words alone."),
  ];
}

function hitList(state, first) {
  if (!first.hits.length) return emptyState(state, first);
  const list = element("ol.hits");
  const more = element("button.button.more", { id: "more" }, "Show more");
  const seen = new Set();

  function append(answer) {
    // A write between two pages can move a link from one to the next.
    const fresh = answer.hits.filter((hit) => !seen.has(identityOf(hit)));
    const items = fresh.map((hit) => hitItem(hit, answer.explain));
    fresh.forEach((hit) => seen.add(identityOf(hit)));
    list.append(...items);
    if (document.activeElement === more) items[0]?.querySelector(".title").focus();
    more.hidden = !answer.next;
    more.onclick = () => {
      if (results.ariaBusy === "true") return; // a newer query is under way
      const next = (signal) => fetchAnswer(state, signal, answer.next);
      latest.run(next, append, (error) => toast(error.message));
    };
  }

  append(first);
  return [list, more];
}

byId("compare").onclick = () => go({ view: current().view === "compare" ? null : "compare" });
