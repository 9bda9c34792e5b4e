// The daemon's status at a glance: a verdict, a row of figures, and whatever needs attention.

import { byId, el, fill, prose } from "./dom.js";
import { counted, number, percent, seconds } from "./format.js";

/** Seconds of lag from which the patterns are called behind. */
const BEHIND = 60;
/** The rate of arrival is taken over this many samples of the status. */
const N_SAMPLES = 6;

const samples = [];

export function showStatus(status, jobName) {
  const job = status.jobs[jobName];
  const notices = noticesOf(status, job);
  if (status.problems.length) showVerdict("bad", "Failing");
  else if (status.n_held || status.n_skipped || job.warning) showVerdict("warn", "Needs attention");
  else if (status.catching_up) showVerdict("warn", "Catching up");
  else if (job.lag > BEHIND) showVerdict("warn", "Behind");
  else showVerdict("good", "Healthy");
  showNotices(notices);
  fill(byId("figures"), figuresOf(status, job)).hidden = false;
}

export function showOffline() {
  samples.length = 0;
  showVerdict("bad", "Offline");
  showNotices([["bad", "The daemon does not answer. What is shown may be out of date. Trying again…"]]);
}

export function showSignedOut() {
  showVerdict("idle", "Signed out");
  showNotices([]);
  byId("figures").hidden = true;
}

function showVerdict(tone, text) {
  const pill = byId("health");
  pill.className = `pill ${tone}`;
  if (pill.textContent !== text) pill.textContent = text;
}

/** Leaves the page alone if they are the same, so that a screen reader does not repeat them. */
function showNotices(notices) {
  const shown = el(
    "div",
    notices.map(([tone, ...parts]) => el(`p.notice.${tone}`, parts)),
  );
  if (shown.textContent !== byId("notices").textContent) fill(byId("notices"), [...shown.children]);
}

/** Each notice is its tone, followed by its content. */
function noticesOf(status, job) {
  const notices = status.problems.map((problem) => ["bad", prose(problem)]);
  if (job.warning) notices.push(["warn", prose(job.warning)]);
  if (job.snapshot?.cutback) notices.push(["warn", job.snapshot.cutback]);
  const nUnread = status.n_held + status.n_skipped;
  if (nUnread) {
    const link = el("a", { href: "#rejects" }, "See why");
    notices.push(["warn", `${counted(nUnread, "file")} in the inbox cannot be read. `, link]);
  }
  return notices;
}

const figure = (name, value, note) => el("div", el("dt", name), el("dd", value), el("dd.note", note));

function figuresOf(status, { snapshot, lag }) {
  return [
    figure("Events", number(status.events), arrivals(status)),
    recordsFigure(snapshot),
    patternsFigure(snapshot),
    figure("Lag", seconds(lag), lag ? "from the store to the patterns" : "nothing is waiting"),
    ageFigure(snapshot),
    figure("Rejected rows", number(status.rejected), `and ${counted(status.duplicates, "duplicate")}`),
  ];
}

function recordsFigure(snapshot) {
  if (!snapshot) return figure("Records", "–");
  return figure("Records", number(snapshot.records), `of ${counted(snapshot.events, "event")}`);
}

function patternsFigure(snapshot) {
  if (!snapshot) return figure("Patterns", "–");
  let note = null;
  if (snapshot.count_by === "occurrences") {
    note = `with at least ${counted(snapshot.min_count, "occurrence")}`;
  } else if (snapshot.records >= snapshot.min_count) {
    note = `in at least ${percent(snapshot.min_count / snapshot.records)} of records`;
  }
  return figure("Patterns", number(snapshot.patterns), note);
}

function ageFigure(snapshot) {
  if (!snapshot) return figure("Snapshot age", "–", "none yet");
  const note = `no. ${snapshot.id}, mined in ${seconds(snapshot.seconds ?? 0)}`;
  return figure("Snapshot age", seconds(Math.round(snapshot.age)), note);
}

/** Takes a sample of the count of events, and says how fast they arrive or else where they are from. */
function arrivals(status) {
  const hasRestarted = samples.length > 0 && status.uptime < samples.at(-1).uptime;
  if (hasRestarted) samples.length = 0;
  samples.push({ uptime: status.uptime, events: status.events + status.expired });
  if (samples.length > N_SAMPLES) samples.shift();
  const first = samples[0];
  const last = samples.at(-1);
  const rate = (last.events - first.events) / (last.uptime - first.uptime);
  if (rate > 0) return `${number(Math.ceil(rate))} arriving a second`;
  return status.files ? `from ${counted(status.files, "file")}` : "stored";
}
