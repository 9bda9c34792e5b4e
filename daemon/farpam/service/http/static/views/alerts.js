// The alerts that were raised, and the evidence for the one that is open.

import { RELOAD, notes, nothingFound } from "../advice.js";
import { offer, searchBox, select } from "../controls.js";
import { el, message, tag } from "../dom.js";
import { counted, inZone, moment } from "../format.js";
import { entityLink } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { addressOfView, addressWith, place } from "../place.js";
import { hasRange, range } from "../scope.js";
import { state } from "../state.js";
import { table } from "../table.js";
import { alertPanel, deliveryTag, stateTag } from "./alert.js";

const SEVERITY_TONES = { critical: "bad", warning: "warn" };

function link({ seq, alert, severity }) {
  const href =
    place().view === "alerts" ? addressWith({ alert: seq }) : addressOfView("alerts", { alert: seq });
  return [el("a", { href }, el("strong", alert)), " ", tag(severity, SEVERITY_TONES[severity])];
}

export const ALERT_COLUMNS = [
  { title: "Alert", kind: "name", cell: link },
  { title: "Entity", kind: "name", cell: (row) => entityLink(row.entity) },
  { title: "State", kind: "name", cell: stateTag },
  { title: "What happened", kind: "wide", cell: (row) => inZone(row.message) },
  { title: "Began", kind: "time", cell: (row) => moment(row.began) },
  { title: "Delivery", cell: deliveryTag },
];

export const areAlertsConfigured = () => Object.keys(state.status.alerts).length > 0;

export const noAlerts = () => message(hasRange() ? "No alerts in this range" : "No alerts");

export const noAlertsConfigured = () =>
  message(
    "No alerts are configured",
    "An `[alerts.NAME]` table can watch for a limit, a silence, a flood, a pattern, a likely fault or an " +
      `anomaly. ${RELOAD}`,
  );

export function alertsView() {
  const names = select("name", "Alert");
  const states = select("firing", "State", [
    ["", "Any state"],
    ["true", "Firing"],
  ]);
  const list = new Panel("Alerts", {
    tools: [searchBox("Search entities"), names, states],
    pager: new Pager(50),
    question() {
      const { search, name, firing } = place();
      return { route: "alerts", newest: true, search, name, firing, ...range() };
    },
    render({ matching, alerts, notes: sentences }) {
      offer(names, [["", "All alerts"], ...Object.keys(state.status.alerts).map((name) => [name, name])]);
      if (!matching && place().search) return nothingFound();
      if (!matching) return areAlertsConfigured() ? noAlerts() : noAlertsConfigured();
      list.note.textContent = `${counted(matching, "alert")}, newest first`;
      return [table(ALERT_COLUMNS, alerts), notes(sentences, "all")];
    },
  });
  // Closing goes back to the alert's row.
  const opened = alertPanel(() => list.linkTo(location.href)?.focus());
  return { node: el("div.stack", opened.node, list.node), panels: [opened, list], onplace: opened.onplace };
}
