// One photo at a time: opening it, moving on, and the editor's decisions.

import { showContext, showHeldBack } from "./asides.js";
import { showProblems } from "./checks.js";
import { confirmed } from "./dialogs.js";
import { $, counted, retype, say } from "./dom.js";
import { showPeople } from "./people.js";
import { desk, onChange, photos, poll, showState, takeRows } from "./photos.js";
import { fetchInTurn, picture } from "./pictures.js";
import { Saver } from "./saving.js";
import { ask } from "./server.js";
import { focusOn, shownKeys } from "./sheet.js";
import { showPicture } from "./stage.js";
import { showFacts, showStory } from "./story.js";
import { showWords } from "./words.js";

const NEIGHBOURS = [1, 2, 3, -1];
const ahead = new Map();
let order = []; // fixed on opening, so that approving a photo does not reshuffle a filtered sheet
let saver = null;
let moves = Promise.resolve();
let wasDown = false;

export const openPhoto = () => saver?.photo;
export const saved = () => saver?.flush() ?? Promise.resolve(true);
const neighbour = (steps) => order[order.indexOf(saver.photo.key) + steps];
export const nearKeys = () => [0, ...NEIGHBOURS].map(neighbour).filter(Boolean);

// One after another, so that quick keys neither skip a photo nor act on the wrong one.
function inTurn(action) {
  moves = moves.then(async () => {
    if (!(await saved())) return say("This photo’s edits are not saved yet.");
    await action();
  }).catch((failure) => say(failure.message));
  return moves;
}

async function load(key) {
  const isReady = ahead.get(key)?.tick === photos.get(key).tick;
  const photo = isReady ? ahead.get(key) : await ask("photo", { key, is_in_view: true });
  if (!(await saved())) return;
  const isOpening = !saver;
  const own = new Saver(photo, () => saver === own && render());
  saver = own;
  [$("sheet").hidden, $("editor").hidden] = [true, false];
  // One entry, so that the browser's Back leads to the sheet.
  history[history.state ? "replaceState" : "pushState"]("opened", "", `/#${key}`);
  takeRows({ [key]: photo });
  render();
  fetchInTurn([]);
  showPicture(key).then(() => saver === own && fetchAhead());
  if (isOpening || !document.activeElement.matches("#editor :is(textarea, .tools button)")) $("name").focus();
  if (isReady) reload().catch(() => {});
  poll();
}

function fetchAhead() {
  const near = nearKeys().slice(1);
  for (const key of ahead.keys()) if (!near.includes(key)) ahead.delete(key);
  const read = async (key) => {
    if (ahead.get(key)?.tick === photos.get(key).tick) return;
    ahead.set(key, await ask("photo", { key }));
    takeRows({ [key]: ahead.get(key) });
  };
  fetchInTurn(near.flatMap((key) => [() => picture(key, "large"), () => read(key)]));
}

export const open = (key) => inTurn(() => ((order = shownKeys()), load(key)));
export const step = (steps) => inTurn(() => saver && neighbour(steps) && load(neighbour(steps)));
export const close = () => inTurn(leave);

function leave() {
  const key = saver?.photo.key;
  saver = null;
  [$("sheet").hidden, $("editor").hidden] = [false, true];
  history.replaceState(history.state, "", "/");
  focusOn(key);
}

function render() {
  const { photo, unsaved } = saver;
  const focused = document.activeElement;
  $("name").textContent = photo.name;
  showState($("state"), photo);
  $("place-in-sheet").textContent = `${order.indexOf(photo.key) + 1} of ${order.length}`;
  [$("previous").disabled, $("next").disabled] = [!neighbour(-1), !neighbour(1)];
  $("unusable").hidden = !$("editor").classList.toggle("unusable", photo.state === "failed");
  $("unusable-why").textContent = photo.failure ?? "";
  if (photo.state === "failed") return;
  showWords(saver);
  showStory(photo);
  showFacts(photo);
  showProblems(photo);
  showHeldBack(photo);
  showContext(photo, addContext);
  showPeople(photo, unsaved.names ?? photo.who?.names ?? [], (names) => saver.change({ names }));
  if (focused.disabled || focused.closest("#editor [hidden]")) $("name").focus();
}

async function reload() {
  const own = saver;
  own.take(await ask("photo", { key: own.photo.key, is_in_view: true }));
}

async function decide(question, given = {}) {
  const { key, revision } = saver.photo;
  try {
    const photo = await ask(question, { key, revision, ...given });
    saver.take(photo);
    takeRows({ [key]: photo });
    return photo;
  } catch (failure) {
    if (!failure.isOffline) await reload();
    throw failure;
  }
}

export function approve() {
  const key = saver.photo.key;
  return inTurn(async () => {
    if (saver?.photo.key !== key || saver.photo.state === "failed") return;
    const { name, state, caption, alt_text, errors, problems, has_blank } = saver.photo;
    const wrong = problems.filter((one) => one.severity === "error").map((one) => `${one.label}: “${one.text}”`);
    const isInDoubt = state === "errors" && !has_blank;
    const doubt = [`Approve with ${counted(errors, "error")}?`, "A source says otherwise.", "Approve anyway", wrong];
    if (isInDoubt && !(await confirmed(...doubt))) return;
    await decide("approve", { caption, alt_text });
    say(`${name} is approved.`);
    if (neighbour(1)) await load(neighbour(1));
  });
}

// In turn, since the server says where it goes in the caption as saved.
export function addContext(index) {
  const key = saver.photo.key;
  return inTurn(() => {
    const offer = saver?.photo.key === key && saver.photo.context?.[index];
    if (!offer) return;
    if (offer.caption === saver.photo.caption) say("The caption has that sentence already.");
    else retype($("caption"), offer.caption);
  });
}

const deciding = (question, done) => () =>
  inTurn(async () => {
    const { write_notes = [] } = await decide(question);
    say([done, ...write_notes].join(" "));
  });

async function revert() {
  const question = ["Discard your edits?", "The caption and alt text go back to the draft, or to the photo’s own.", "Discard"];
  if (!(await confirmed(...question))) return;
  await saved();
  saver.discard();
  inTurn(() => decide("edit", { changes: { caption: null, alt_text: null } }));
}

export function startEditor() {
  const clicks = {
    back: close,
    previous: () => step(-1),
    next: () => step(1),
    approve,
    revert,
    "use-description": () => retype($("caption"), saver.photo.description),
    withdraw: deciding("withdraw", "The approval is withdrawn."),
    "write-one": deciding("write", "The caption is written."),
    "undo-write": deciding("undo-write", "The file is as it was before cutline wrote to it."),
    "keep-mine": () => saver.settle(true),
    "use-theirs": () => saver.settle(false),
  };
  for (const [id, action] of Object.entries(clicks)) $(id).addEventListener("click", action);
  $("caption").addEventListener("input", () => saver.change({ caption: $("caption").value }));
  $("alt-text").addEventListener("input", () => saver.change({ alt_text: $("alt-text").value }));
  onChange(() => {
    const isDown = Boolean(desk.status?.is_down);
    const isStale = saver && (photos.get(saver.photo.key).tick !== saver.photo.tick || isDown !== wasDown);
    wasDown = isDown;
    if (isStale && saver.isSaved) reload().catch(() => {});
  });
  addEventListener("popstate", () => saver && close());
  addEventListener("beforeunload", (event) => {
    if (!saver || saver.isSaved) return;
    saver.flush();
    event.preventDefault();
  });
}
