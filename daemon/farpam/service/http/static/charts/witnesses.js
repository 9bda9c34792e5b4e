// One occurrence of a pattern in each of some records: a dot for each event, and a bar for its uncertainty.
// Each record is a lane, and its times count from its first event.

import { DAY, clock, instant } from "../clock.js";
import { el, svg } from "../dom.js";
import { duration, moment, visible } from "../format.js";
import { colourOf, entityLink } from "../names.js";
import { around } from "../scope.js";
import { scaleLinear } from "../vendor/d3-scale.esm.js";
import { box, lanes, nTicksIn, plotWidth, share } from "./lanes.js";

/** Round numbers of seconds between two ticks. A decimal scale would miss round minutes and hours. */
const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, DAY];
/**
 * Dots that are nearer than this percentage of the axis are moved apart, each by at most so many of a lane.
 */
const CROWDED = 1.5;
const MOST_SHIFT = 18;

export const isUncertain = (event) => event.earliest !== event.latest;
export const intervalOf = (event) => `between ${moment(event.earliest)} and ${moment(event.latest)}`;

export function witnessChart(matches, width) {
  const rows = matches.map(({ witness }) => dotsOf(witness));
  const first = Math.min(...rows.flat().map((dot) => dot.earliest));
  const last = Math.max(...rows.flat().map((dot) => dot.latest));
  const margin = (last - first || 1) / 40;
  const x = scaleLinear([first - margin, last + margin], [0, 100]);
  const ticks = roundDurations(first, last, nTicksIn(plotWidth(width)) + 2).map((value) => [
    value,
    duration(value),
  ]);
  const all = matches.map((match, i) => laneOf(match, rows[i], x));
  return lanes({ x, ticks }, all, { label: "One occurrence in each record" });
}

function dotsOf(witness) {
  const sinceStart = (time) => instant(time) - instant(witness[0].time);
  return witness.map((event, index) => ({
    event,
    style: { color: colourOf(index) },
    time: sinceStart(event.time),
    earliest: sinceStart(event.earliest),
    latest: sinceStart(event.latest),
  }));
}

function laneOf({ entity, witness }, dots, x) {
  const times = dots.map((dot) => dot.time);
  function shapesOf(dot) {
    const crowd = dots.filter((other) => Math.abs(x(other.time) - x(dot.time)) <= CROWDED);
    const shift = Math.min(MOST_SHIFT, 50 / crowd.length) * (crowd.indexOf(dot) - (crowd.length - 1) / 2);
    const circle = svg("circle", { cx: share(x(dot.time)), cy: share(50 + shift), r: 4 });
    return svg(
      "g",
      { style: dot.style },
      isUncertain(dot.event) && box("rect.doubt", x, dot.earliest, dot.latest, 25, 50),
      circle,
    );
  }
  function describe(at, near) {
    const events = dots.filter((dot) => Math.abs(dot.time - at) <= near).map((dot) => dot.event);
    const linesOf = (event) => [
      `${visible(event.event)}, ${moment(event.time)}`,
      isUncertain(event) && intervalOf(event),
    ];
    return events.length ? [visible(entity), ...events.flatMap(linesOf)] : null;
  }
  const link = entityLink(entity, around(witness.map((event) => event.time)));
  return {
    name: [link, " ", el("time.note", moment(witness[0].time))],
    shapes: [box("rect.thread", x, Math.min(...times), Math.max(...times), 49, 2), dots.map(shapesOf)],
    describe,
  };
}

/** At most about `count` round durations between two. */
function roundDurations(first, last, count) {
  const step = CLOCK_STEPS.find((each) => (last - first) / each <= count);
  const isDecimal = !clock.dated || step === undefined || last - first < 1;
  if (isDecimal) {
    const unit = clock.dated && step === undefined ? DAY : 1;
    return scaleLinear([first / unit, last / unit], [])
      .ticks(count - 1)
      .map((value) => value * unit);
  }
  const values = Array.from({ length: count + 1 }, (_, i) => (Math.ceil(first / step) + i) * step);
  return values.filter((value) => value <= last);
}
