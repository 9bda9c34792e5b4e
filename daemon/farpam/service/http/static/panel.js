// A card that shows the daemon's answer to one question, keeps it fresh, and says so when there is none.

import { failure, notes } from "./advice.js";
import { el, fill, message, refill } from "./dom.js";
import { ask } from "./scope.js";
import { state } from "./state.js";

/** Milliseconds between two live refreshes, at least. */
const LEAST_WAIT = 1500;
/** A live refresh waits this many times as long as its answers take, so a dashboard costs little. */
const WAIT_FACTOR = 5;

/** A refresh must not replace what is being clicked, selected or dragged over. */
let isPressing = false;
for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel"]) {
  document.addEventListener(type, ({ buttons, target }) => {
    isPressing = buttons === 1 && (isPressing || Boolean(target.closest?.(".body")));
  });
}

export class Panel {
  answer = null; // the one that is shown
  error = null; // of the last request. If it will pass, the answer before it is still shown
  #settings;
  #outdated; // says that the last refresh failed
  #asked = null; // the JSON of the question
  #asking = null; // aborts the request that is under way
  #timer = null; // of the next refresh
  #notBefore = 0; // the earliest time for a refresh
  #tookBefore = 0; // how long the previous request took
  #isStale = false;

  /**
   * question()              a `route` and its parameters, from the place; or null to hide the card
   * render(answer, width)   what the card holds. It may set `note`, which stands beside the title
   * load(question, signal)  gives the answer, if more than asking is needed
   * onanswer()              is called after each answer or failure
   * pager, tools            go below and above it
   * notes                   which of the answer's notes to show: "all", "warnings" or "none"
   */
  constructor(title, settings) {
    this.#settings = { load: ask, notes: "warnings", onanswer() {}, ...settings };
    this.note = el("span.note");
    this.body = el("div.body");
    this.#outdated = el("span.tag.warn", { hidden: true }, "may be out of date");
    const head = el("div.head", el("h2"), this.note, this.#outdated, el("div.tools", settings.tools));
    this.node = el("section.card", { hidden: true }, head, this.body, settings.pager?.node);
    this.rename(title);
  }

  rename(title) {
    this.node.setAttribute("aria-label", title);
    refill(this.node.querySelector("h2"), title);
  }

  get #question() {
    const question = this.#settings.question();
    return question && { ...question, ...this.#settings.pager?.parameters };
  }

  /** Loads at once if the question has changed, and then shows the top of the list, unless it `staysPut`. */
  async update({ staysPut = false } = {}) {
    const question = this.#question;
    const asked = JSON.stringify(question);
    this.node.hidden = !question;
    if (asked === this.#asked) return this.redraw();
    this.#asked = asked;
    const hadList = this.answer && this.#settings.pager;
    await this.#load();
    if (hadList && !staysPut) this.#scrollToTop();
  }

  /** Loads after a wait, since the answer may have changed. */
  refresh() {
    this.#isStale = true;
    if (this.#asking || this.#timer) return;
    this.#timer = setTimeout(() => this.#fetch({ isLive: true }), this.#notBefore - performance.now());
  }

  /** Gives up any request, and any refresh that is due. */
  stop() {
    clearTimeout(this.#timer);
    this.#timer = null;
    this.#asking?.abort();
    this.#asking = null;
  }

  /** Shows the same answer again, with the reader's place in it kept. */
  redraw() {
    if (!this.answer) return;
    const focused = this.body.contains(document.activeElement) && document.activeElement.href;
    const top = this.body.querySelector(".scroll")?.scrollTop;
    this.note.textContent = "";
    const content = this.#settings.render(this.answer, this.node.clientWidth);
    refill(this.body, content, notes(this.answer.notes ?? [], this.#settings.notes));
    if (top) this.body.querySelector(".scroll")?.scrollTo(0, top);
    if (focused && !this.body.contains(document.activeElement))
      this.linkTo(focused)?.focus({ preventScroll: true });
  }

  linkTo(href) {
    return [...this.body.querySelectorAll("a")].find((link) => link.href === href);
  }

  #load() {
    if (!this.answer) fill(this.body, message("Working it out…"));
    this.answer = null;
    this.error = null;
    this.node.setAttribute("aria-busy", "true");
    return this.#fetch({ isLive: false });
  }

  #scrollToTop() {
    this.body.querySelector(".scroll")?.scrollTo(0, 0);
    if (this.node.getBoundingClientRect().top < 0) this.node.scrollIntoView();
  }

  async #fetch({ isLive }) {
    this.stop();
    const isHeld = () => isLive && state.isPaused && this.answer;
    const question = this.node.isConnected && this.#question;
    if (!question || isHeld()) return;
    const asking = new AbortController();
    this.#asking = asking;
    this.#isStale = false;
    const started = performance.now();
    let outcome;
    try {
      outcome = { answer: await this.#settings.load(question, asking.signal) };
    } catch (error) {
      outcome = { error };
    }
    if (asking.signal.aborted) return;
    this.#asking = null;
    this.#pace(performance.now() - started);
    if (isHeld()) return;
    if (isLive && isPressing) this.#isStale = true;
    else if (outcome.error) this.#fail(outcome.error);
    else this.#show(outcome.answer);
    this.#outdated.hidden = !(this.answer && this.error);
    if (this.#isStale) this.refresh();
  }

  #pace(took) {
    const lesser = Math.min(took, this.#tookBefore); // one slow answer may be a process starting
    this.#tookBefore = took;
    this.#notBefore = performance.now() + Math.max(LEAST_WAIT, WAIT_FACTOR * lesser);
  }

  #show(answer) {
    const isPastEnd = this.#settings.pager?.show(answer.matching) === false;
    if (isPastEnd) return; // it has turned to the last page, which is loaded next
    this.answer = answer;
    this.error = null;
    this.node.removeAttribute("aria-busy");
    this.redraw();
    this.#settings.onanswer();
  }

  #fail(error) {
    if (!error.kind) console.error(error);
    this.error = error;
    const willPass = error.kind === "offline" || error.kind === "overloaded";
    if (willPass) this.#isStale = true;
    if (!willPass || !this.answer) this.#showFailure();
    this.#settings.onanswer();
  }

  #showFailure() {
    this.answer = null;
    this.node.removeAttribute("aria-busy");
    this.note.textContent = "";
    if (this.#settings.pager) this.#settings.pager.node.hidden = true;
    refill(
      this.body,
      failure(this.error, () => this.#load()),
    );
  }
}

/** A panel about the daemon's status, which asks nothing of its own. */
export const statusPanel = (title, settings) =>
  new Panel(title, { question: () => ({}), load: async () => state.status, ...settings });
