// A card that shows one answer of the daemon, keeps it fresh, and says so when there is none.

import { el, fill, message } from "./dom.js";

/** Milliseconds between two live refreshes, at least. */
const LEAST_PAUSE = 1500;
/** A live refresh waits this many times as long as its answers take, so a dashboard costs little. */
const PAUSE_FACTOR = 5;

/** What is shown for some kinds of error, in place of their own text. */
const EXPLANATIONS = {
  no_snapshot: () =>
    message("No patterns yet", "They appear here a moment after events arrive, in the inbox or over HTTP."),
  offline: () => message("The daemon does not answer", "This will fill in when it is back."),
  overloaded: () => message("The daemon is busy", "This will be asked again shortly."),
};

export class Panel {
  #load;
  #render;
  #asking = null; // aborts the request that is under way
  #timer = null; // of the next refresh
  #notBefore = 0; // the earliest time for a refresh
  #tookBefore = 0; // how long the previous request took
  #isStale = false;
  #shown = null; // the JSON of the data that is shown

  /** `load(signal)` gives the data, and `render(data)` what the card holds. */
  constructor({ title, tools = [], load, render }) {
    this.#load = load;
    this.#render = render;
    this.note = el("span.note");
    this.body = el("div.body");
    const head = title ? el("div.head", el("h2", title), this.note, el("div.tools", tools)) : null;
    this.node = el("section.card", { "aria-label": title }, head, this.body);
  }

  rename(title) {
    this.node.setAttribute("aria-label", title);
    this.node.querySelector("h2").textContent = title;
  }

  /** Loads at once, since the question has changed. */
  ask() {
    this.node.setAttribute("aria-busy", "true");
    if (!this.body.firstChild) fill(this.body, message("Working it out…"));
    this.#shown = null;
    return this.#fetch();
  }

  /** Loads after a pause, since the answer may have changed. */
  refresh() {
    this.#isStale = true;
    if (this.#asking || this.#timer) return;
    this.#timer = setTimeout(() => this.#fetch(), this.#notBefore - performance.now());
  }

  async #fetch() {
    clearTimeout(this.#timer);
    this.#asking?.abort();
    this.#timer = null;
    this.#asking = null;
    if (!this.node.isConnected) return;
    const asking = new AbortController();
    this.#asking = asking;
    const started = performance.now();
    this.#isStale = false;
    try {
      const data = await this.#load(asking.signal);
      if (!asking.signal.aborted) this.#show(data);
    } catch (error) {
      if (!asking.signal.aborted) this.#fail(error);
    }
    if (asking.signal.aborted) return;
    this.node.removeAttribute("aria-busy");
    this.#asking = null;
    const took = performance.now() - started;
    const usual = Math.min(took, this.#tookBefore); // one slow answer may be a process starting
    this.#tookBefore = took;
    this.#notBefore = performance.now() + Math.max(LEAST_PAUSE, PAUSE_FACTOR * usual);
    if (this.#isStale) this.refresh();
  }

  #show(data) {
    const text = JSON.stringify(data);
    if (text === this.#shown) return;
    this.#shown = text;
    this.note.textContent = "";
    const scrolled = this.body.querySelector(".scroll");
    const top = scrolled?.scrollTop;
    const left = scrolled?.scrollLeft;
    fill(this.body, this.#render(data));
    if (top || left) this.body.querySelector(".scroll")?.scrollTo(left, top);
  }

  #fail(error) {
    if (!error.kind) console.error(error);
    if (error.kind === "overloaded") this.#isStale = true;
    const willPass = error.kind === "offline" || error.kind === "overloaded";
    if (willPass && this.#shown) return; // the last answer is better than none
    this.#shown = null;
    this.note.textContent = "";
    if (Object.hasOwn(EXPLANATIONS, error.kind)) {
      fill(this.body, EXPLANATIONS[error.kind]());
      return;
    }
    const retry = el("button", { type: "button", onclick: () => this.ask() }, "Try again");
    const text = error.message.charAt(0).toUpperCase() + error.message.slice(1);
    fill(this.body, message("This cannot be shown", text, retry));
  }
}
