// Stepping through a long list, a page at a time.

import { el } from "./dom.js";
import { number } from "./format.js";

export class Pager {
  offset = 0;

  /** `onchange()` is to load the page that `parameters` then asks for. */
  constructor(limit, onchange) {
    this.limit = limit;
    this.onchange = onchange;
  }

  get parameters() {
    return { limit: this.limit, offset: this.offset };
  }

  turnTo(offset) {
    this.offset = offset;
    this.onchange();
  }

  /** The buttons under a list of `total` rows, if they do not fit on one page. */
  footer(total) {
    const { offset, limit } = this;
    if (!offset && total <= limit) return null;
    const button = (text, target) => {
      const isPage = target === 0 || (target > 0 && target < total);
      return el("button", { type: "button", disabled: !isPage, onclick: () => this.turnTo(target) }, text);
    };
    // The list may have shrunk, so that this page lies beyond its end.
    const lastPage = Math.max(0, Math.ceil(total / limit) - 1) * limit;
    const range = `${number(Math.min(offset + 1, total))}–${number(Math.min(offset + limit, total))}`;
    return el(
      "div.pager",
      el("span", `${range} of ${number(total)}`),
      button("Previous", Math.min(offset - limit, lastPage)),
      button("Next", offset + limit),
    );
  }
}
