// Adding, editing and deleting one link.

import { refresh } from "./address.js";
import { call, linkPath } from "./api.js";
import { openForm } from "./dialogs.js";
import { byId } from "./dom.js";
import { nameOf } from "./text.js";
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

async function create({ code = "", ...fields }) {
  const link = { ...fields, code: code.trim() || null };
  const request = { method: "POST", json: { links: [link] }, headers: { "If-None-Match": "*" } };
  await call("links", {}, request).catch((error) => {
    if (error.code !== "conflict") throw new Error(error.message.replace("links.0: ", ""));
    const clash = link.code ? `The code ${link.code} is taken` : "This URL is already saved";
    throw new Error(`${clash}. Edit that link, or choose another code.`);
  });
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
