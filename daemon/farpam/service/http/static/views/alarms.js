// The health of the alarm log: its measures, its load over time, what to suppress, and its floods.

import { noData } from "../advice.js";
import { barChart } from "../charts/bars.js";
import { instant } from "../clock.js";
import { el, message, meter, tag, tiles } from "../dom.js";
import { capitalised, counted, moment, number, percent, seconds } from "../format.js";
import { chain, entityLink } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { around, jobScope, range, zoomTo } from "../scope.js";
import { isStoreEmpty } from "../state.js";
import { table } from "../table.js";

/** ISA-18.2 calls more alarms than this in ten minutes a flood. */
const MANAGEABLE = 10;
const TONES = { good: "good", manageable: "warn", "too high": "bad" };
/** A flood lists so many of its entities and labels. */
const MOST_NAMED = 6;

const countColumn = (title, field, hint) => ({
  title,
  hint,
  kind: "number",
  cell: (row) => (row[field] === null ? "unknown" : number(row[field])),
});
const LABEL_COLUMNS = [
  { title: "Alarm", kind: "wide", cell: (row) => chain([row.label]) },
  countColumn("Alarms", "alarms"),
  { title: "Share", cell: (row) => meter(row.share, percent(row.share)) },
  countColumn("Chattering", "chattering"),
  countColumn("Fleeting", "fleeting"),
  countColumn("Stale", "stale"),
  countColumn("Floods begun", "floods_begun"),
  countColumn("Would go", "would_go", "Under all the remedies together"),
  { title: "Advice", cell: (row) => row.advice && tag(row.advice, "warn") },
];

function some(names, shown) {
  const nMore = names.length - MOST_NAMED;
  return [
    names.slice(0, MOST_NAMED).map((name) => [shown(name), " "]),
    nMore > 0 && `and ${number(nMore)} more`,
  ];
}
const FLOOD_COLUMNS = [
  { title: "Start", kind: "time", cell: (row) => moment(row.start) },
  { title: "Lasted", kind: "number", cell: (row) => seconds(instant(row.end) - instant(row.start)) },
  countColumn("Alarms", "size"),
  { title: "First out", kind: "wide", cell: (row) => some(row.first_out, (label) => chain([label])) },
  {
    title: "Entities",
    kind: "name",
    cell: (row) => some(row.entities, (each) => entityLink(each, around([row.start, row.end]))),
  },
];

/** `rows` are those of `show=load`. `settings` are for `barChart`. */
export function loadChart(rows, width, settings) {
  const bars = rows.map((row) => ({
    start: instant(row.start),
    end: instant(row.end),
    value: row.peak,
    tone: row.peak > MANAGEABLE ? "flood" : "plain",
    text: `${counted(row.alarms, "alarm")}, and ${number(row.peak)} in the busiest ten minutes`,
  }));
  const label = "Alarms in the busiest ten minutes";
  return barChart(bars, width, { label, textOf: number, least: MANAGEABLE, ...settings });
}

function measureTile({ title, value_text: value, target: most, target_text: target, verdict }) {
  const note = [verdict !== "unknown" && verdict, target && `target: ${most === 0 ? 0 : target}`]
    .filter(Boolean)
    .join("; ");
  return { name: capitalised(title), value: value || "unknown", note, tone: TONES[verdict] };
}

export function alarmsView() {
  const about = (show) => ({ route: "alarms", ...jobScope(), ...range(), show });
  /** The first card says why there is nothing to show, so the others then hide. */
  const ifAlarms = (show, more) => () => {
    const hasNone = measures.answer ? !measures.answer.alarms : measures.error;
    return hasNone ? null : { ...about(show), ...more };
  };
  const measures = new Panel("Alarm health", {
    notes: "all",
    question: () => about("measures"),
    onanswer: () => others.forEach((panel) => panel.update({ staysPut: true })),
    render(answer) {
      if (!answer.alarms) return isStoreEmpty() ? noData() : message("No alarms in this range");
      measures.note.textContent = `Against ISA-18.2, from ${moment(answer.from)} to ${moment(answer.to)}`;
      return tiles(answer.measures.map(measureTile));
    },
  });
  const load = new Panel("Alarm load", {
    notes: "none",
    question: ifAlarms("load", { limit: 1000 }),
    render(answer, width) {
      load.note.textContent = `Alarms in the busiest ten minutes of each bar. Over ${MANAGEABLE} is a flood`;
      return answer.matching > 0 && loadChart(answer.load, width, { onzoom: zoomTo });
    },
  });
  const labels = new Panel("Alarms to suppress", {
    notes: "none",
    pager: new Pager(10),
    question: ifAlarms("labels"),
    render(answer) {
      labels.note.textContent = "The commonest first";
      return table(LABEL_COLUMNS, answer.labels);
    },
  });
  const floods = new Panel("Floods", {
    notes: "none",
    pager: new Pager(10, "floods_page"),
    question: ifAlarms("floods"),
    render: (answer) => (answer.matching ? table(FLOOD_COLUMNS, answer.floods) : message("No floods")),
  });
  const others = [load, labels, floods];
  const panels = [measures, ...others];
  return {
    node: el(
      "div.stack",
      panels.map((panel) => panel.node),
    ),
    panels,
  };
}
