// The large picture. Its thumbnail stands in until it comes.

import { $ } from "./dom.js";
import { picture, pictureIfAsked } from "./pictures.js";

let wanted;

export async function showPicture(key) {
  const image = $("photo");
  let isLarge = false;
  const put = (address) => wanted === key && (image.src = address);
  wanted = key;
  image.removeAttribute("src");
  delete image.dataset.shown;
  image.onload = () => {
    $("frame").style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
    if (isLarge) image.dataset.shown = key;
  };
  [$("frame").hidden, $("no-picture").hidden] = [false, true];
  pictureIfAsked(key, "small")?.then((address) => isLarge || put(address), () => {});
  try {
    const address = await picture(key, "large");
    isLarge = true;
    put(address);
  } catch (failure) {
    if (wanted !== key) return;
    [$("frame").hidden, $("no-picture").hidden] = [true, false];
    $("no-picture").textContent = `No preview. ${failure.isOffline ? "" : failure.message}`;
  }
}
