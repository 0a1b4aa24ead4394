// What is done to many photos at once. Each that it fails on is named.

import { answerTo, askForFacts, askForStory, confirmed } from "./dialogs.js";
import { $, counted, element, say } from "./dom.js";
import { openPhoto, saved } from "./editor.js";
import { desk, inState, isProvisional, poll, takeRows } from "./photos.js";
import { ask, fetched } from "./server.js";
import { chosenPhotos } from "./sheet.js";

const NOT_READY = {
  errors: "has errors, so open it to approve it",
  empty: "has no caption",
  reading: "is not read yet",
  failed: "cannot be used",
};

// Copies, so that each request holds the revision and the words that the editor decided on.
const snapshot = (photos) => photos.map((photo) => ({ ...photo }));

async function forEach(photos, done, question, given, failures = []) {
  const dialog = $("working");
  const notes = [];
  let count = 0;
  $("working-heading").textContent = `Working on ${counted(photos.length, "photo")}…`;
  if (photos.length > 1) dialog.showModal();
  for (const [index, photo] of photos.entries()) {
    if (photos.length > 1 && !dialog.open) break;
    $("working-bar").value = index / photos.length;
    try {
      const { key, revision } = photo;
      const changed = await ask(question, { key, revision, ...given(photo) });
      takeRows({ [key]: changed });
      notes.push(...(changed.write_notes ?? []));
      count += 1;
    } catch (failure) {
      failures.push(failure.message.includes(photo.name) ? failure.message : `${photo.name}: ${failure.message}`);
      if (failure.isOffline) break;
    }
  }
  dialog.close();
  const outcome = `${counted(count, "photo")} ${done}.`;
  if (!failures.length) return notes.length ? confirmed(outcome, "", "", notes) : say(outcome);
  await confirmed(`${counted(failures.length, "photo")} not ${done}`, count ? outcome : "", "", [...failures, ...notes]);
}

async function change(askFor) {
  if (!(await saved())) return;
  const photos = snapshot(openPhoto() ? [openPhoto()] : chosenPhotos());
  if (!photos.length) return;
  const known = photos.length === 1 ? await ask("photo", { key: photos[0].key }) : null;
  const changes = await askFor(photos.length, known);
  if (changes) await forEach(photos, "changed", "edit", () => ({ changes }));
}

export const setFacts = () => change(askForFacts);
export const setStory = () => change(askForStory);

export async function approveChosen() {
  const photos = snapshot(chosenPhotos());
  const reason = (one) => (isProvisional(one) ? "is still being drafted" : NOT_READY[one.state]);
  const refused = photos.filter(reason).map((one) => `${one.name} ${reason(one)}.`);
  const ready = photos.filter((one) => !reason(one));
  const doubt = [`Approve ${counted(ready.length, "caption")}?`, "The checker cannot tell whether a name is the right person’s.", "Approve"];
  if (ready.length > 1 && !(await confirmed(...doubt))) return;
  await forEach(ready, "approved", "approve", ({ caption, alt_text }) => ({ caption, alt_text }), refused);
}

export async function writeApproved() {
  if (!(await saved())) return;
  const photos = snapshot(inState("approved"));
  if (!photos.length) return say("No approved caption is waiting to be written.");
  const place = desk.sidecar ? "an .xmp file beside each photo" : "each photo’s metadata, or an .xmp file for RAW and HEIC";
  const text = `The caption, alt text and names go into ${place}. The photographer’s description is kept, and each write can be undone.`;
  if (await confirmed(`Write ${counted(photos.length, "approved caption")}?`, text, "Write")) {
    await forEach(photos, "written", "write", () => ({}));
  }
}

export async function exportApproved() {
  if (!(await saved())) return;
  const count = inState("approved", "written").length;
  if (!count && !desk.status?.unread) return say("No caption is approved yet, so there is nothing to export.");
  $("export-heading").textContent = `Export ${desk.status?.unread ? "the approved captions" : counted(count, "approved caption")}`;
  const kind = await answerTo($("export-dialog"));
  if (!kind) return;
  const href = URL.createObjectURL(await (await fetched(`/export/${kind}`)).blob());
  element("a", { href, download: `captions.${kind}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const tryAgain = () => ask("try-again").then(poll);
