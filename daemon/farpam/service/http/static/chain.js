// A pattern as a chain of labelled steps, and as the text that the daemon reads.

import { el } from "./dom.js";
import { visible } from "./format.js";

const N_COLOURS = 8;

/** The custom property that colours the event at this place in a pattern. */
export const colourOf = (place) => `--series-${place % N_COLOURS}`;

/** `delays` are written over the arrows. With `coloured`, the chain is the legend of a chart. */
export function chain(pattern, { delays = [], coloured = false } = {}) {
  let place = 0;
  const chip = (label) => {
    const dot = coloured && el("i", { style: { background: `var(${colourOf(place++)})` } });
    return el("span.chip", { title: visible(label) }, dot, el("bdi", visible(label)));
  };
  const steps = pattern.map((step, i) => {
    const arrow =
      i > 0 && el("span.arrow", { role: "img", "aria-label": "then" }, el("small", delays[i - 1]));
    return el("span.step", arrow, [step].flat().map(chip));
  });
  return el("span.chain", steps);
}

export const patternText = (pattern) =>
  pattern
    .map((step) =>
      [step]
        .flat()
        .map((label) => JSON.stringify(label))
        .join(" & "),
    )
    .join(" -> ");

/** What someone typed, as a filter: each step is part of a label, in either case. */
export function searchGlob(typed) {
  const letter = (each) => {
    const cases = new Set(
      [each, each.toLowerCase(), each.toUpperCase()].filter((one) => one.length === each.length),
    );
    return cases.size > 1 || "[?".includes(each) ? `[${[...cases].join("")}]` : each;
  };
  const steps = typed
    .split(/->|→/)
    .map((step) => step.trim())
    .filter(Boolean);
  return steps.map((step) => `*${[...step].map(letter).join("")}*`).join(" -> ");
}
