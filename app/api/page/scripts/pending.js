// Says that vectors are still being made, until they are.

import { current, refresh } from "./address.js";
import { call } from "./api.js";
import { byId } from "./dom.js";
import { Latest } from "./latest.js";

const POLL_MS = 2000;
const notice = byId("pending");
const latest = new Latest();
let timer;

function poll() {
  // Every search answer tells, and this search is the cheapest.
  const probe = { q: "a", mode: "keyword", correct: false, limit: 1, fields: "code" };
  latest.run(
    (signal) => call("search", probe, { signal }),
    ({ vectors_pending: pending = false }) => {
      const finished = !pending && !notice.hidden;
      const reading = scrollY > 0 || byId("results").contains(document.activeElement);
      showPending(pending);
      if (finished && !reading && (current().q || current().like)) refresh();
    },
    () => showPending(false),
  );
}

/** Finds out by itself if the answer did not say. */
export function showPending(pending) {
  clearTimeout(timer);
  latest.cancel();
  if (pending === undefined) return poll();
  notice.hidden = !pending;
  if (pending) timer = setTimeout(poll, POLL_MS);
}
