// The lanes of one entity: a label with its events, or a signal with its band and its conditions.

import { instant, timeOf } from "../clock.js";
import { el, svg, tag } from "../dom.js";
import { counted, measured, moment, number, visible } from "../format.js";
import { name } from "../names.js";
import { box, nearest, valueAxis } from "./lanes.js";

/** The room above and below the readings, as a share of their range. A young band may be far wider. */
const ROOM = 0.25;

/** `row` is one of `/v1/timeline`. */
export function labelLane(row, { x }) {
  const boundsOf = ([first, last]) => [instant(first), instant(last)];
  function describe(at, near) {
    const mark = nearest(row.marks, boundsOf, at, near);
    if (!mark) return null;
    const [first, last, count] = mark;
    const when = first === last ? moment(first) : `${moment(first)} to ${moment(last)}`;
    return [visible(row.event), when, count > 1 && counted(count, "event")];
  }
  return {
    name: [name(row.event), " ", el("span.note", `(${number(row.count)})`)],
    shapes: row.marks.map((mark) => box("rect.mark", x, ...boundsOf(mark), 22, 56)),
    describe,
  };
}

/** `row` is one of `/v1/signals`. */
export function signalLane(row, { x }) {
  const points = row.curve.map(([time, least, most, low, high]) => ({
    at: instant(time),
    least,
    most,
    low,
    high,
  }));
  const known = points.filter((point) => point.least !== null);
  const { y, levels } = valueAxis(...extentOf(known, row.levels), measured);
  const xy = (at, value) => `${x(at).toFixed(2)},${y(value).toFixed(2)}`;
  const banded = points.filter((point) => point.low !== null);
  const band = [
    ...banded.map(({ at, high }) => xy(at, high)),
    ...banded.map(({ at, low }) => xy(at, low)).reverse(),
  ];
  const line = known.flatMap(({ at, least, most }) => [xy(at, least), xy(at, most)]);
  const curves = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    svg("polygon.band", { points: band.join(" ") }),
    row.levels.map((level) => svg("line.threshold", { x2: 100, y1: y(level), y2: y(level) })),
    svg("polyline.curve", { points: line.join(" ") }),
  );
  const spells = row.spells.map((spell) =>
    box(`rect.spell.is-${spell.condition}`, x, ...boundsOfSpell(spell)),
  );
  return {
    name: aboutSignal(row),
    kind: "signal",
    shapes: [spells, curves],
    levels,
    describe: (at, near) => describeSignal(row, known, at, near),
  };
}

const boundsOfSpell = ({ start, stop }) => [instant(start), instant(stop)];

function extentOf(points, levels) {
  const values = [...points.flatMap(({ least, most }) => [least, most]), ...levels];
  if (!values.length) return [0, 1];
  const [lowest, highest] = [Math.min(...values), Math.max(...values)];
  const room = ROOM * (highest - lowest || Math.abs(highest) || 1);
  return [lowest - room, highest + room];
}

function aboutSignal({ signal, readings, is_rate: isRate, value, low, high, condition, levels }) {
  let normal = readings ? "still learning what is normal" : "no readings in this range";
  if (low !== null) normal = `normal: ${measured(low)} to ${measured(high)}`;
  if (levels.length) normal = `levels: ${levels.map(measured).join(", ")}`;
  return [
    el("div", el("strong", name(signal)), isRate && ", its rate"),
    el(
      "div",
      value !== null && `${measured(value)} `,
      condition && tag(condition, condition === "normal" ? "good" : "bad"),
    ),
    el("div.note", normal),
  ];
}

function describeSignal(row, points, at, near) {
  const point = nearest(points, (each) => [each.at, each.at], at, near);
  const spell = nearest(row.spells, boundsOfSpell, at, near);
  const aboutSpell = spell && `${spell.condition} from ${moment(spell.start)}`;
  if (!point) return spell && [visible(row.signal), aboutSpell];
  const { least, most, low, high } = point;
  return [
    `${visible(row.signal)}: ${least === most ? measured(least) : `${measured(least)} to ${measured(most)}`}`,
    moment(timeOf(point.at)),
    low !== null && `normal: ${measured(low)} to ${measured(high)}`,
    aboutSpell,
  ];
}

/** What the colours of these signals' lanes mean. */
export function signalLegend(rows) {
  const conditions = new Set(rows.flatMap((row) => row.spells.map((spell) => spell.condition)));
  const key = (kind, text) => el("span", el(`i.is-${kind}`), text);
  const hasBands = rows.some((row) => row.low !== null);
  const aboutMeans = "A signal is also high or low within its band, if its mean has moved.";
  return el(
    "div.legend",
    hasBands && el("span.note", aboutMeans),
    hasBands && key("normal", "normal band"),
    [...conditions].sort().map((condition) => key(condition, condition)),
  );
}
