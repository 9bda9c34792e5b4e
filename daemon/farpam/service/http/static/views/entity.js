// One entity: its signals and events over time, its forecasts, its alerts and its anomalies.

import { exactGlob } from "../api.js";
import { labelLane, signalLane, signalLegend } from "../charts/history.js";
import { lanes, plotWidth, timeAxis } from "../charts/lanes.js";
import { isUncertain, intervalOf } from "../charts/witnesses.js";
import { instant } from "../clock.js";
import { el, message, refill } from "../dom.js";
import { asSentence, counted, duration, moment } from "../format.js";
import { chain, name, patternText } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { place } from "../place.js";
import { ask, boundsOf, chosenSources, range, storeScope, zoomTo } from "../scope.js";
import { jobName } from "../state.js";
import { table } from "../table.js";
import { ALERT_COLUMNS, noAlerts } from "./alerts.js";
import { ANOMALY_COLUMNS, askForAnomalies, nothingUnusual } from "./anomalies.js";
import { PREDICTION_COLUMNS, forecastScope, nothingLikely } from "./predictions.js";

/** About as many as a lane has room for. */
const N_BINS = 500;
const EVENT_COLUMNS = [
  {
    title: "Time",
    kind: "when",
    cell: (row) => (isUncertain(row) ? intervalOf(row) : el("time", moment(row.earliest))),
  },
  { title: "Event", kind: "wide", cell: (row) => chain([row.event]) },
];

const entity = () => place().entity;
const scope = () => ({ entities: exactGlob(entity()), sources: chosenSources(), ...range() });
const withoutEntity = (columns) => columns.filter((column) => column.title !== "Entity");
/** A search for the rows that begin with exactly this entity. */
const search = () => `${patternText([entity()])} ->`;
const dragHint = () => (matchMedia("(pointer: fine)").matches ? "Drag across the chart to look closer" : "");

export const reportScope = () => entity() && { ...storeScope(), entities: exactGlob(entity()) };

/** It asks nothing if the address names no entity. */
const entityPanel = (title, settings) =>
  new Panel(title, { ...settings, question: () => (entity() ? settings.question() : null) });

export function entityView() {
  const heading = el("h1");
  const [signals, timeline] = historyPanels();
  const heard = heardPanel();
  const alerts = alertsPanel();
  const forecasts = forecastsPanel();
  const events = eventsPanel();
  const anomalies = anomaliesPanel();
  const lists = el("div.cards", events.node, anomalies.node);
  return {
    node: el(
      "div.stack",
      heading,
      heard.node,
      alerts.node,
      forecasts.node,
      signals.node,
      timeline.node,
      lists,
    ),
    panels: [timeline, signals, alerts, events, heard, forecasts, anomalies],
    onplace: () => refill(heading, el("span.note", "Entity "), name(entity() ?? "")),
  };
}

function heardPanel() {
  const panel = entityPanel("Last heard", {
    question: () => ({ route: "entities", search: search(), limit: 1 }),
    render({ entities: [row] }) {
      if (row?.entity !== entity()) return el("p.heard.warn", "Nothing is stored under this name.");
      const last = row.last == null ? "It has sent nothing itself." : `Last heard at ${moment(row.last)}.`;
      if (!row.silent) return el("p.heard", last);
      return el(
        "p.heard.warn",
        `Silent, while others go on. ${last} Its rhythm allows ${duration(row.allowed)}.`,
      );
    },
  });
  panel.node.classList.add("headless");
  return panel;
}

/** The two have one axis, so each is drawn again when the other has an answer. */
function historyPanels() {
  function chart(label, rows, laneOf, width) {
    const answers = [signals.answer, timeline.answer].filter((answer) => answer?.from != null);
    const [start, end] = boundsOf(range());
    const first = start ?? Math.min(...answers.map((answer) => instant(answer.from)));
    const last = end ?? Math.max(...answers.map((answer) => instant(answer.to)));
    const axis = timeAxis(first, last, plotWidth(width));
    const all = rows.map((row) => laneOf(row, axis));
    return el("div.history", lanes(axis, all, { label, onzoom: zoomTo }));
  }
  const signals = entityPanel("Signals", {
    pager: new Pager(12, "signals_page"),
    notes: "none",
    question: () => ({ route: "signals", ...scope(), bins: N_BINS }),
    onanswer: () => timeline.redraw(),
    render(answer, width) {
      signals.node.classList.toggle("unneeded", !answer.matching);
      if (!answer.matching) return null;
      signals.note.textContent = dragHint();
      return [chart("Readings over time", answer.signals, signalLane, width), signalLegend(answer.signals)];
    },
  });
  const timeline = entityPanel("Timeline", {
    pager: new Pager(30, "timeline_page"),
    question: () => ({ route: "timeline", ...scope(), bins: N_BINS }),
    onanswer: () => signals.redraw(),
    render(answer, width) {
      if (!answer.matching) return message("No events in this range");
      timeline.note.textContent = `${counted(answer.events, "event")}. ${dragHint()}`;
      return chart("Events over time", answer.labels, labelLane, width);
    },
  });
  return [signals, timeline];
}

function forecastsPanel() {
  const panel = entityPanel("Forecasts", {
    pager: new Pager(5, "forecasts_page"),
    question: () => ({ route: "predict", ...forecastScope(), entity: entity(), lapsed: true }),
    async load(question, signal) {
      try {
        return await ask(question, signal);
      } catch (error) {
        if (error.kind !== "input") throw error;
        return { matching: 0, cause: error.message };
      }
    },
    render({ matching, predictions, cause }) {
      if (cause) return message("No forecast", asSentence(`In job ${jobName()}, ${cause}`));
      if (!matching) return nothingLikely();
      panel.note.textContent = "From its latest events, whatever the range";
      return table(withoutEntity(PREDICTION_COLUMNS), predictions);
    },
  });
  return panel;
}

const alertsPanel = () =>
  entityPanel("Alerts", {
    pager: new Pager(5, "alerts_page"),
    question: () => ({ route: "alerts", entity: entity(), urgent: true, ...range() }),
    render: ({ alerts }) => (alerts.length ? table(withoutEntity(ALERT_COLUMNS), alerts) : noAlerts()),
  });

const eventsPanel = () =>
  entityPanel("Latest events", {
    pager: new Pager(10, "events_page"),
    notes: "none",
    question: () => ({ route: "events", ...scope(), newest: true }),
    render: ({ events }) =>
      events.length ? table(EVENT_COLUMNS, events) : message("No events in this range"),
  });

const anomaliesPanel = () =>
  entityPanel("Anomalies", {
    pager: new Pager(5, "anomalies_page"),
    question: () => ({
      route: "anomalies",
      ...storeScope(),
      ...range(),
      search: search(),
    }),
    load: askForAnomalies,
    render: (answer) =>
      answer.matching ? table(withoutEntity(ANOMALY_COLUMNS), answer.anomalies) : nothingUnusual(answer),
  });
