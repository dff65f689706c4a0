// How links, numbers, dates and highlights are written.

import { element } from "./dom.js";

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export const formatDate = (moment) => dates.format(new Date(moment));
export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const shortLink = (link) => (link.domain ? `${link.domain}/${link.code}` : link.code);
export const nameOf = (link) => link.title.trim() || link.url;
export const identityOf = (link) => JSON.stringify([link.domain, link.code]);

/** Text with <mark>s, cut to [from, to). The API counts code points, not UTF-16 units. */
export function marked(text, spans = [], from = 0, to = Infinity) {
  const points = Array.from(text);
  const pieces = [];
  let at = from;
  for (const span of spans) {
    const [start, end] = [Math.max(span[0], at), Math.min(span[1], to)];
    if (start >= end) continue;
    pieces.push(points.slice(at, start).join(""));
    pieces.push(element("mark", {}, points.slice(start, end).join("")));
    at = end;
  }
  return [...pieces, points.slice(at, to).join("")];
}

const EXCERPT = 240;

/** The part of a passage around its first highlight. */
export function excerpt({ text, highlights = [], start = 0 }) {
  const points = Array.from(text);
  const first = highlights[0]?.[0] ?? 0;
  let from = 0;
  if (points.length > EXCERPT && first > EXCERPT / 2) {
    from = Math.min(first, points.indexOf(" ", first - EXCERPT / 4) + 1 || first);
  }
  const space = points.lastIndexOf(" ", from + EXCERPT);
  const to = points.length > from + EXCERPT && space > first ? space : from + EXCERPT;
  return [from + start > 0 && "… ", marked(text, highlights, from, to), to < points.length && " …"];
}
