// An import's preview or outcome.

import { element } from "./dom.js";
import { shortLink } from "./text.js";

const PREVIEWED = 5;
const LEFT_OUT = ["duplicates", "conflicts", "outdated", "skipped", "rejected"];

function table(caption, header, rows, total = rows.length) {
  if (!rows.length) return [];
  const line = (tag, cells) =>
    element("tr", {}, cells.map((cell) => element(tag, { dir: "auto" }, cell)));
  const heading = total > rows.length ? `${caption}: the first ${rows.length}` : caption;
  return [
    element("h3", {}, heading),
    element(
      "div.table",
      { tabindex: 0, role: "group", "aria-label": caption },
      element(
        "table",
        {},
        element("thead", {}, line("th", header)),
        element("tbody", {}, rows.map((cells) => line("td", cells))),
      ),
    ),
  ];
}

function figures(report) {
  const always = report.dry_run ? ["links"] : ["created", "updated", "unchanged"];
  const names = [...always, ...LEFT_OUT.filter((name) => report[name])];
  const figure = (name) =>
    element(`li.${name}`, {}, element("strong", {}, report[name].toLocaleString()), ` ${name}`);
  return element("ul.figures", {}, names.map(figure));
}

function columns([file]) {
  const taken = Object.entries(file.columns).map(([column, field]) =>
    column.toLowerCase() === field ? column : `${column} as ${field}`,
  );
  const ignored = file.ignored_columns.join(", ");
  return `Read as ${file.format}. Taken: ${taken.join(", ")}.${ignored && ` Ignored: ${ignored}.`}`;
}

export function importReport(report) {
  const links = report.preview
    .slice(0, PREVIEWED)
    .map((link) => [shortLink(link), link.title, link.url, link.tags?.join(", ")]);
  const reasons = (rows) => rows.map(({ line, message }) => [String(line), message]);
  const skipped = report.skipped_rows.map((row) => [String(row.line), `${row.kind}: ${row.name}`]);
  const note = report.dry_run
    ? `${columns(report.files)} Nothing is stored yet.`
    : "Done. Words are searchable now" + (report.vectors_pending ? ", and meaning follows." : ".");
  return [
    figures(report),
    element("p.muted", { role: "status" }, note),
    table("Preview", ["Code", "Title", "URL", "Tags"], links, report.links),
    table("Rejected rows", ["Line", "Reason"], reasons(report.errors), report.rejected),
    table("Conflicts", ["Line", "Reason"], reasons(report.conflict_rows), report.conflicts),
    table("Skipped rows", ["Line", "Reason"], skipped, report.skipped),
  ];
}
