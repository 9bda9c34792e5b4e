// Ties the page together: signing in, choosing a job and a view, and hearing of news.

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

const STATUS_EVERY = 2000;

/** Each view is made for a job. It has a `node`, its `panels`, and perhaps `close()`. */
const VIEWS = {
  patterns: ["Patterns", patternsView],
  leads: ["What leads to what", leadsView],
  predictions: ["Predictions", predictionsView],
  alerts: ["Alerts", alertsView],
  rejects: ["Rejects", rejectsView],
};

let status = null; // null until signed in
let job = null;
let view = null;
let isPaused = false;
let stream = null;
let timer = null;

const isLive = () => !isPaused && !document.hidden;
const viewName = () => (Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "patterns");

function openView() {
  const tab = ([name, [title]]) =>
    el("a", { href: `#${name}`, "aria-current": name === viewName() && "page" }, title);
  fill(byId("tabs"), Object.entries(VIEWS).map(tab));
  view?.close?.();
  view = VIEWS[viewName()][1](job, () => status);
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

async function look() {
  clearTimeout(timer);
  try {
    await adopt(await get("v1/status", {}, AbortSignal.timeout(10 * STATUS_EVERY)));
  } catch (error) {
    if (!error.kind) console.error(error);
    if (error.kind === "token" || error.kind === "forbidden") return signIn();
    showOffline();
  }
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(look, STATUS_EVERY);
}

async function adopt(latest) {
  const before = status;
  const names = Object.keys(latest.jobs);
  status = latest;
  if (String(names) !== String(Object.keys(before?.jobs ?? {}))) offerJobs(names);
  showStatus(status, job);
  if (!before || Boolean(status.jobs[job].snapshot) !== Boolean(before.jobs[job]?.snapshot))
    await readClock();
  if (!view) openView();
  else if (!stream || !before || changes(before) !== changes(status)) refreshView();
  if (!stream && !document.hidden) follow();
}

/** What can change in the status without an event in the stream. */
const changes = ({ rejected, held, skipped, alerts }) => JSON.stringify([rejected, held, skipped, alerts]);

function offerJobs(names) {
  if (!names.includes(job)) {
    job = names.includes("default") ? "default" : names[0];
    view?.close?.();
    view = null;
  }
  const options = names.map((name) => el("option", { value: name, selected: name === job }, `Job: ${name}`));
  fill(byId("job"), options).hidden = names.length < 2;
  byId("pause").hidden = false;
}

async function follow() {
  stream = new AbortController();
  await listen(refreshView, stream.signal).catch(() => {}); // the next look at the status tells what is wrong
  stream = null;
}

function signIn() {
  view?.close?.();
  stream?.abort();
  status = view = null;
  showSignedOut();
  for (const id of ["tabs", "footer"]) fill(byId(id));
  for (const id of ["job", "pause"]) byId(id).hidden = true;
  const onsubmit = (token) => {
    setToken(token);
    look();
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
  if (takeTokenFromLink()) look();
  if (status) openView();
};
// A browser allows six connections to a server, so a tab that nobody sees gives up its stream.
document.onvisibilitychange = () => (document.hidden ? stream?.abort() : look());

takeTokenFromLink();
look();
