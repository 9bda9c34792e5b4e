// A value in each interval of time. An interval with no bar stays as wide as it is long.

import { timeOf } from "../clock.js";
import { briefMoment } from "../format.js";
import { box, lanes, nearest, timeAxis, valueAxis } from "./lanes.js";

/** The share of its interval that is left free on each side of a bar. */
const MARGIN = 0.1;
/** The axis goes this many times as high as the highest bar. */
const HEADROOM = 1.08;

/**
 * Each bar has `start`, `end`, `value`, the `text` of its tip, and perhaps a `tone`. `textOf(value)` is
 * for the axis, which reaches at least to `least`, and runs over `bounds` or else over the bars.
 */
export function barChart(bars, width, { label, textOf, least = 0, bounds, onzoom }) {
  const axis = timeAxis(...(bounds ?? [bars[0].start, bars.at(-1).end]), width);
  const highest = Math.max(least, ...bars.map((bar) => bar.value)) || 1;
  const { y, levels } = valueAxis(0, HEADROOM * highest, textOf);
  function shape({ start, end, value, tone = "plain" }) {
    const margin = MARGIN * (end - start);
    return box(`rect.bar.is-${tone}`, axis.x, start + margin, end - margin, y(value), 100 - y(value));
  }
  function describe(at, near) {
    const bar = nearest(bars, ({ start, end }) => [start, end], at, near);
    return bar && [`From ${briefMoment(timeOf(bar.start))}`, bar.text];
  }
  return lanes(axis, [{ kind: "tall", shapes: bars.map(shape), levels, describe }], { label, onzoom });
}
