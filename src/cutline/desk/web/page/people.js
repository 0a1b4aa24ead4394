// Naming the people in a photo. They are numbered by where they stand, and the editor chooses.

import { $, draw, element, setText } from "./dom.js";
import { askForName } from "./dialogs.js";
import { light } from "./story.js";

const OTHER = "\n";

export function showPeople(photo, names, choose) {
  const { boxes = [], offered = [] } = photo.who ?? {};
  $("who").hidden = !photo.who;
  draw($("boxes"), [boxes, names], () => boxes.map((box, index) => boxOver(box, index, names[index])));
  if (!photo.who) return;
  setText($("who-note"), noteOn(photo.who));
  const picker = (name, index) => {
    const known = offered.some((one) => one.name === name);
    const options = [
      new Option("Not named", ""),
      ...offered.map((one) => new Option([one.name, one.role].filter(Boolean).join(", "), one.name)),
      name && !known && new Option(name, name),
      new Option("Someone else…", OTHER),
    ];
    const point = (isOn) => () => $("boxes").children[index]?.classList.toggle("lit", isOn);
    const change = async () => {
      const chosen = select.value === OTHER ? await askForName(index + 1) : select.value;
      if (chosen === null) return (select.value = name);
      light(offered.find((one) => one.name === chosen)?.sentence);
      choose(names.with(index, chosen));
    };
    const attributes = { change, focus: point(true), blur: point(false) };
    const select = element("select", { ...attributes, "aria-label": `Person ${index + 1} from the left` }, ...options);
    select.value = name;
    return element("label", {}, element("b", {}, String(index + 1)), select);
  };
  draw($("people"), [photo.key, names, offered], () => names.map(picker));
}

function noteOn({ is_looking, failure, boxes }) {
  if (is_looking) return "Finding where people stand… You can choose now, counting from the left.";
  if (failure) return `People could not be found, so count from the left. ${failure}`;
  return `${boxes.length ? "Numbered" : "Count"} from the left. cutline never recognises a face.`;
}

function boxOver({ left, top, right, bottom }, index, name) {
  const box = element("div", { class: "box" }, element("span", {}, `${index + 1} ${name ?? ""}`));
  const shares = { left, top, width: right - left, height: bottom - top };
  for (const [side, share] of Object.entries(shares)) box.style[side] = `${100 * share}%`;
  return box;
}
