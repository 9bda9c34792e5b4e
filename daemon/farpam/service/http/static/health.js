// The daemon's status at a glance: a verdict, a row of figures, and whatever needs attention.

import { byId, el, fill, prose } from "./dom.js";
import { counted, number, percent, seconds } from "./format.js";

/** Seconds of lag from which the patterns are called behind. */
const BEHIND = 60;
/** The rate of arrival is taken over this many looks at the status. */
const LOOKS = 6;

const looks = [];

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
  looks.length = 0;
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

function showNotices(notices) {
  const shown = el(
    "div",
    notices.map(([tone, ...parts]) => el(`p.notice.${tone}`, parts)),
  );
  if (shown.textContent !== byId("notices").textContent) fill(byId("notices"), [...shown.children]);
}

function noticesOf(status, job) {
  const unread = status.n_held + status.n_skipped;
  return [
    ...status.problems.map((problem) => ["bad", prose(problem)]),
    job.warning && ["warn", prose(job.warning)],
    job.snapshot?.cutback && ["warn", job.snapshot.cutback],
    unread && [
      "warn",
      `${counted(unread, "file")} in the inbox cannot be read. `,
      el("a", { href: "#rejects" }, "See why"),
    ],
  ].filter(Boolean);
}

function figuresOf(status, { snapshot, lag }) {
  const figure = (name, value, note) => el("div", el("dt", name), el("dd", value), el("dd.note", note));
  const least = snapshot?.records >= snapshot?.min_count && percent(snapshot.min_count / snapshot.records);
  return [
    figure("Events", number(status.events), arrivals(status)),
    figure(
      "Records",
      snapshot ? number(snapshot.records) : "–",
      snapshot && `of ${counted(snapshot.events, "event")}`,
    ),
    figure(
      "Patterns",
      snapshot ? number(snapshot.patterns) : "–",
      least && `in at least ${least} of records`,
    ),
    figure("Lag", seconds(lag), lag ? "from the store to the patterns" : "nothing is waiting"),
    snapshot
      ? figure(
          "Snapshot age",
          seconds(Math.round(snapshot.age)),
          `no. ${snapshot.id}, mined in ${seconds(snapshot.seconds ?? 0)}`,
        )
      : figure("Snapshot age", "–", "none yet"),
    figure("Rejected rows", number(status.rejected), `and ${counted(status.duplicates, "duplicate")}`),
  ];
}

function arrivals(status) {
  if (status.uptime < looks.at(-1)?.uptime) looks.length = 0;
  looks.push({ uptime: status.uptime, events: status.events + status.expired });
  looks.splice(0, looks.length - LOOKS);
  const [first, last] = [looks[0], looks.at(-1)];
  const rate = (last.events - first.events) / (last.uptime - first.uptime);
  if (rate > 0) return `${number(Math.ceil(rate))} arriving a second`;
  return status.files ? `from ${counted(status.files, "file")}` : "stored";
}
