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
const POLL_MILLISECONDS = 700;

export const photos = new Map();
export const desk = { status: null, sidecar: false, inView: () => [] };
const listeners = [];
let since = 0;
let asking = false;

export const onChange = (listener) => listeners.push(listener);
export const inState = (...states) => [...photos.values()].filter((one) => states.includes(one.state));

export function showState(target, state) {
  target.dataset.state = state;
  target.textContent = STATES[state];
}

export function takeRows(rows) {
  const newer = Object.entries(rows).filter(([key, row]) => row.tick > photos.get(key)?.tick);
  for (const [key, { state, tick, revision, caption, alt_text, words, is_waiting, failure }] of newer) {
    Object.assign(photos.get(key), { state, tick, revision, caption, alt_text, words, is_waiting, failure });
  }
  for (const listener of listeners) listener(newer.map(([key]) => key));
}

export async function loadPhotos() {
  const overview = await ask("overview");
  desk.sidecar = overview.sidecar;
  for (const one of overview.photos) photos.set(one.key, { ...one, state: "reading", tick: 0 });
  setInterval(poll, POLL_MILLISECONDS);
  return overview;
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
