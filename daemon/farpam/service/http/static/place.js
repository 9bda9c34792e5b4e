// Where the user is. All of it is in the address, as `#view?key=value`, so that a reload, Back and a
// link keep it.

import { queryString } from "./api.js";

/** The keys that each part of the bar above a view sets. */
const KEYS_OF = { sources: ["sources"], range: ["range", "from", "to"] };
let carriedKeys = ["job"];

/** A link to another view takes the job along, and these parts of the bar. So no range applies unseen. */
export function carryAlong(parts) {
  carriedKeys = ["job", ...parts.flatMap((part) => KEYS_OF[part] ?? [])];
}

/** The `view`, and the value of each key. */
export function place() {
  const [view, query] = location.hash.slice(1).split(/\?(.*)/);
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

/** The keys are in order, so that one place has one address. */
function addressOf({ view, ...values }) {
  const query = queryString(Object.fromEntries(Object.entries(values).sort()));
  return query ? `#${view}?${query}` : `#${view}`;
}

/** The address of this place with some keys changed. Null takes one away. */
export const addressWith = (changes) => addressOf({ ...place(), ...changes });

/** The address of a view in the present scope. */
export function addressOfView(view, values = {}) {
  const here = place();
  const scope = Object.fromEntries(carriedKeys.map((key) => [key, here[key]]));
  return addressOf({ ...scope, ...values, view });
}

/** With `replace`, Back does not stop at the place that is left. */
export function go(changes, { replace = false } = {}) {
  if (replace) location.replace(addressWith(changes));
  else location.assign(addressWith(changes));
}

/** The changes, and those that put each list back to its first page, with no row open. */
export function withNewLists(changes) {
  const ofLists = Object.keys(place()).filter((key) => key.endsWith("page") || key === "similar");
  return { ...Object.fromEntries(ofLists.map((key) => [key, null])), ...changes };
}

/** As `go`, for changes that give other lists. */
export const narrow = (changes, options) => go(withNewLists(changes), options);
