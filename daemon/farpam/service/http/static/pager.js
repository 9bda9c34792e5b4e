// Stepping through a long list, a page at a time. The number of the page is a key of the place.

import { button } from "./controls.js";
import { el } from "./dom.js";
import { number } from "./format.js";
import { go, place } from "./place.js";

export class Pager {
  #nPages = 1;
  #range = el("span");
  // They are made once and never disabled outright, so that they keep the keyboard's focus.
  #previous = button("Previous", () => this.#turnTo(this.#page - 1));
  #next = button("Next", () => this.#turnTo(this.#page + 1));
  node = el("div.pager", { hidden: true }, this.#range, this.#previous, this.#next);

  /** `key` must end in "page". */
  constructor(limit, key = "page") {
    this.limit = limit;
    this.key = key;
  }

  get #page() {
    return Math.max(1, Number.parseInt(place()[this.key]) || 1);
  }

  get parameters() {
    return { limit: this.limit, offset: (this.#page - 1) * this.limit };
  }

  #turnTo(page, options) {
    if (page >= 1 && page <= this.#nPages) go({ [this.key]: page > 1 ? page : null }, options);
  }

  /**
   * Shows where the page is among `total` rows. If the list ends before it, turns to the last and gives
   * false.
   */
  show(total) {
    const { limit, offset } = this.parameters;
    this.#nPages = Math.max(1, Math.ceil(total / limit));
    if (this.#page > this.#nPages) {
      this.#turnTo(this.#nPages, { replace: true });
      return false;
    }
    this.node.hidden = this.#nPages === 1;
    const last = Math.min(offset + limit, total);
    this.#range.textContent = `${number(offset + 1)}–${number(last)} of ${number(total)}`;
    this.#previous.setAttribute("aria-disabled", this.#page === 1);
    this.#next.setAttribute("aria-disabled", this.#page === this.#nPages);
    return true;
  }
}
