// Questions to the editor. Each resolves when its dialog closes.

import { $, counted, element } from "./dom.js";
import { ask } from "./server.js";

const FACTS = ["place", "date", "credit"];
const LONGEST_NAME = 200;

const waiting = new WeakMap();

export function answerTo(dialog) {
  // The last question's "close" may still be queued, and must not answer this one.
  waiting.get(dialog)?.(dialog.returnValue);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    waiting.set(dialog, resolve);
    dialog.onclose = () => dialog.open || resolve(dialog.returnValue);
  });
}

// With no `yes`, it only tells.
export async function confirmed(heading, text, yes, list = []) {
  $("question-heading").textContent = heading;
  $("question-text").textContent = text;
  $("question-list").replaceChildren(...list.map((one) => element("li", {}, one)));
  Object.assign($("question-yes"), { textContent: yes, hidden: !yes });
  $("question-no").textContent = yes ? "Cancel" : "Close";
  return (await answerTo($("question"))) === "yes";
}

export async function askForName(number) {
  const form = $("name-dialog").firstElementChild;
  form.reset();
  $("name-heading").textContent = `Who is person ${number}?`;
  return (await answerTo($("name-dialog"))) ? form.elements.person.value.trim() : null;
}

// `known` is one photo's own facts. Resolves to the changes, or to null.
export async function askForFacts(count, known) {
  const { elements } = $("facts-dialog").firstElementChild;
  for (const name of FACTS) elements[name].value = known?.[name] ?? "";
  const before = Object.fromEntries(FACTS.map((name) => [name, elements[name].value]));
  $("facts-heading").textContent = `Place, date and credit for ${counted(count, "photo")}`;
  $("facts-note").textContent =
    `${known ? "" : "An empty box changes nothing. "}Drafts are made again with these. ` +
    "Other captions are only checked against them, and lose any approval.";
  const answer = await answerTo($("facts-dialog"));
  if (answer === "reset") return Object.fromEntries(FACTS.map((name) => [name, null]));
  const changed = FACTS.filter((name) => elements[name].value !== before[name]);
  return answer && changed.length ? Object.fromEntries(changed.map((name) => [name, elements[name].value])) : null;
}

async function listStories() {
  const words = $("story-search").value;
  const { stories, more } = await ask("stories", { words });
  if (words !== $("story-search").value) return;
  const choice = ({ id, headline }) =>
    element("button", { value: `pick:${id}` }, element("strong", {}, headline || id), headline && element("span", {}, id));
  const note = more ? `And ${more.toLocaleString("en")} more. Search for them.` : stories.length ? "" : "No stories found.";
  $("story-list").replaceChildren(...stories.map(choice), ...(note ? [element("span", {}, note)] : []));
}

export async function askForStory(count) {
  const form = $("story-dialog").firstElementChild;
  form.reset();
  $("story-heading").textContent = `The story for ${counted(count, "photo")}`;
  $("story-search").oninput = listStories;
  $("story-search").onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    $("story-list").querySelector("button")?.focus();
  };
  $("story-search").onpaste = (event) => {
    const text = event.clipboardData.getData("text");
    if (text.length < LONGEST_NAME) return;
    event.preventDefault(); // it is a story, and its box is up to fifty tab stops away
    form.elements.pasted.value = text;
    form.querySelector("[value=paste]").focus();
  };
  listStories();
  const [answer, pasted] = [await answerTo($("story-dialog")), form.elements.pasted.value];
  if (answer.startsWith("pick:")) return { story: answer.slice("pick:".length) };
  if (answer === "reset") return { story: null };
  return answer && pasted.trim() ? { pasted } : null;
}
