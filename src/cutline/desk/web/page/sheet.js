// The contact sheet: which photos it shows, the one with the focus, and those selected.

import { $, counted, element, setText } from "./dom.js";
import { STATES, desk, onChange, photos } from "./photos.js";
import { fetchInTurn, picture } from "./pictures.js";
import { loadThumbnail, tileOf, tiles, updateTile } from "./tiles.js";

const TILES_AT_ONCE = 60;
export const FILTERS = ["all", "empty", "drafted", "captioned", "errors", "approved", "written", "failed"];
export const selected = new Set();
const visible = new Set();
let shown = [];
let limit = TILES_AT_ONCE;
let filter = "all";
let current = null;
let wasDown = false;

export const shownKeys = () => shown;
export const currentKey = () => current;
export const visibleKeys = () => shown.slice(0, limit).filter((key) => visible.has(key));
export const chosenPhotos = () => (selected.size ? [...selected] : current ? [current] : []).map((key) => photos.get(key));
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

const watcher = new IntersectionObserver(
  (entries) => {
    for (const one of entries) visible[one.isIntersecting ? "add" : "delete"](one.target.dataset.key);
    fetchPictures();
  },
  { root: $("scroller"), rootMargin: "0px 0px 100px" },
);

function fetchPictures() {
  if ($("sheet").hidden || !current) return;
  const thumbnails = visibleKeys().map((key) => () => loadThumbnail(key));
  fetchInTurn([...thumbnails, () => picture(current, "large")]);
}

function matching() {
  const words = plain($("search").value).split(/\s+/).filter(Boolean);
  const hasWords = (one) => {
    const text = plain([one.name, one.caption, one.alt_text, one.words].join(" "));
    return words.every((word) => text.includes(word));
  };
  const isWanted = (one) => (filter === "all" || one.state === filter) && (!words.length || hasWords(one));
  return [...photos.values()].filter(isWanted).map((one) => one.key);
}

function layOut() {
  const [list, place] = [$("tiles"), shown.indexOf(current)];
  const hadFocus = list.contains(document.activeElement);
  shown = matching();
  const present = new Set(shown);
  for (const key of selected) if (!present.has(key)) select(key, false);
  if (!present.has(current)) current = shown[Math.max(0, Math.min(place, shown.length - 1))] ?? null;
  limit = Math.max(limit, shown.indexOf(current) + 1);
  for (const tile of [...list.children]) if (!present.has(tile.dataset.key)) tile.remove();
  let next = list.firstChild;
  shown.slice(0, limit).forEach((key, index) => {
    const tile = tileOf(key);
    if (tile === next) next = next.nextSibling;
    else watcher.observe(list.insertBefore(tile, next));
    Object.assign(tile, { tabIndex: key === current ? 0 : -1, ariaSelected: selected.has(key) });
    Object.assign(tile, { ariaSetSize: shown.length, ariaPosInSet: index + 1 });
  });
  while (list.children.length > limit) list.lastChild.remove();
  if (hadFocus && !list.contains(document.activeElement)) tiles.get(current)?.focus();
  showCounts();
}

function showCounts() {
  const counts = { all: photos.size };
  for (const { state } of photos.values()) counts[state] = (counts[state] ?? 0) + 1;
  for (const button of $("filters").children) {
    const name = button.value;
    setText(button.lastChild, (counts[name] ?? 0).toLocaleString("en"));
    button.ariaPressed = name === filter;
    button.hidden = name === "failed" && !counts.failed;
  }
  $("tiles").hidden = !shown.length;
  $("no-photos").hidden = $("show-all").hidden = shown.length > 0;
  const unread = counts.reading ? ` ${counted(counts.reading, "photo")} still to read.` : "";
  setText($("no-photos-why"), `No photos match.${unread}`);
}

export function show(name, search = $("search").value) {
  [filter, $("search").value, limit, current] = [name, search, TILES_AT_ONCE, null];
  shown = [];
  layOut();
  $("scroller").scrollTop = 0;
}

export function focusOn(key = current) {
  current = key;
  layOut();
  tiles.get(current)?.focus({ preventScroll: true });
  tiles.get(current)?.scrollIntoView({ block: "nearest" });
  fetchPictures();
}

export function move(across, down, extends_) {
  const columns = getComputedStyle($("tiles")).gridTemplateColumns.split(" ").length;
  const place = shown.indexOf(current) + across + down * columns;
  const key = shown[Math.max(0, Math.min(place, shown.length - 1))];
  if (extends_) selectTo(key);
  focusOn(key);
}

export function select(key, isSelected = !selected.has(key)) {
  if (!key) return;
  selected[isSelected ? "add" : "delete"](key);
  if (tiles.has(key)) tiles.get(key).ariaSelected = isSelected;
  $("selection").hidden = !selected.size;
  setText($("selected-count"), `${counted(selected.size, "photo")} selected`);
}

export const selectAll = (isSelected) => shown.forEach((key) => select(key, isSelected));

function selectTo(key) {
  const [first, last] = [shown.indexOf(current), shown.indexOf(key)].sort((a, b) => a - b);
  shown.slice(first, last + 1).forEach((one) => select(one, true));
}

export function startSheet(open) {
  for (const name of FILTERS) {
    const attributes = { value: name, click: () => show(name) };
    $("filters").append(element("button", attributes, STATES[name] ?? "All", element("span")));
  }
  $("search").addEventListener("input", () => show(filter));
  $("show-all").addEventListener("click", () => (show("all", ""), focusOn()));
  $("select-none").addEventListener("click", () => (selectAll(false), focusOn()));
  $("tiles").addEventListener("click", (event) => {
    const key = event.target.closest(".tile")?.dataset.key;
    if (!key) return;
    if (event.shiftKey) selectTo(key);
    else if (event.ctrlKey || event.metaKey || event.target.matches(".tick")) select(key);
    else return open(key);
    focusOn(key);
  });
  const showMore = (entries) => {
    if (!entries.at(-1).isIntersecting || limit >= shown.length) return;
    limit += TILES_AT_ONCE;
    layOut();
  };
  new IntersectionObserver(showMore, { root: $("scroller"), rootMargin: "400px" }).observe($("more"));
  onChange((keys) => {
    const isDown = Boolean(desk.status?.is_down);
    (isDown === wasDown ? keys : [...tiles.keys()]).forEach(updateTile);
    wasDown = isDown;
    if (keys.length && !$("sheet").hidden) layOut();
  });
  layOut();
}
