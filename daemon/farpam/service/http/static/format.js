// Numbers, times and durations as people read them.

/** Each unit with its length in seconds. */
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
  ["ms", 0.001],
];

/** How the job's times are shown: dates in the zone that its files are read in, or plain numbers. */
export const clock = { zone: "UTC", dated: true, byPosition: false };

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 6 });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function percent(share) {
  const isTiny = share > 0 && share < 0.001;
  return `${(100 * share).toFixed(isTiny ? 2 : 1)}%`;
}

/** A rate of the API, which is null if no time was observed. */
export function rate(value) {
  if (value === null) return "–";
  return `${value.toLocaleString("en", { maximumSignificantDigits: 3 })}/${clock.dated ? "day" : "unit"}`;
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

/** How soon a rule comes true, on the job's clock. */
export const lead = (value) => (clock.byPosition ? counted(value, "step") : duration(value));

/** A duration as options write it, in words: `1d` is "day" and `2w` is "2 weeks". */
export function inWords(written) {
  const [, amount, unit] = written.match(/^([\d.]+)(\w?)$/);
  const noun = { w: "week", d: "day", h: "hour", m: "minute", s: "second", "": "unit" }[unit];
  return amount === "1" ? noun : `${amount} ${noun}s`;
}

/** A time of the API (ISO 8601 or a plain number) as a number of seconds, or of plain units. */
export const instant = (time) => (typeof time === "string" ? Date.parse(time) / 1000 : time);

/** A time of the API as it is shown: a date in the job's zone, or a plain number. */
export function moment(time) {
  if (typeof time !== "string") return number(time);
  const [timeZone, shift] = zoneAndShift();
  return new Date(Date.parse(time) + shift).toLocaleString("sv", { timeZone }); // Swedish writes dates as ISO does
}

/** Browsers know no zone such as UTC-05:00, so that one is UTC with a shift in milliseconds. */
function zoneAndShift() {
  const fixed = clock.zone.match(/^UTC([-+])(\d\d):(\d\d)$/);
  if (!fixed) return [clock.zone, 0];
  const [, sign, hours, minutes] = fixed;
  const shift = (60 * Number(hours) + Number(minutes)) * 60_000;
  return ["UTC", sign === "-" ? -shift : shift];
}

export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** A label with its control characters and marks that reorder text spelled out. */
export function visible(text) {
  const escape = (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, escape);
}
