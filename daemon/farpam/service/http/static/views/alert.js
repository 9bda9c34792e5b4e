// One alert with its evidence: its events and their times, its deadline, or the figures that raised it.

import { isUncertain, intervalOf } from "../charts/witnesses.js";
import { instant } from "../clock.js";
import { button } from "../controls.js";
import { el, message, tag } from "../dom.js";
import { counted, duration, inZone, lead, measured, moment, number, percent, visible } from "../format.js";
import { chain, entityLink, name } from "../names.js";
import { Panel } from "../panel.js";
import { go, place } from "../place.js";
import { around } from "../scope.js";
import { table } from "../table.js";
import { anomalyTag } from "./anomalies.js";

const supportOf = ({ support, below, records }) =>
  `${support == null ? `below ${percent(below)}` : percent(support)} of ${counted(records, "record")}`;

/** For each field of an alert or of its `details`: its title, and how its value is shown. */
const FACTS = {
  pattern: ["Pattern", name],
  event: ["Likely", (label) => chain([label])],
  probability: ["Probability", percent],
  base_rate: ["Base rate", percent],
  reasons: ["Why", visible],
  lead: ["Typical lead", lead],
  until: ["Until", moment],
  deadline: ["Deadline", moment],
  came: ["Came after all", moment],
  signal: ["Signal", name],
  value: ["Reading", measured],
  limit: ["Limit", (limit) => visible(String(limit))],
  since: ["Since", moment],
  silence: ["Silence allowed", duration],
  rate: ["Events allowed", number],
  window: ["Within", duration],
  anomaly: ["Anomaly", anomalyTag],
  score: ["Score", measured],
  reason: ["Why", inZone],
  before: ["Support before", supportOf],
  after: ["Support after", supportOf],
  began: ["Began", moment],
  raised: ["Raised", moment],
  resolved: ["Resolved", moment],
  error: ["Delivery failed", visible],
};

export function stateTag({ state, repeats }) {
  return tag(repeats ? `${state}, ${counted(repeats, "repeat")}` : state, state === "firing" && "bad");
}

export function deliveryTag({ delivery, error, attempts }) {
  if (delivery === "none") return null;
  if (delivery === "sent") return tag("sent", "good");
  if (delivery === "failed") return tag("given up", "bad");
  return error ? tag(`failed ${attempts}×`, "bad") : tag(delivery, "warn");
}

/** It also has `onplace()`, which brings it into sight when another alert is opened. */
export function alertPanel(onclose) {
  function close() {
    onclose();
    go({ alert: null });
  }
  const seq = () => Number.parseInt(place().alert);
  const panel = new Panel("Alert", {
    tools: [button("Close", close)],
    question: () => (seq() > 0 ? { route: "alerts", after: seq() - 1, limit: 1 } : null),
    render({ alerts: [alert] }) {
      if (alert?.seq !== seq()) return message("This alert is no longer stored");
      panel.note.textContent = `${alert.alert}, no. ${alert.seq}`;
      return [about(alert), alert.details.witness && witnessTable(alert.details.witness)];
    },
  });
  let shown = null;
  panel.onplace = () => {
    if (seq() > 0 && seq() !== shown) scrollTo(0, 0);
    shown = seq();
  };
  return panel;
}

function about(alert) {
  const { details } = alert;
  const fields = { ...alert, ...details };
  const facts = Object.entries(FACTS).filter(([key]) => fields[key] != null);
  const witnessed = (details.witness ?? []).map((event) => event.time);
  const times = [alert.began, details.since, ...witnessed].filter((time) => time != null);
  const fact = (title, value) => el("div", el("dt", title), el("dd", value));
  return el(
    "div.summary",
    el("div", stateTag(alert), " ", el("strong", inZone(alert.message))),
    el(
      "dl.facts",
      alert.entity != null && fact("Entity, around then", entityLink(alert.entity, around(times))),
      facts.map(([key, [title, shown]]) => fact(title, shown(fields[key]))),
    ),
  );
}

function witnessTable(witness) {
  const sinceFirst = (event) => instant(event.time) - instant(witness[0].time);
  const columns = [
    { title: "Event", kind: "name", cell: (event) => chain([event.event]) },
    { title: "Time", kind: "time", cell: (event) => moment(event.time) },
    { title: "After the first", kind: "number", cell: (event) => duration(sinceFirst(event)) },
  ];
  if (witness.some(isUncertain)) columns.push({ title: "It happened", kind: "wide", cell: intervalOf });
  return table(columns, witness);
}
