// What departs from the usual.

import { nothingFound } from "../advice.js";
import { searchBox } from "../controls.js";
import { message, tag } from "../dom.js";
import { inZone, moment } from "../format.js";
import { entityLink } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { place } from "../place.js";
import { ask, range, storeScope, withTimes } from "../scope.js";
import { table } from "../table.js";

/** With fewer events to learn from, the daemon can tell little. */
const FEW_EVENTS = 100;

export const anomalyTag = (kind) => tag(kind.replace("_", " "));
export const hasLearnedLittle = (answer) => !(answer.learned_events >= FEW_EVENTS);

export function nothingUnusual(answer) {
  if (hasLearnedLittle(answer))
    return message("Nothing was found", "Too few earlier events show what is usual.");
  return message("Nothing is unusual", `Since ${moment(answer.learn_until)}.`);
}

export const ANOMALY_COLUMNS = [
  { title: "Time", kind: "time", cell: (row) => moment(row.time) },
  { title: "Entity", kind: "name", cell: (row) => entityLink(row.entity) ?? "All" },
  { title: "Kind", cell: (row) => anomalyTag(row.kind) },
  { title: "What is unusual", kind: "wide", cell: (row) => inZone(row.reason) },
  { title: "Score", kind: "number", cell: (row) => row.score.toFixed(1) },
];

/** A range is what is judged. What is usual is learned from all that came before it. */
export function askForAnomalies(question, signal) {
  const { from_time: start, ...rest } = withTimes(question);
  return ask({ ...rest, learn_until: start }, signal);
}

export function anomaliesView() {
  const panel = new Panel("Anomalies", {
    tools: [searchBox("Search entities and reasons")],
    pager: new Pager(25),
    notes: "all",
    question: () => ({ route: "anomalies", ...storeScope(), ...range(), search: place().search }),
    load: askForAnomalies,
    render(answer) {
      const { matching, anomalies, learn_until: start, until } = answer;
      if (start != null)
        panel.note.textContent = `From ${moment(start)} to ${moment(until)}, strongest first`;
      if (matching) return table(ANOMALY_COLUMNS, anomalies);
      return place().search ? nothingFound() : nothingUnusual(answer);
    },
  });
  return { node: panel.node, panels: [panel] };
}
