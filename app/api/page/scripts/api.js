// Calls the HTTP API, as any client would.

import { session } from "./session.js";

export class ApiError extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export const unreachable = () =>
  new ApiError({ code: "unreachable", message: "The server is not answering." });

/** Resolves to a successful response. Parameters that are null are left out. */
export async function send(path, parameters = {}, { json, ...options } = {}) {
  const query = new URLSearchParams(session.owner ? { owner_id: session.owner } : {});
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values ?? []].flat()) query.append(name, value);
  }
  const { key } = session;
  const headers = { ...options.headers, Authorization: `Bearer ${encodeURIComponent(key)}` };
  if (json) {
    headers["Content-Type"] = "application/json";
    options.body = JSON.stringify(json);
  }
  const request = { ...options, headers, cache: "no-store" };
  const response = await fetch(`v1/${path}?${query}`, request).catch(() => null);
  if (response?.ok) return response;
  const body = await response?.json().catch(() => null);
  if (response?.status === 401 && key === session.key) dispatchEvent(new Event("key-refused"));
  throw body?.error?.code ? new ApiError(body.error) : unreachable();
}

export async function call(path, parameters, options) {
  const response = await send(path, parameters, options);
  return response.json().catch(() => Promise.reject(unreachable()));
}

export const linkPath = (code) => `links/${encodeURIComponent(code)}`;
