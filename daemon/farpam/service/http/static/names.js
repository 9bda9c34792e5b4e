// Entities, labels and patterns: whole, as text that can be copied, and as the text that the daemon reads.

import { el } from "./dom.js";
import { visible } from "./format.js";
import { addressOfView } from "./place.js";

const N_COLOURS = 8;

/** The colour of the event with this index in a pattern. */
export const colourOf = (index) => `var(--series-${index % N_COLOURS})`;

export const name = (text) => el("bdi", visible(text));

/** Null for no entity. */
export function entityLink(entity, values = {}) {
  if (entity == null) return null;
  return el("a.entity", { href: addressOfView("entity", { ...values, entity }) }, name(entity));
}

/** A step of the API is one label, or a list of labels that come together. */
const labelsOf = (step) => (Array.isArray(step) ? step : [step]);

/**
 * `delays` are written over the arrows. With `coloured`, it is the legend of a chart. Copied, it is a search.
 */
export function chain(pattern, { delays = [], coloured = false } = {}) {
  let nChips = 0;
  function chip(label, indexInStep) {
    const dot = coloured ? el("i", { style: { background: colourOf(nChips) } }) : null;
    nChips += 1;
    return [indexInStep > 0 && el("span.and", " & "), el("span.chip", dot, name(label))];
  }
  const steps = pattern.map((step, i) => [i > 0 && arrow(delays[i - 1]), labelsOf(step).map(chip)]);
  return el("span.chain", steps);
}

const arrow = (delay) => el("span.arrow", { "data-delay": delay }, el("span", " -> "));

/** The pattern as the `pattern` and `search` parameters take it, such as `"a" & "b" -> "c"`. */
export function patternText(pattern) {
  const quoted = (label) => JSON.stringify(label);
  const steps = pattern.map((step) => labelsOf(step).map(quoted).join(" & "));
  return steps.join(" -> ");
}
