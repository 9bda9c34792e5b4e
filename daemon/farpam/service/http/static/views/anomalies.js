// What departs from the usual.

import { nothingFound } from "../advice.js";
import { searchBox } from "../controls.js";
import { message, tag } from "../dom.js";
import { moment, visible } from "../format.js";
import { entityLink } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { place } from "../place.js";
import { ask, jobScope, range, settled } from "../scope.js";
import { table } from "../table.js";

export const ANOMALY_COLUMNS = [
  { title: "Time", kind: "time", cell: (row) => moment(row.time) },
  { title: "Entity", kind: "name", cell: (row) => entityLink(row.entity) ?? "All" },
  { title: "Kind", cell: (row) => tag(row.kind.replace("_", " ")) },
  { title: "What is unusual", kind: "wide", cell: (row) => visible(row.reason) },
  { title: "Score", kind: "number", cell: (row) => row.score.toFixed(1) },
];

/** A range is what is judged. What is usual is learned from all that came before it. */
export function askForAnomalies(question, signal) {
  const { from_time: start, ...rest } = settled(question);
  return ask({ ...rest, learn_until: start }, signal);
}

export function anomaliesView() {
  const panel = new Panel("Anomalies", {
    tools: [searchBox("Search entities and reasons")],
    pager: new Pager(25),
    notes: "all",
    question: () => ({ route: "anomalies", ...jobScope(), ...range(), search: place().search }),
    load: askForAnomalies,
    render({ matching, anomalies, learn_until: start, until }) {
      if (start != null)
        panel.note.textContent = `From ${moment(start)} to ${moment(until)}, strongest first`;
      if (matching) return table(ANOMALY_COLUMNS, anomalies);
      return place().search
        ? nothingFound()
        : message("Nothing is unusual", "Choose a range to judge more time.");
    },
  });
  return { node: panel.node, panels: [panel] };
}
