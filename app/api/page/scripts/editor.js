// Adding, editing and deleting one link.

import { refresh } from "./address.js";
import { call, linkPath } from "./api.js";
import { openForm } from "./dialogs.js";
import { byId } from "./dom.js";
import { nameOf, shortLink } from "./text.js";
import { toast } from "./toast.js";

const FIELDS = ["url", "title", "domain", "code", "tags", "notes"];
const inputs = byId("editor").querySelector("form").elements;

// As in CSV, a tag that holds a comma or a quotation mark is quoted.
const writeTags = (tags) =>
  tags.map((tag) => (/[,"]/.test(tag) ? `"${tag.replaceAll('"', '""')}"` : tag)).join(", ");
const readTags = (text) =>
  Array.from(text.matchAll(/\s*(?:"((?:[^"]|"")*)"\s*|([^,]+))(?:,|$)/g), ([, quoted, plain]) =>
    plain ? plain.trim() : quoted.replaceAll('""', '"'),
  );

function finish(message) {
  toast(message);
  refresh();
}

/** `save` gets only the fields that were changed, so the others stay exactly as stored. */
function openEditor(heading, link, save) {
  const shown = { ...link, tags: writeTags(link.tags ?? []) };
  for (const name of FIELDS) inputs[name].value = shown[name] ?? "";
  const before = FIELDS.map((name) => inputs[name].value);
  byId("editor-title").textContent = heading;
  openForm(byId("editor"), () => {
    const changed = FIELDS.filter((name, place) => inputs[name].value !== before[place]);
    const fields = Object.fromEntries(changed.map((name) => [name, inputs[name].value]));
    if ("tags" in fields) fields.tags = readTags(fields.tags);
    return save(fields);
  });
}

/** The code that this URL gets when it comes with none. An import's dry run knows. */
async function derivedCode(url) {
  await call("links", { url, limit: 1 }); // refuses a bad URL in plainer words than an import
  const report = await call("imports", { dry_run: true }, { method: "POST", json: { url } });
  return report.preview[0].code;
}

async function create({ code = "", domain = "", ...fields }) {
  const key = { domain: domain.trim(), code: code.trim() || (await derivedCode(fields.url)) };
  const path = linkPath(key.code);
  const existing = await call(path, { domain: key.domain }).catch((error) => {
    if (error.code !== "not_found") throw error;
  });
  if (existing) {
    const clash = code.trim() ? `${shortLink(key)} is taken by` : "This URL is already saved as";
    throw new Error(`${clash} “${nameOf(existing)}”. Edit that link, or choose another code.`);
  }
  await call(path, { domain: key.domain }, { method: "PUT", json: fields });
  finish("Link added");
}

export async function editLink({ code, domain }) {
  const save = async (fields) => {
    await call(linkPath(code), { domain }, { method: "PATCH", json: fields });
    finish("Link saved");
  };
  try {
    openEditor("Edit link", await call(linkPath(code), { domain }), save);
  } catch (error) {
    toast(error.message);
  }
}

export function confirmDelete(link) {
  byId("deleter-name").textContent = nameOf(link);
  openForm(byId("deleter"), async () => {
    const links = [{ code: link.code, domain: link.domain }];
    await call("links/delete", {}, { method: "POST", json: { links } });
    finish("Link deleted");
  });
}

byId("open-add").onclick = () => openEditor("Add a link", {}, create);
