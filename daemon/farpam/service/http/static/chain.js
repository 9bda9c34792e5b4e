// A pattern as a chain of labelled steps, and as the text that the daemon reads.

import { el } from "./dom.js";
import { visible } from "./format.js";

const N_COLOURS = 8;

/** The custom property that colours the event at this place in a pattern. */
export const colourOf = (place) => `--series-${place % N_COLOURS}`;

/** A step of the API is one label, or a list of labels that come together. */
const labelsOf = (step) => (Array.isArray(step) ? step : [step]);

/** `delays` are written over the arrows. With `coloured`, the chain is the legend of a chart. */
export function chain(pattern, { delays = [], coloured = false } = {}) {
  let place = 0;
  function chip(label) {
    const dot = coloured ? el("i", { style: { background: `var(${colourOf(place)})` } }) : null;
    place += 1;
    return el("span.chip", { title: visible(label) }, dot, el("bdi", visible(label)));
  }
  const steps = pattern.map((step, i) => {
    const arrowBefore = i > 0 ? arrow(delays[i - 1]) : null;
    return el("span.step", arrowBefore, labelsOf(step).map(chip));
  });
  return el("span.chain", steps);
}

const arrow = (delay) => el("span.arrow", { role: "img", "aria-label": "then" }, el("small", delay));

/** The pattern as the `pattern` parameter takes it, such as `"a" & "b" -> "c"`. */
export function patternText(pattern) {
  const quoted = (label) => JSON.stringify(label);
  const steps = pattern.map((step) => labelsOf(step).map(quoted).join(" & "));
  return steps.join(" -> ");
}

/** What someone typed, as a filter: each step is part of a label, in either case. */
export function searchGlob(typed) {
  const steps = typed
    .split(/->|→/)
    .map((step) => step.trim())
    .filter((step) => step !== "");
  return steps.map((step) => `*${[...step].map(characterGlob).join("")}*`).join(" -> ");
}

/** A glob for one character in either case, such as `[aA]`. Only `*` keeps its meaning as a wildcard. */
function characterGlob(character) {
  const forms = [character, character.toLowerCase(), character.toUpperCase()];
  const cases = new Set(forms.filter((form) => form.length === character.length)); // not "SS" for "ß"
  const needsBrackets = cases.size > 1 || "[?".includes(character);
  return needsBrackets ? `[${[...cases].join("")}]` : character;
}
