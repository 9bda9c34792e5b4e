// Ties the page together: signing in, choosing a job and a view, and keeping it up to date.

import { get, hasToken, listen, setToken, takeTokenFromLink } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { clock } from "./format.js";
import { showOffline, showSignedOut, showStatus } from "./health.js";
import { alertsView } from "./views/alerts.js";
import { leadsView } from "./views/leads.js";
import { patternsView } from "./views/patterns.js";
import { predictionsView } from "./views/predictions.js";
import { rejectsView } from "./views/rejects.js";
import { signInView } from "./views/signin.js";

/** Milliseconds between two requests for the status, and for which one may go unanswered. */
const STATUS_EVERY = 2000;
const STATUS_TIMEOUT = 20000;

/** `make(job, getStatus)` gives the view, which has a `node`, its `panels`, and perhaps `close()`. */
const VIEWS = {
  patterns: { title: "Patterns", make: patternsView },
  leads: { title: "What leads to what", make: leadsView },
  predictions: { title: "Predictions", make: predictionsView },
  alerts: { title: "Alerts", make: alertsView },
  rejects: { title: "Rejects", make: rejectsView },
};

let status = null; // null until signed in
let job = null;
let view = null;
let isPaused = false;
let stream = null; // aborts the stream of server-sent events, while one is open
let statusTimer = null;

const isLive = () => !isPaused && !document.hidden;

function viewName() {
  const name = location.hash.slice(1);
  return Object.hasOwn(VIEWS, name) ? name : "patterns";
}

function closeView() {
  view?.close?.();
  view = null;
}

function openView() {
  const current = viewName();
  const tabs = Object.entries(VIEWS).map(([name, { title }]) =>
    el("a", { href: `#${name}`, "aria-current": name === current ? "page" : null }, title),
  );
  fill(byId("tabs"), tabs);
  closeView();
  view = VIEWS[current].make(job, () => status);
  fill(byId("view"), view.node);
  view.panels.forEach((panel) => panel.ask());
}

function refreshView() {
  if (isLive()) view?.panels.forEach((panel) => panel.refresh());
}

/** Learns how the job's times are to be shown. */
async function readClock() {
  const about = await get("v1/patterns", { job, limit: 0 }).catch(() => null);
  clock.zone = about?.options.timezone ?? "UTC";
  clock.dated = about?.dated ?? true;
  clock.byPosition = about?.options.clock === "position";
  byId("footer").textContent = about && clock.dated ? `Times are in ${clock.zone}.` : "";
}

/** Fetches the status and shows it, again and again while the tab is visible. */
async function pollStatus() {
  clearTimeout(statusTimer);
  try {
    const latest = await get("v1/status", {}, AbortSignal.timeout(STATUS_TIMEOUT));
    await applyStatus(latest);
  } catch (error) {
    if (!error.kind) console.error(error);
    if (error.kind === "token" || error.kind === "forbidden") return signIn();
    showOffline();
  }
  clearTimeout(statusTimer);
  if (!document.hidden) statusTimer = setTimeout(pollStatus, STATUS_EVERY);
}

async function applyStatus(latest) {
  const before = status;
  const names = Object.keys(latest.jobs);
  status = latest;
  const namesBefore = before ? Object.keys(before.jobs) : [];
  if (names.join() !== namesBefore.join()) offerJobs(names);
  showStatus(status, job);
  if (!before || hasSnapshot(status) !== hasSnapshot(before)) await readClock();
  const mayBeStale = !stream || !before || unstreamedFields(before) !== unstreamedFields(status);
  if (!view) openView();
  else if (mayBeStale) refreshView();
  if (!stream && !document.hidden) followStream();
}

const hasSnapshot = ({ jobs }) => Boolean(jobs[job]?.snapshot);

/** What can change in the status without an event in the stream. */
function unstreamedFields({ rejected, held, skipped, alerts }) {
  return JSON.stringify([rejected, held, skipped, alerts]);
}

function offerJobs(names) {
  if (!names.includes(job)) {
    job = names.includes("default") ? "default" : names[0];
    closeView();
  }
  const options = names.map((name) => el("option", { value: name, selected: name === job }, `Job: ${name}`));
  fill(byId("job"), options).hidden = names.length < 2;
  byId("pause").hidden = false;
}

/** Refreshes the view at each server-sent event. */
async function followStream() {
  stream = new AbortController();
  await listen(refreshView, stream.signal).catch(() => {}); // the next status tells what is wrong
  stream = null;
}

function signIn() {
  closeView();
  stream?.abort();
  status = null;
  showSignedOut();
  for (const id of ["tabs", "footer"]) fill(byId(id));
  for (const id of ["job", "pause"]) byId(id).hidden = true;
  const onsubmit = (token) => {
    setToken(token);
    pollStatus();
  };
  fill(byId("view"), signInView(hasToken(), onsubmit));
}

byId("job").onchange = async ({ target }) => {
  job = target.value;
  showStatus(status, job);
  await readClock();
  openView();
};
byId("pause").onclick = ({ target }) => {
  isPaused = !isPaused;
  target.setAttribute("aria-pressed", isPaused);
  target.textContent = isPaused ? "Resume" : "Pause";
  refreshView();
};
window.onhashchange = () => {
  if (takeTokenFromLink()) pollStatus();
  if (status) openView();
};
// A browser allows six connections to a server, so a tab that nobody sees gives up its stream.
document.onvisibilitychange = () => {
  if (document.hidden) stream?.abort();
  else pollStatus();
};

takeTokenFromLink();
pollStatus();
