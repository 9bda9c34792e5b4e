// Times. An *instant* is a number: seconds since 1970, or the plain number that the data has for a time.

export const MINUTE = 60;
export const HOUR = 3600;
export const DAY = 86400;

/** How the job's times are shown: dates in its zone, or plain numbers. */
export const clock = { zone: "UTC", dated: true, byPosition: false };

/** The instant of a time of the API, which is ISO 8601 or a plain number. */
export const instant = (time) => (typeof time === "string" ? Date.parse(time) / 1000 : time);

/** The reverse of `instant`. */
export const timeOf = (value) => (clock.dated ? new Date(1000 * value).toISOString() : value);

/** A date whose fields in UTC are what a clock in the job's zone shows at this instant. */
export const wallDate = (seconds) => new Date(Math.round(1000 * (seconds + offsetAt(seconds))));

/** The reverse of `wallDate`. */
export function instantOfWall(date) {
  const seconds = date / 1000;
  return seconds - offsetAt(seconds - offsetAt(seconds));
}

const formats = new Map(); // by zone, since one is slow to make

/** The seconds by which the job's zone is ahead of UTC. Browsers know no zone such as UTC-05:00. */
function offsetAt(seconds) {
  const name = clock.zone.startsWith("UTC") ? clock.zone : offsetName(seconds);
  const [, sign, hours = 0, minutes = 0] = name.match(/([-+])(\d\d):(\d\d)/) ?? [];
  return (sign === "-" ? -1 : 1) * (HOUR * hours + MINUTE * minutes);
}

/** A text that ends in the offset, such as GMT+01:00. */
function offsetName(seconds) {
  const timeZone = clock.zone;
  if (!formats.has(timeZone)) {
    formats.set(timeZone, new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }));
  }
  return formats.get(timeZone).format(1000 * seconds);
}
