// The keyboard. A letter presses the button that names it in aria-keyshortcuts.

import { searchFor } from "./address.js";
import { takeFirstCompletion } from "./completions.js";
import { byId } from "./dom.js";
import { focusFilters } from "./filters.js";

const box = byId("query");

function move(step) {
  const stops = [box, ...document.querySelectorAll("#results .title, #more:not([hidden])")];
  const active = document.activeElement;
  const here = active.closest("[data-link]")?.querySelector(".title") ?? active;
  const next = stops[Math.max(stops.indexOf(here), 0) + step];
  next?.focus({ preventScroll: true });
  (next?.closest("[data-link]") ?? next)?.scrollIntoView({ block: "nearest" });
}

function focusBox() {
  box.focus();
  box.select();
}

function inBox({ key, shiftKey }) {
  if (key === "ArrowDown" || key === "Enter") return () => move(1);
  if (key === "Escape") return () => box.value && searchFor("");
  const atEnd = box.selectionStart === box.value.length;
  return key === "ArrowRight" && atEnd && !shiftKey && takeFirstCompletion;
}

const ELSEWHERE = {
  "/": focusBox,
  Escape: focusBox,
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  f: focusFilters,
  "?": () => byId("help").showModal(),
};

function elsewhere({ key, target }) {
  if (key in ELSEWHERE) return ELSEWHERE[key];
  const named = `[aria-keyshortcuts="${CSS.escape(key)}"]:not([hidden])`;
  const button =
    target.closest(".hit")?.querySelector(named) ??
    document.querySelector(`:is(.masthead, .toolbar) ${named}`);
  return button && (() => button.click());
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (byId("app").hidden || document.querySelector("dialog[open]")) return;
  const typing = event.target.matches("input");
  const action = event.target === box ? inBox(event) : !typing && elsewhere(event);
  if (action) {
    event.preventDefault();
    action();
  }
});

byId("open-help").onclick = ELSEWHERE["?"];
