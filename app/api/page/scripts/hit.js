// One result, and what can be done with it.

import { go, toggleTag } from "./address.js";
import { element, icon } from "./dom.js";
import { confirmDelete, editLink } from "./editor.js";
import { session } from "./session.js";
import { excerpt, formatDate, identityOf, marked, nameOf, shortLink } from "./text.js";
import { toast } from "./toast.js";
import { foundBy, whyPanel } from "./why.js";

const SHOWN_TAGS = 8;

export function titleLink(hit) {
  const href = /^(https?|ftps?):/i.test(hit.url) ? hit.url : undefined;
  const attributes = { href, target: "_blank", rel: "noopener noreferrer", dir: "auto" };
  const spans = hit.title.trim() ? hit.highlights?.title : hit.highlights?.url;
  return element("a.title", attributes, marked(nameOf(hit), spans));
}

async function copy(hit) {
  const address = hit.domain ? `https://${shortLink(hit)}` : hit.url;
  try {
    await navigator.clipboard.writeText(address);
    toast(`Copied ${address}`);
  } catch {
    prompt("Copy this link:", address); // there is no clipboard access over plain HTTP
  }
}

function toggleWhy(button, hit, explanation) {
  const item = button.closest(".hit");
  const open = item.querySelector(".why");
  if (open) open.remove();
  else item.append(whyPanel(hit.explain, explanation));
  button.ariaExpanded = String(!open);
}

function actions(hit, explanation) {
  const action = (name, label, key, onclick, { text, ...more } = {}) => {
    const names = { "aria-label": label, "aria-keyshortcuts": key, title: `${label} (${key})` };
    return element("button.button.quiet", { ...names, onclick, ...more }, icon(name), text);
  };
  const similar = () => go({ like: hit.code, like_domain: hit.domain || null });
  const why = (event) => toggleWhy(event.currentTarget, hit, explanation);
  return element(
    "div.actions",
    {},
    hit.explain &&
      action("why", "Why this result?", "w", why, { text: "Why", "aria-expanded": false }),
    action("similar", "More like this", "m", similar),
    action("copy", "Copy link", "c", () => copy(hit)),
    session.mayWrite && [
      action("edit", "Edit", "e", () => editLink(hit)),
      action("delete", "Delete", "d", () => confirmDelete(hit)),
    ],
  );
}

function tags(hit) {
  const all = hit.tags.map((tag, number) => [tag, hit.highlights?.tags[number] ?? []]);
  const shown = all.filter(([, spans], number) => number < SHOWN_TAGS || spans.length);
  return [
    shown.map(([tag, spans]) =>
      element("button.chip", { onclick: () => toggleTag(tag), dir: "auto" }, marked(tag, spans)),
    ),
    all.length > shown.length && `+${all.length - shown.length}`,
  ];
}

export function hitItem(hit, explanation) {
  const found = hit.highlights ?? {};
  const afterScheme = hit.url.match(/^https?:\/\/(www\.)?/i)?.[0].length;
  return element(
    "li.hit",
    { "data-link": identityOf(hit) },
    element("h3", {}, titleLink(hit)),
    element(
      "p.addresses",
      {},
      element("span.short", {}, hit.domain && `${hit.domain}/`, marked(hit.code, found.code)),
      element("span.url", { title: hit.url }, marked(hit.url, found.url, afterScheme)),
    ),
    hit.passages.map((passage) => element("p.passage", { dir: "auto" }, excerpt(passage))),
    element(
      "div.about",
      {},
      tags(hit),
      element("time", { datetime: hit.created_at }, formatDate(hit.created_at)),
      hit.explain && element("span.sources", {}, foundBy(hit.explain)),
    ),
    actions(hit, explanation),
  );
}
