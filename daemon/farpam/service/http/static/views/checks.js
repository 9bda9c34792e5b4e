// The overview's checks. Each is a card, and a tile that sums it up.
//
// Beside a panel's settings, each has its card's `side`, `link()` to the view with more, and `judge(answer)`.
// That gives the tile's `value`, `note` and `tone`, any `trouble` in a few words, and `isKnown: false` if it
// cannot tell.

import { RELOAD } from "../advice.js";
import { DAY, HOUR, MINUTE, clock, instant } from "../clock.js";
import { el, message, tag } from "../dom.js";
import { counted, duration, moment, number } from "../format.js";
import { chain, entityLink, name } from "../names.js";
import { Pager } from "../pager.js";
import { addressOfView } from "../place.js";
import { ask, boundsOf, wholeStore } from "../scope.js";
import { now, state } from "../state.js";
import { only, table } from "../table.js";
import { loadChart } from "./alarms.js";
import { ALERT_COLUMNS, areAlertsConfigured, noAlertsConfigured } from "./alerts.js";
import { ANOMALY_COLUMNS, hasLearnedLittle, nothingUnusual } from "./anomalies.js";
import { HEARD_COLUMNS } from "./entities.js";
import { PREDICTION_COLUMNS, hasPassed } from "./predictions.js";

const N_ROWS = 5;
/** A fault is likely from this probability on. So many of each job's likeliest are looked at. */
const LIKELY = 0.5;
const N_FORECASTS = 200;
const LAST_DAY = { recent: "1d" };
const TEN_MINUTES = 10 * MINUTE;

/** The conditions of a signal that last until it is normal again. */
const CONDITIONS = ["*:high", "*:low", "*:erratic", "*:stuck", "*:silent"];

const isRecent = (time) => !clock.dated || instant(time) > now() - DAY;

/** A tile for a number of findings. */
function found(count, tone, trouble, note) {
  return { value: number(count), note, ...(count ? { tone, trouble } : { tone: "good" }) };
}

const firingAlerts = {
  title: "Firing alerts",
  side: "left",
  link: () => addressOfView("alerts", { firing: true }),
  pager: new Pager(N_ROWS, "alerts_page"),
  question: () => ({ route: "alerts", firing: true, urgent: true }),
  judge({ matching }) {
    if (!matching && !areAlertsConfigured()) return { value: "–", note: "none is configured" };
    return found(matching, "bad", counted(matching, "firing alert"), "not yet resolved");
  },
  render({ alerts }) {
    if (alerts.length) return table(only(ALERT_COLUMNS, "Alert", "Entity", "What happened", "Began"), alerts);
    return areAlertsConfigured() ? message("No alert is firing") : noAlertsConfigured();
  },
};

/**
 * Whether a forecast is above its base rate, and about now. With no window, it must usually come within a
 * day.
 */
function isLikely(row) {
  const isSoon = isRecent(row.as_of) && (!clock.dated || row.lead <= DAY);
  const isCurrent = row.until == null ? isSoon : !hasPassed(row);
  return isCurrent && row.probability > row.base_rate;
}

const likelyFaults = {
  title: "Likely faults",
  side: "left",
  link: () => addressOfView("predictions", { faults: true }),
  pager: new Pager(N_ROWS, "faults_page"),
  question: () => ({ jobs: Object.keys(state.status.jobs) }),
  /**
   * Each job has its own scope and window, so all are asked. An entity gets the row of its likeliest fault.
   */
  async load({ jobs, offset, limit }, signal) {
    const question = { route: "predict", faults: true, min_probability: LIKELY, limit: N_FORECASTS };
    const answers = [];
    for (const job of jobs) answers.push(await ask({ ...question, job }, signal));
    const all = answers
      .flatMap(({ predictions, asked }) => predictions.map((row) => ({ ...row, job: asked.job })))
      .filter(isLikely);
    all.sort((one, other) => other.probability - one.probability);
    const rows = all.filter((row) => row === all.find((other) => other.entity === row.entity));
    const faults = answers
      .filter((answer) => answer.targets)
      .flatMap(({ options }) => options.before ?? options.then);
    return {
      matching: rows.length,
      rows: rows.slice(offset, offset + limit),
      faults: [...new Set(faults)],
      hasMore: answers.some((answer) => answer.matching > N_FORECASTS),
    };
  },
  judge({ matching, faults, hasMore }) {
    if (!faults.length) return { value: "–", note: "no fault is known" };
    if (hasMore && !matching) return { value: "?", note: "too many forecasts to look at", isKnown: false };
    const note = hasMore ? "at least" : `entities at ${100 * LIKELY}% or more`;
    return found(matching, "warn", counted(matching, "likely fault"), note);
  },
  render({ rows, faults }) {
    const columns = only(PREDICTION_COLUMNS, "Entity", "Likely next", "Probability", "Why", "As of", "Until");
    if (Object.keys(state.status.jobs).length > 1)
      columns.push({ title: "Job", kind: "when", cell: (row) => row.job });
    if (rows.length) return table(columns, rows);
    if (!faults.length)
      return message("No fault is known", `Name the faults with \`before\` in a job. ${RELOAD}`);
    const more = faults.length > N_ROWS ? ` and ${number(faults.length - N_ROWS)} more` : "";
    return message(
      "No fault is likely",
      `The forecasts are of ${faults.slice(0, N_ROWS).join(", ")}${more}.`,
    );
  },
};

const anomalies = {
  title: "Anomalies",
  side: "left",
  link: () => addressOfView("anomalies"),
  pager: new Pager(N_ROWS, "anomalies_page"),
  question: () => ({ route: "anomalies", ...wholeStore() }),
  judge(answer) {
    const { matching, learn_until: start, until } = answer;
    if (until == null) return { value: "–", note: "no events to judge" };
    if (!matching && hasLearnedLittle(answer)) return { value: "–", note: "too little to learn from" };
    const span = duration(instant(until) - instant(start));
    if (!isRecent(until)) return { value: number(matching), note: `in the ${span} up to ${moment(until)}` };
    return found(matching, "warn", counted(matching, "anomaly", "anomalies"), `in the last ${span}`);
  },
  render(answer) {
    if (!answer.matching) return nothingUnusual(answer);
    return table(only(ANOMALY_COLUMNS, "Entity", "What is unusual", "Time"), answer.anomalies);
  },
};

const silentSources = ({ sources }) => sources.filter((source) => source.silent);
const feedName = (row) => (row.source ? [name(row.source), " ", tag("source")] : entityLink(row.entity));

const silentFeeds = {
  title: "Silent feeds",
  side: "right",
  link: () => addressOfView("entities"),
  pager: new Pager(N_ROWS, "feeds_page"),
  question: () => ({ route: "entities", silent: true }),
  judge(answer) {
    const sources = silentSources(answer);
    const count = sources.length + answer.matching;
    if (sources.length && sources.length === answer.sources.length) {
      const quiet = duration(Math.min(...sources.map((source) => source.quiet_for)));
      return found(
        count,
        "warn",
        `the latest data is ${quiet} old`,
        `nothing since ${moment(answer.present)}`,
      );
    }
    return found(count, "warn", counted(count, "silent feed"), "sources and entities");
  },
  render(answer) {
    const rows = [...silentSources(answer), ...answer.entities];
    if (rows.length) return table([{ title: "Feed", kind: "wide", cell: feedName }, ...HEARD_COLUMNS], rows);
    return message(
      "No feed is silent",
      answer.present != null && `The latest data is of ${moment(answer.present)}.`,
    );
  },
};

const CONDITION_COLUMNS = [
  { title: "Entity", kind: "name", cell: (row) => entityLink(row.entity) },
  { title: "Condition", kind: "wide", cell: (row) => chain([row.label]) },
  { title: "Since", kind: "time", cell: (row) => moment(row.since) },
];

const abnormalSignals = {
  title: "Abnormal signals",
  side: "right",
  link: () => addressOfView("entities"),
  pager: new Pager(N_ROWS, "signals_page"),
  notes: "none", // they would warn of each kind of condition that has not yet come
  question() {
    if (!clock.dated || !state.status.readings) return null;
    return { route: "alarms", show: "standing", ...wholeStore(), include: CONDITIONS };
  },
  judge: ({ matching }) =>
    found(matching, "warn", counted(matching, "abnormal signal"), "not yet back to normal"),
  render: ({ standing }) =>
    standing.length ? table(CONDITION_COLUMNS, standing) : message("No signal is abnormal"),
};

const alarmRate = {
  title: "Alarm rate",
  side: "right",
  link() {
    const { job, sources } = wholeStore();
    return addressOfView("alarms", { job, sources: sources?.join(","), range: LAST_DAY.recent });
  },
  notes: "none",
  question: () => (clock.dated ? { route: "alarms", ...wholeStore(), ...LAST_DAY, limit: 1000 } : null),
  async load(question, signal) {
    const [{ load }, { floods }] = await Promise.all(
      ["load", "floods"].map((show) => ask({ ...question, show }, signal)),
    );
    return { load: load.filter((bar) => instant(bar.start) <= now() + MINUTE), floods };
  },
  judge({ load, floods }) {
    const sum = (bars) => number(bars.reduce((total, bar) => total + bar.alarms, 0));
    const value = sum(load.filter((bar) => instant(bar.start) > now() - HOUR));
    const note = `this past hour; ${sum(load)} in 24 hours`;
    const isFlood = floods.some((flood) => instant(flood.start) <= now() && now() < instant(flood.end));
    return isFlood ? { value, note, tone: "warn", trouble: "an alarm flood" } : { value, note };
  },
  render({ load }, width) {
    if (!load.length) return message("No alarm in the last 24 hours");
    const [start, end] = boundsOf(LAST_DAY);
    const bounds = [
      Math.floor(start / TEN_MINUTES) * TEN_MINUTES,
      Math.ceil(end / TEN_MINUTES) * TEN_MINUTES,
    ];
    return [
      loadChart(load, width, { bounds }),
      el("div.notes", "Alarms in each ten minutes. More than ten is a flood."),
    ];
  },
};

/** The daemon answers one at a time, so those that need no learning come first. */
export const CHECKS = [firingAlerts, abnormalSignals, silentFeeds, alarmRate, likelyFaults, anomalies];
