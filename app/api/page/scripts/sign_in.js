// Finds out what the key may do, and asks for one when there is none that works.

import { refresh } from "./address.js";
import { call } from "./api.js";
import { showProblem } from "./dialogs.js";
import { byId, fill } from "./dom.js";
import { Latest } from "./latest.js";
import { clearResults } from "./results.js";
import { forgetKey, keepKey, restoreKey, session } from "./session.js";
import { failedState, retryIfPassing } from "./states.js";

const DEMO_OWNER = -1;
const form = byId("sign-in");
const inputs = form.elements;
const latest = new Latest();
let retry;

function show(part) {
  for (const id of ["app", "sign-in", "gate"]) byId(id).hidden = id !== part;
  for (const control of document.querySelectorAll("[data-needs]")) {
    control.hidden = part !== "app" || (control.dataset.needs === "write" && !session.mayWrite);
  }
  clearResults();
}

function ask(problem, needsOwner = false) {
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  show("sign-in");
  showProblem(form, problem);
  inputs.key.value = needsOwner ? session.key : "";
  inputs.owner.value = "";
  byId("owner-field").hidden = !needsOwner;
  inputs[needsOwner ? "owner" : "key"].focus();
}

/** Resolves to what is wrong with the owner, if anything. */
async function checkAccess(signal) {
  const access = await call("access", {}, { signal });
  session.mayWrite = access.may_write;
  session.isDemo = access.owner_id === DEMO_OWNER;
  if (access.owner_id !== null) {
    session.owner = "";
    return null;
  }
  if (!session.owner) return "This is a service key. Say whose links to show.";
  try {
    await call("links", { limit: 1 }, { signal });
    return null;
  } catch (error) {
    if (["not_found", "invalid_request"].includes(error.code)) return error.message;
    throw error;
  }
}

function enter() {
  clearTimeout(retry);
  if (!session.key) return ask();
  latest.run(
    checkAccess,
    (ownerProblem) => {
      if (ownerProblem) return ask(ownerProblem, true);
      form.reset();
      show("app");
      byId("query").focus();
      refresh();
    },
    (error) => {
      show("gate");
      fill(byId("gate"), failedState(error, enter));
      retry = retryIfPassing(error, enter);
    },
  );
}

export function signIn() {
  restoreKey();
  enter();
}

function signOut(problem) {
  latest.cancel();
  forgetKey();
  ask(problem);
}

form.onsubmit = (event) => {
  event.preventDefault();
  keepKey(inputs.key.value.trim(), inputs.owner.value.trim(), inputs.remember.checked);
  enter();
};

byId("sign-out").onclick = () => signOut();
addEventListener("key-refused", () => signOut("That key is wrong, revoked or expired."));
