// Every photo's row, kept up to date with the server.

import { ask } from "./server.js";

export const STATES = {
  reading: "Reading",
  empty: "No caption",
  drafted: "Drafted",
  captioned: "Has a caption",
  errors: "Has errors",
  approved: "Approved",
  written: "Written",
  failed: "Unusable",
};
const ROW = ["state", "origin", "tick", "revision", "caption", "alt_text", "words", "is_waiting", "failure"];
const POLL_MILLISECONDS = { whileReading: 150, usual: 700 };

export const photos = new Map();
export const desk = { status: null, sidecar: false, inView: () => [] };
const listeners = [];
let since = 0;
let asking = false;

export const onChange = (listener) => listeners.push(listener);
export const inState = (...states) => [...photos.values()].filter((one) => states.includes(one.state));

// Its draft is the notes' own words, and may change when the model has written.
export const isProvisional = ({ state, origin, is_waiting }) =>
  state === "drafted" && origin === "draft" && is_waiting && !desk.status?.is_down;

export function showState(target, photo) {
  target.dataset.state = photo.state;
  target.textContent = isProvisional(photo) ? "Drafting…" : STATES[photo.state];
}

export function takeRows(rows) {
  const newer = Object.entries(rows).filter(([key, row]) => row.tick > photos.get(key)?.tick);
  for (const [key, row] of newer) for (const name of ROW) photos.get(key)[name] = row[name];
  for (const listener of listeners) listener(newer.map(([key]) => key));
}

export async function loadPhotos() {
  const overview = await ask("overview");
  desk.sidecar = overview.sidecar;
  for (const one of overview.photos) photos.set(one.key, { ...one, state: "reading", tick: 0 });
  return overview;
}

export function keepPolling() {
  const isReading = () => !since || desk.inView().some((key) => photos.get(key).state === "reading");
  poll().finally(() => setTimeout(keepPolling, POLL_MILLISECONDS[isReading() ? "whileReading" : "usual"]));
}

export async function poll() {
  if (asking) return;
  asking = true;
  try {
    const news = await ask("changes", { since, in_view: document.hidden ? [] : desk.inView() });
    [since, desk.status] = [news.tick, news.status];
    takeRows(news.rows);
  } catch (failure) {
    if (!failure.isOffline) throw failure;
  } finally {
    asking = false;
  }
}
