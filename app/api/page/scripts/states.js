// What the page says when it has no results to show.

import { go, isFiltered, NO_FILTERS, NO_QUERY, refresh } from "./address.js";
import { kindOf } from "./answers.js";
import { byId, element, icon } from "./dom.js";
import { session } from "./session.js";

const RETRY_MS = 3000;
const PASSING = {
  unreachable: "The server is not answering",
  database_unavailable: "The database is not answering",
  overloaded: "The server is busy",
  rate_limited: "Too many requests",
};

const button = (label, onclick, style = "") => element(`button.button${style}`, { onclick }, label);

function panel(picture, heading, text, ...buttons) {
  return element(
    "div.state",
    {},
    element("span.emblem", {}, icon(picture)),
    element("h2", {}, heading),
    element("p.muted", {}, text),
    element("div.buttons", {}, buttons),
  );
}

function noLinks() {
  if (!session.mayWrite) return panel("link", "No links yet", "They will appear here once added.");
  return panel(
    "link",
    "No links yet",
    "Drop in an export from your link shortener, bookmarks or spreadsheet, or add one by hand.",
    button("Import a file", () => byId("open-import").click(), ".primary"),
    button("Add a link", () => byId("open-add").click()),
  );
}

export function emptyState(state, answer) {
  const kind = kindOf(state);
  if (answer.reason === "no_links" || (kind === "newest" && !isFiltered(state))) return noLinks();
  if (isFiltered(state)) {
    const clear = button("Clear the filters", () => go(NO_FILTERS));
    return panel("filter", "Nothing with these filters", "There may be more without them.", clear);
  }
  if (kind === "similar") return panel("similar", "Nothing similar", "No other link comes close.");
  const text = "No link has these words or comes close in meaning. Try saying it another way.";
  return panel("search", "Nothing relevant", text);
}

export function failedState(error, retry = refresh) {
  if (error.code in PASSING) {
    const text = "This page will keep trying, and carry on where you were.";
    return panel("warning", PASSING[error.code], text, button("Try now", retry));
  }
  const startOver = button("Start over", () => go({ ...NO_FILTERS, ...NO_QUERY }));
  return panel("warning", "That did not work", error.message, startOver);
}

/** Returns the timer, if the error is of a kind that passes. */
export const retryIfPassing = (error, retry) => error.code in PASSING && setTimeout(retry, RETRY_MS);
