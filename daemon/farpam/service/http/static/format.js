// Numbers, times and durations as people read them.

import { DAY, HOUR, MINUTE, clock, instant, wallDate } from "./clock.js";

/** Each unit with its length in seconds. */
const UNITS = [
  ["y", 365 * DAY],
  ["d", DAY],
  ["h", HOUR],
  ["min", MINUTE],
  ["s", 1],
  ["ms", 0.001],
];

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 6 });
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export function percent(share) {
  const isTiny = share > 0 && share < 0.001;
  return `${(100 * share).toFixed(isTiny ? 2 : 1)}%`;
}

const RATE_UNITS = Object.entries({ year: 365 * DAY, day: DAY, hour: HOUR, min: MINUTE, s: 1 });

/** A rate of the API, or null. As in the commands, its unit is the longest of which ten were `observed`. */
export function rate(value, observed) {
  if (value === null) return "–";
  const dated = RATE_UNITS.find(([, length]) => observed >= 10 * length) ?? RATE_UNITS.at(-1);
  const [unit, factor] = clock.dated ? [dated[0], dated[1] / DAY] : ["unit", 1];
  return `${(value * factor).toLocaleString("en", { maximumSignificantDigits: 3 })}/${unit}`;
}

/** A ratio, such as `2.5×` or `120×`. */
export function multiple(ratio) {
  if (ratio > 9999) return "over 9,999×";
  const digits = ratio >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 2 };
  return `${ratio.toLocaleString("en", digits)}×`;
}

/** Whether a number of seconds is shown well in a unit: 60 is "1 min", 70 is "70 s" and 90 is "1.5 min". */
function suits(value, unitLength) {
  if (value % unitLength === 0) return true;
  const least = unitLength > 1 ? 1.5 * unitLength : unitLength;
  return Math.abs(value) >= least;
}

/** Seconds of the wall clock, in the largest unit that suits. */
export function seconds(value) {
  if (value === 0) return "0 s";
  const [unit, length] = UNITS.find(([, each]) => suits(value, each)) ?? UNITS.at(-1);
  const amount = value / length;
  const nDecimals = Math.abs(amount) < 10 ? 1 : 0;
  return `${Number(amount.toFixed(nDecimals))} ${unit}`;
}

/** A duration in the events' own time, which may be plain numbers. */
export const duration = (value) => (clock.dated ? seconds(value) : number(Number(value.toPrecision(3))));

/** How soon a rule comes true, in steps of a record or in time. */
export const lead = (value, byPosition = clock.byPosition) =>
  byPosition ? counted(value, "step") : duration(value);

const OPTION_UNITS = { w: 7 * DAY, d: DAY, h: HOUR, m: MINUTE, s: 1, ms: 0.001, us: 1e-6, "": 1 };

/** The seconds or plain units in a duration as options write it, such as `2w` or `1h30m`. */
export function lengthOf(written) {
  const parts = [...written.matchAll(/([\d.]+)([a-z]*)/g)];
  return parts.reduce((sum, [, amount, unit]) => sum + amount * OPTION_UNITS[unit], 0);
}

/** A time of the API as it is shown: a date in the job's zone, or a plain number. */
export function moment(time) {
  if (typeof time !== "string") return number(time);
  return wallDate(instant(time)).toISOString().slice(0, 19).replace("T", " ");
}

/** The same without the zeros at its end, for the bounds of a bin. */
export const briefMoment = (time) => moment(time).replace(/( 00:00)?:00$/, "");

/** A sentence of the daemon's, with its times as the page shows the others. */
export const inZone = (text) =>
  visible(text).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => (Date.parse(time) ? moment(time) : time));

/** A reading, or a level of one. */
export const measured = (value) => value.toLocaleString("en", { maximumSignificantDigits: 5 });

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** An error's text as a sentence. */
export const asSentence = (text) => capitalised(text).replace(/[^.?]$/, "$&.");

/** A label with its control characters and marks that reorder text spelled out. */
export function visible(text) {
  const escape = (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, escape);
}

/** How often a rule came true. One event can follow several occurrences, and then that is said. */
export function cameTrue({ followed, occurrences, followers }) {
  const text = `${number(followed)} of ${number(occurrences)}`;
  return followers < followed ? `${text}, by ${counted(followers, "event")}` : text;
}
