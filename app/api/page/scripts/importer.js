// The import dialog: choose or drop a file, see a preview, then store it.

import { refresh } from "./address.js";
import { showProblem } from "./dialogs.js";
import { byId, fill } from "./dom.js";
import { importReport } from "./import_report.js";
import { Latest } from "./latest.js";
import { session } from "./session.js";
import { counted } from "./text.js";
import { toast } from "./toast.js";
import { packed, upload } from "./upload.js";

const dialog = byId("importer");
const form = dialog.querySelector("form");
const inputs = form.elements;
const start = byId("import-start");
const latest = new Latest();
let file = null;
let storing = false;

function showProgress({ step, done, total }) {
  const bar = dialog.querySelector("progress");
  byId("import-progress").hidden = false;
  byId("import-step").textContent = done ? `${step}: ${counted(done, "link")}` : `${step}…`;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}

function reset() {
  byId("import-name").textContent = file?.name ?? "Choose a file, or drop it here";
  byId("import-options").hidden = !file || storing;
  byId("import-progress").hidden = start.hidden = true;
  dialog.classList.toggle("has-file", Boolean(file));
  inputs.file.disabled = storing;
  fill(byId("import-report"));
  showProblem(dialog);
}

function finish(dryRun) {
  storing = false;
  reset();
  if (!dryRun) refresh(); // even a failed import may have stored some links
}

function run(dryRun) {
  const parameters = {
    name: file.name,
    dry_run: dryRun,
    date_order: inputs.date_order.value || null,
    encoding: inputs.encoding.value.trim() || null,
    map: inputs.map.value.split(/,(?=[^,]*=)/).filter((pair) => pair.trim()),
  };
  storing = !dryRun;
  reset();
  showProgress({ step: "Uploading" });
  latest.run(
    async (signal) => upload(await packed(file), parameters, signal, showProgress),
    (report) => {
      finish(dryRun);
      fill(byId("import-report"), importReport(report));
      start.textContent = `Import ${counted(report.links, "link")}`;
      start.hidden = byId("import-options").hidden = !dryRun;
      if (!dialog.open) toast(`Imported ${counted(report.links, "link")}`);
      else if (!byId("import-options").contains(document.activeElement)) {
        (dryRun ? start : dialog.querySelector("[data-closes]")).focus();
      }
    },
    (error) => {
      finish(dryRun);
      showProblem(dialog, error.message);
      if (error.code === "invalid_file") byId("import-options").open = true;
      if (!dialog.open) toast(error.message);
    },
  );
}

function choose(chosen) {
  if (!dialog.open) dialog.showModal();
  if (storing) return;
  file = chosen;
  form.reset();
  if (file) run(true);
  else reset();
}

byId("open-import").onclick = () => choose(null);
inputs.file.onchange = () => choose(inputs.file.files[0]);
byId("import-options").onchange = () => run(true);
dialog.onclose = () => storing || dialog.open || latest.cancel();
form.onsubmit = (event) => {
  event.preventDefault();
  if (!start.hidden) run(false);
};

for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (!session.mayWrite || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (type === "drop") choose(event.dataTransfer.files[0]);
  });
}
