// What is likely to happen next, and why.

import { nothingFound } from "../advice.js";
import { instant } from "../clock.js";
import { searchBox, select } from "../controls.js";
import { el, message, meter, tag } from "../dom.js";
import { lead, moment, percent, visible } from "../format.js";
import { chain, entityLink } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { place } from "../place.js";
import { jobScope } from "../scope.js";
import { job, now } from "../state.js";
import { table } from "../table.js";

/** The daemon goes by the latest data. If the feed has stopped, the clock has gone further. */
export const hasPassed = ({ lapsed, until }) =>
  lapsed || (typeof until === "string" && instant(until) < now());

function probability(row) {
  return el(hasPassed(row) ? "span.passed" : "span", meter(row.probability, percent(row.probability)));
}

function until(row) {
  if (row.until == null) return "any later time";
  return [el("time", moment(row.until)), hasPassed(row) && [" ", tag("window has passed", "warn")]];
}

export const PREDICTION_COLUMNS = [
  { title: "Entity", kind: "name", cell: (row) => entityLink(row.entity, row.job && { job: row.job }) },
  { title: "Likely next", kind: "name", cell: (row) => chain([row.event]) },
  { title: "Probability", cell: probability },
  { title: "Why", kind: "wide", cell: (row) => visible(row.reasons) },
  {
    title: "Base rate",
    kind: "number",
    hint: "How often it follows any event",
    cell: (row) => percent(row.base_rate),
  },
  { title: "Typical lead", kind: "number", cell: (row) => row.lead != null && lead(row.lead) },
  { title: "As of", kind: "time", cell: (row) => moment(row.as_of) },
  { title: "Until", kind: "when", cell: until },
];

/** A job with `before` has no window but its lookback, so it forecasts its own onsets. */
export const forecastScope = () => ({ ...jobScope(), faults: job().options.before && true });

export const nothingLikely = () =>
  message(
    "Nothing is likely just now",
    "A forecast appears when an entity's latest events make something likely.",
  );

export function predictionsView() {
  const targets = select("faults", "What to forecast", [
    ["", "All labels"],
    ["true", "Faults only"],
  ]);
  const windows = select("lapsed", "Which entities", [
    ["", "Active entities"],
    ["true", "Silent ones too"],
  ]);
  const panel = new Panel("Predictions", {
    tools: [searchBox("Search entities and labels"), targets, windows],
    pager: new Pager(25),
    notes: "all",
    question() {
      const { search, faults, lapsed } = place();
      return { route: "predict", ...forecastScope(), ...(faults && { faults }), search, lapsed };
    },
    render({ matching, predictions }) {
      if (!matching) return place().search ? nothingFound() : nothingLikely();
      panel.note.textContent = "From each entity's latest events, likeliest first";
      return table(PREDICTION_COLUMNS, predictions);
    },
  });
  return { node: panel.node, panels: [panel] };
}
