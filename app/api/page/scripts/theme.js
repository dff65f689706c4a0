// Follows the system's theme until the reader picks the other one.

import { byId } from "./dom.js";

const NAME = "snip.theme";
const root = document.documentElement;

root.dataset.theme = localStorage.getItem(NAME) ?? "";

byId("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = wanted === system ? "" : wanted;
  localStorage.setItem(NAME, root.dataset.theme);
};
