// Starts the page. Everything shown follows from the address and the key.

import { current, go, NO_FILTERS, NO_QUERY, searchFor } from "./address.js";
import { byId } from "./dom.js";
import "./importer.js";
import "./keyboard.js";
import { showResults } from "./results.js";
import { signIn } from "./sign_in.js";
import "./theme.js";

const box = byId("query");

addEventListener("refresh", () => {
  if (byId("app").hidden) return;
  const { q } = current();
  if (box.value !== q) box.value = q;
  document.title = q.trim() ? `${q} – Snip Search` : "Snip Search";
  showResults();
});

box.oninput = () => searchFor(box.value, { typed: true });
byId("search").onsubmit = (event) => event.preventDefault();
byId("home").onclick = (event) => {
  event.preventDefault();
  go({ ...NO_QUERY, ...NO_FILTERS, view: null, as_typed: null });
};

addEventListener("hashchange", signIn);
signIn();
