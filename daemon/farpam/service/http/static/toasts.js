// Messages that lie over every view until they are dismissed.

import { byId, el } from "./dom.js";

/** It takes the place of the last one on this `topic`. Following a link in it dismisses it too. */
export function toast(topic, content, ondismiss = () => {}) {
  byId(`toast-${topic}`)?.remove();
  function onclick({ target }) {
    if (!target.closest("a, button")) return;
    node.remove();
    ondismiss();
  }
  const dismiss = el("button", { type: "button" }, "Dismiss");
  const node = el("div.toast.bad", { id: `toast-${topic}`, onclick }, el("span", content), dismiss);
  byId("toasts").append(node);
}
