// Tells of new alerts on every view, paused or not.

import { getJson } from "./api.js";
import { el } from "./dom.js";
import { counted, inZone } from "./format.js";
import { addressOfView } from "./place.js";
import { toast } from "./toasts.js";

let seen = null; // the seq of the last alert that was dismissed, or that was there when the page opened
let told = null; // the seq of the one in the toast

export async function tellOfNewAlerts(signal) {
  const { matching, alerts } = await getJson(
    { route: "alerts", after: seen, newest: true, limit: 1 },
    signal,
  );
  const [newest] = alerts;
  seen ??= newest?.seq ?? 0;
  if (!newest || newest.seq <= seen || newest.seq === told) return;
  told = newest.seq;
  const heading = matching > 1 ? `${counted(matching, "new alert")}. The latest is ` : "New alert: ";
  const link = el("a", { href: addressOfView("alerts", { alert: newest.seq }) }, newest.alert);
  toast(
    "alerts",
    [el("strong", heading, link), el("div", inZone(newest.message))],
    () => (seen = newest.seq),
  );
}
