// The key in use. It is kept for this tab, or on request for this device.

const NAME = "snip.key";

export const session = { key: "", owner: "", mayWrite: false, isDemo: false };

/** Takes a key out of the address, where history and onlookers would get it. */
export function restoreKey() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (given.has("key")) {
    history.replaceState(null, "", location.pathname + location.search);
    keepKey(given.get("key"), given.get("owner") ?? "");
  } else {
    const kept = sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);
    Object.assign(session, JSON.parse(kept));
  }
}

export function keepKey(key, owner, remember = false) {
  Object.assign(session, { key, owner });
  for (const storage of remember ? [sessionStorage, localStorage] : [sessionStorage]) {
    storage.setItem(NAME, JSON.stringify({ key, owner }));
  }
}

export function forgetKey() {
  Object.assign(session, { key: "", owner: "", mayWrite: false });
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
}
