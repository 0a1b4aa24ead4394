// What the caption leaves out: the notes that were held back, and the story's sentences on offer.

import { $, draw, element } from "./dom.js";
import { lighting } from "./story.js";

const REASONS = {
  restriction: "A restriction",
  contact: "Contact details",
  message: "A message to the desk",
  doubt: "Perhaps not about the picture",
};

export function showHeldBack({ held_back }) {
  $("held").hidden = !held_back.length;
  const line = ({ kind, text }) =>
    element("li", { class: kind }, element("strong", {}, REASONS[kind]), " ", element("q", { dir: "auto" }, text));
  draw($("held-back"), held_back, () => held_back.map(line));
}

export function showContext(photo, add) {
  const offers = photo.context.map(({ text, caption }) => [text, caption === photo.caption]);
  const line = ([text, isAdded], index) => {
    const attributes = { click: () => add(index), title: text, "aria-keyshortcuts": index + 1, "aria-disabled": isAdded };
    const parts = [element("kbd", { "aria-hidden": true }, String(index + 1)), element("span", { dir: "auto" }, text)];
    return element("li", lighting(text), element("button", attributes, ...parts, element("b", {}, isAdded ? "Added" : "Add")));
  };
  draw($("context"), offers, () => offers.map(line));
}
