// The overview's checks. Each is a card, and a tile that sums it up.
//
// Beside a panel's settings, each has `link()`, the view with more, and `judge(answer)`. That gives the tile's
// `value`, `note` and `tone`, and any `trouble` in a few words.

import { RELOAD } from "../advice.js";
import { DAY, HOUR, MINUTE, clock, instant } from "../clock.js";
import { el, message, tag } from "../dom.js";
import { counted, duration, moment, number } from "../format.js";
import { entityLink, name } from "../names.js";
import { Pager } from "../pager.js";
import { addressOfView } from "../place.js";
import { ask, boundsOf, wholeStore } from "../scope.js";
import { now, state } from "../state.js";
import { only, table } from "../table.js";
import { loadChart } from "./alarms.js";
import { ALERT_COLUMNS, areAlertsConfigured, noAlertsConfigured } from "./alerts.js";
import { ANOMALY_COLUMNS } from "./anomalies.js";
import { HEARD_COLUMNS } from "./entities.js";
import { PREDICTION_COLUMNS, hasPassed } from "./predictions.js";

const N_ROWS = 5;
/** A fault is likely from this probability on. So many of each job's likeliest are looked at. */
const LIKELY = 0.5;
const N_FORECASTS = 200;
const LAST_DAY = { recent: "1d" };
const TEN_MINUTES = 10 * MINUTE;

/** The overview is of now, and so are its links. */
const linkTo = (view, values) =>
  addressOfView(view, { sources: null, range: null, from: null, to: null, ...values });
const allSources = () => ({ sources: wholeStore().sources.join(",") });
const isRecent = (time) => !clock.dated || instant(time) > now() - DAY;

/** A tile for a number of findings. */
function found(count, tone, trouble, note) {
  return { value: number(count), note, ...(count ? { tone, trouble } : { tone: "good" }) };
}

const firingAlerts = {
  title: "Firing alerts",
  link: () => linkTo("alerts", { firing: true }),
  pager: new Pager(N_ROWS, "alerts_page"),
  question: () => ({ route: "alerts", firing: true, newest: true }),
  judge({ matching }) {
    if (!matching && !areAlertsConfigured()) return { value: "–", note: "none is configured" };
    return found(matching, "bad", counted(matching, "firing alert"), "not yet resolved");
  },
  render({ alerts }) {
    if (alerts.length) return table(only(ALERT_COLUMNS, "Alert", "Entity", "What happened", "Began"), alerts);
    return areAlertsConfigured() ? message("No alert is firing") : noAlertsConfigured();
  },
};

/** Whether something foretells it, and it is about now. */
function isLikely(row) {
  const isCurrent = row.until == null ? isRecent(row.as_of) : !hasPassed(row);
  return isCurrent && row.probability > row.base_rate;
}

const likelyFaults = {
  title: "Likely faults",
  link: () => linkTo("predictions", { faults: true }),
  pager: new Pager(N_ROWS, "faults_page"),
  question: () => ({ jobs: Object.keys(state.status.jobs) }),
  /** Each job has its own scope and window, so all are asked. An entity gets the row of its likeliest fault. */
  async load({ jobs, offset, limit }, signal) {
    const question = { route: "predict", faults: true, min_probability: LIKELY, limit: N_FORECASTS };
    const answers = [];
    for (const job of jobs) answers.push(await ask({ ...question, job }, signal));
    const all = answers.flatMap((answer) => answer.predictions).filter(isLikely);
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
    const note = hasMore ? "at least" : `entities at ${100 * LIKELY}% or more`;
    return found(matching, "warn", counted(matching, "likely fault"), note);
  },
  render({ rows, faults }) {
    if (rows.length)
      return table(
        only(PREDICTION_COLUMNS, "Entity", "Likely next", "Probability", "Why", "As of", "Until"),
        rows,
      );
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
  link: () => linkTo("anomalies", allSources()),
  pager: new Pager(N_ROWS, "anomalies_page"),
  question: () => ({ route: "anomalies", ...wholeStore() }),
  judge({ matching, learn_until: start, until }) {
    if (until == null) return { value: "–", note: "no events to judge" };
    const span = duration(instant(until) - instant(start));
    if (!isRecent(until)) return { value: number(matching), note: `in the ${span} up to ${moment(until)}` };
    return found(matching, "warn", counted(matching, "anomaly", "anomalies"), `in the last ${span}`);
  },
  render({ anomalies: rows }) {
    return rows.length
      ? table(only(ANOMALY_COLUMNS, "Entity", "What is unusual", "Time"), rows)
      : message("Nothing is unusual");
  },
};

const silentSources = ({ sources }) => sources.filter((source) => source.silent);
const feedName = (row) => (row.source ? [name(row.source), " ", tag("source")] : entityLink(row.entity));

const silentFeeds = {
  title: "Silent feeds",
  link: () => linkTo("entities"),
  pager: new Pager(N_ROWS, "feeds_page"),
  question: () => ({ route: "entities", silent: true }),
  judge(answer) {
    const sources = silentSources(answer);
    const count = sources.length + answer.matching;
    if (sources.length && sources.length === answer.sources.length) {
      const quiet = duration(Math.min(...sources.map((source) => source.quiet_for)));
      return found(count, "warn", `no data for ${quiet}`, `nothing since ${moment(answer.present)}`);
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

const alarmRate = {
  title: "Alarm rate",
  link: () => linkTo("alarms", { ...allSources(), range: LAST_DAY.recent }),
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
    const note = `in the last hour, and ${sum(load)} in 24`;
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
export const CHECKS = [firingAlerts, silentFeeds, alarmRate, likelyFaults, anomalies];
