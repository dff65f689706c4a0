// Sends a file to the import route, and follows its streamed answer.

import { ApiError, send, unreachable } from "./api.js";

const MEGABYTE = 1024 * 1024;
const REQUEST_LIMIT = 16 * MEGABYTE;
// The server unpacks no more than this.
const UNPACKED_LIMIT = 256 * MEGABYTE;

/** Large files are sent as gzip, which lets several times as many links into one request. */
export async function packed(file) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const isGzip = first === 0x1f && second === 0x8b;
  const body =
    isGzip || file.size < MEGABYTE || file.size > UNPACKED_LIMIT
      ? file
      : await new Response(file.stream().pipeThrough(new CompressionStream("gzip"))).blob();
  if (body.size > REQUEST_LIMIT) {
    throw new Error("This file is too large to upload. Load it with snip open or snip ingest.");
  }
  return body;
}

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const parts = (rest + value).split("\n");
    rest = parts.pop();
    yield* parts;
  }
}

/** Resolves to the report. */
export async function upload(body, parameters, signal, onProgress) {
  const request = { method: "POST", body, signal };
  for await (const line of lines(await send("imports", { ...parameters, progress: true }, request))) {
    const event = JSON.parse(line);
    if (event.error) throw new ApiError(event.error);
    if (event.report) return event.report;
    if (!signal.aborted) onProgress(event);
  }
  throw unreachable();
}
