// Boxes and buttons. One with a key shows that key of the place, and changes it.

import { el } from "./dom.js";
import { asSentence } from "./format.js";
import { narrow, place } from "./place.js";
import { toast } from "./toasts.js";

/** A search starts once typing has paused for this many milliseconds. */
const TYPING_WAIT = 250;
const SEARCH_HELP = [
  "leak: part of a name, in any case",
  '"leak": the whole name',
  "leak -> trip: one, and later the other",
  "-> trip: at the end",
  "leak ->: at the start",
].join("\n");

/** Makes each control show the place. */
export function showPlaceInControls() {
  for (const control of document.querySelectorAll("[data-key]")) {
    if (!control.typingTimer) control.value = place()[control.dataset.key] ?? "";
  }
}

/** `choices` are pairs of a value and its text. The value "" is the one that needs no key in the address. */
export function select(key, label, choices = [], alsoChanges = {}) {
  const onchange = ({ target }) => narrow({ [key]: target.value, ...alsoChanges });
  const node = el("select", { "data-key": key, "aria-label": label, onchange });
  offer(node, choices);
  return node;
}

/** Gives a select other choices. It is left alone if they are the same, since it may be open. */
export function offer(node, choices) {
  const chosen = place()[node.dataset.key] ?? "";
  const isListed = choices.some(([value]) => value === chosen);
  const all = isListed ? choices : [...choices, [chosen, chosen]];
  if (JSON.stringify(all) === node.offered) return;
  node.offered = JSON.stringify(all);
  node.replaceChildren(...all.map(([value, text]) => el("option", { value }, text)));
  node.value = chosen;
}

export function searchBox(placeholder, alsoChanges = {}) {
  const attributes = { type: "search", "data-key": "search", placeholder, "aria-label": placeholder };
  const box = el("input", { ...attributes, title: SEARCH_HELP, maxlength: 2000 });
  function search() {
    box.typingTimer = null;
    const goesOn = Boolean(place().search && box.value); // so that Back does not stop at every letter
    if (box.isConnected) narrow({ search: box.value, ...alsoChanges }, { replace: goesOn });
  }
  box.oninput = () => {
    clearTimeout(box.typingTimer);
    box.typingTimer = setTimeout(search, TYPING_WAIT);
  };
  return box;
}

export function durationBox(key, label) {
  const onchange = ({ target }) => narrow({ [key]: target.value.trim() });
  return el("input.brief", { "data-key": key, "aria-label": label, onchange });
}

export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);

/** `getFile()` gives the `blob` and its `fileName`. */
export function downloadButton(text, title, getFile) {
  async function download() {
    if (node.hasAttribute("aria-busy")) return;
    node.setAttribute("aria-busy", "true");
    try {
      const { blob, fileName } = await getFile();
      const href = URL.createObjectURL(blob);
      el("a", { href, download: fileName }).click();
      URL.revokeObjectURL(href);
    } catch (error) {
      toast("download", `Nothing was saved. ${asSentence(error.message)}`);
    }
    node.removeAttribute("aria-busy");
  }
  const node = button(text, download, { title });
  return node;
}
