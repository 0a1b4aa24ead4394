// The open photo's caption and alt text, with what can be done to them.

import { showMarks } from "./checks.js";
import { $, counted, setText } from "./dom.js";

const LONGEST_ALT_TEXT = 250;

export function showWords({ photo, unsaved, theirs, failure, isSaved }) {
  const [caption, altText] = [unsaved.caption ?? photo.caption, unsaved.alt_text ?? photo.alt_text];
  // Setting a box to what it holds would move the caret, and clear its undo history.
  if ($("caption").value !== caption) $("caption").value = caption;
  if ($("alt-text").value !== altText) $("alt-text").value = altText;
  $("photo").alt = altText || "The photo being captioned";
  showMarks(caption, photo.problems);
  const isComing = photo.is_waiting && !photo.model_failure;
  $("caption").placeholder = isComing ? "A draft is on its way. You can start typing." : "Write the caption";
  setText($("origin"), originOf(photo, isComing));
  setText($("caption-count"), counted(caption.split(/\s+/).filter(Boolean).length, "word"));
  setText($("alt-count"), `${altText.length} / ${LONGEST_ALT_TEXT}`);
  $("alt-count").classList.toggle("over", altText.length > LONGEST_ALT_TEXT);

  const state = isSaved ? photo.state : "drafted";
  $("approve").hidden = state === "approved" || state === "written";
  $("approve").disabled = !caption.trim();
  $("write-one").hidden = $("withdraw").hidden = state !== "approved";
  $("undo-write").hidden = state !== "written";
  $("revert").hidden = $("approve").hidden || !(photo.is_edited || failure);
  $("use-description").hidden = $("approve").hidden || !photo.description || photo.origin !== "draft" || !isSaved;

  $("conflict").hidden = !theirs;
  if (theirs) setText($("theirs"), `${theirs.caption}\nAlt text: ${theirs.alt_text}`);
  const isStuck = Boolean(theirs || failure);
  const stuck = `Not saved${failure && !failure.isOffline ? `. ${failure.message}` : ""}`;
  setText($("saved"), isStuck ? stuck : !isSaved ? "Saving…" : photo.revision ? "Saved" : "");
  $("saved").classList.toggle("over", isStuck);
}

function originOf(photo, isComing) {
  if (photo.state === "approved" || photo.state === "written") return "Editing it withdraws its approval";
  if (photo.origin === "photo") return "The photo’s own, checked and not replaced";
  if (photo.origin === "editor") return "Edited on this desk";
  if (!photo.caption) return photo.model_failure ? "The model failed, so there is no draft" : "";
  if (photo.is_by_model) return `Worded by ${photo.model}. Check who is who`;
  if (!photo.has_words) return "No source says what this photo shows";
  const own = "The photographer’s own words";
  if (isComing) return `${own}, until the model has written`;
  if (photo.model_failure) return `${own}, since the model failed`;
  if (photo.is_rejected) return `${own}: the model strayed from them`;
  return photo.model_problem ? `${own} (${photo.model_problem})` : own;
}
