// Where the user is. All of it is in the address, as `#view?key=value`, so that a reload, Back and a link keep it.

import { queryString } from "./api.js";

/** These keys stay the same from one view to the next. */
const SCOPE_KEYS = ["job", "sources", "range", "from", "to"];

/** The `view`, and the value of each key. */
export function place() {
  const [view, query] = location.hash.slice(1).split(/\?(.*)/);
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

function addressOf({ view, ...values }) {
  const query = queryString(values);
  return query ? `#${view}?${query}` : `#${view}`;
}

/** The address of this place with some keys changed. Null takes one away. */
export const addressWith = (changes) => addressOf({ ...place(), ...changes });

/** The address of a view in the present scope. */
export function addressOfView(view, values = {}) {
  const here = place();
  const scope = Object.fromEntries(SCOPE_KEYS.map((key) => [key, here[key]]));
  return addressOf({ ...scope, ...values, view });
}

/** With `replace`, Back does not stop at the place that is left. */
export function go(changes, { replace = false } = {}) {
  if (replace) location.replace(addressWith(changes));
  else location.assign(addressWith(changes));
}

/** As `go`, for changes that give other lists. Each list starts again at its first page, with no row open. */
export function narrow(changes, options) {
  const ofLists = Object.keys(place()).filter((key) => key.endsWith("page") || key === "similar");
  go({ ...Object.fromEntries(ofLists.map((key) => [key, null])), ...changes }, options);
}
