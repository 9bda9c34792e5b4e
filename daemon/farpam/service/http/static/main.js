// Ties the page together: signing in, showing the view that the address names, and keeping it up to date.
//
//   place, state       where the user is, and what the daemon last said of itself
//   scope, scopebar    the job, the sources and the range of time
//   views/             one file for each view. A view is a few panels
//   panel, pager       a card with the answer to one question
//   health, news       what shows on every view
//   scrolling          keeps the scroll through Back and a reload
//   charts/            drawings. dom, table, names, controls, advice and toasts make the other parts
//   api, clock, format asking the daemon, and showing its times and numbers

import { dropToken, getJson, hasToken, setToken, tokenIn } from "./api.js";
import { clock } from "./clock.js";
import { showPlaceInControls } from "./controls.js";
import { byId, el, fill, refill } from "./dom.js";
import { number } from "./format.js";
import { showHealth } from "./health.js";
import { tellOfNewAlerts } from "./news.js";
import { addressOfView, carryAlong, place } from "./place.js";
import { showScope } from "./scopebar.js";
import { restoreScroll } from "./scrolling.js";
import { job, now, state } from "./state.js";
import { VIEWS } from "./views/index.js";
import { signInView } from "./views/signin.js";

/** Milliseconds between two requests for the status. A hidden tab asks only for the count in its title. */
const STATUS_EVERY = 2000;
const STATUS_EVERY_HIDDEN = 20000;
const STATUS_TIMEOUT = 20000;
/**
 * Some answers go by the clock, so a view is refreshed after this many seconds even if nothing has arrived.
 */
const CLOCK_STEP = 15;

let view = null; // its `name`, `node` and `panels`
let statusTimer = null;
let shownChanges = null; // `changesIn` of the status that the view last followed

function viewName() {
  const name = place().view;
  return Object.hasOwn(VIEWS, name) ? name : "overview";
}

/** Shows all that is around the view. */
function showFrame() {
  const { timezone = "UTC", clock: kind } = job().options;
  Object.assign(clock, {
    zone: timezone,
    dated: state.status.dated ?? true,
    byPosition: kind === "position",
  });
  refill(byId("footer"), clock.dated && `Times are in ${clock.zone}.`);
  carryAlong(VIEWS[viewName()].uses);
  showTabs();
  showScope(VIEWS[viewName()]);
  showHealth();
}

function showTabs() {
  const nFiring = state.status.alerts_firing;
  const { title, under = viewName() } = VIEWS[viewName()];
  const tabs = Object.entries(VIEWS).filter(([, each]) => !each.under);
  if (!byId("tabs").firstChild) {
    fill(
      byId("tabs"),
      tabs.map(([name]) => el("a", { id: `tab-${name}` })),
    );
  }
  for (const [name, each] of tabs) {
    const badge = name === "alerts" && nFiring > 0 && el("span.badge", { title: "Firing" }, number(nFiring));
    const tab = refill(byId(`tab-${name}`), each.title, badge);
    tab.href = addressOfView(name);
    tab.ariaCurrent = name === under ? "page" : null;
  }
  document.title = `${nFiring ? `(${number(nFiring)}) ` : ""}${title} · farpam`;
}

function showPlace() {
  showFrame();
  const isAnotherView = view?.name !== viewName();
  if (isAnotherView) {
    closeView();
    view = { name: viewName(), ...VIEWS[viewName()].make() };
    fill(byId("view"), view.node);
    scrollTo(0, 0);
  }
  showPlaceInControls();
  view.onplace?.();
  const loading = Promise.all(view.panels.map((panel) => panel.update()));
  if (isAnotherView) restoreScroll(loading);
}

function closeView() {
  view?.panels.forEach((panel) => panel.stop());
  view = null;
}

const redrawView = () => view?.panels.forEach((panel) => panel.redraw());

/** Fetches the status and shows it, again and again. */
async function pollStatus() {
  clearTimeout(statusTimer);
  try {
    const status = await getJson({ route: "status" }, AbortSignal.timeout(STATUS_TIMEOUT));
    followStatus(status);
    // If this fails, the next status tells what is wrong.
    await tellOfNewAlerts(AbortSignal.timeout(STATUS_TIMEOUT)).catch(() => {});
  } catch (error) {
    if (!error.kind) console.error(error);
    if (error.kind === "token" || error.kind === "forbidden") return askForToken();
    state.isOffline = true;
    showHealth();
    redrawView();
  }
  clearTimeout(statusTimer);
  statusTimer = setTimeout(pollStatus, document.hidden ? STATUS_EVERY_HIDDEN : STATUS_EVERY);
}

function followStatus(status) {
  const settingsBefore = state.status && settingsIn(state.status);
  const wasOffline = state.isOffline;
  state.status = status;
  state.isOffline = false;
  showSignedIn(true);
  if (settingsIn(status) !== settingsBefore) showPlace();
  else showFrame();
  if (wasOffline) redrawView();
  const changes = changesIn(status);
  shownChanges ??= changes;
  if (state.isPaused || document.hidden) return;
  if (wasOffline || changes !== shownChanges) view.panels.forEach((panel) => panel.refresh());
  shownChanges = changes;
}

/** What the questions and the clock depend on. */
function settingsIn({ dated, sources, events, readings, jobs }) {
  const options = Object.entries(jobs).map(([name, each]) => [name, each.options]);
  return JSON.stringify([dated, sources, events + readings > 0, options]);
}

/** While this stays the same, so do the answers. */
function changesIn(status) {
  const { events, readings, expired, rejected, n_held, n_skipped, held, skipped, problems, alerts, jobs } =
    status;
  const snapshots = Object.values(jobs).map(({ snapshot }) => [snapshot?.id, snapshot?.events]);
  const counts = [events, readings, expired, rejected, n_held, n_skipped];
  return JSON.stringify([counts, held, skipped, problems, alerts, snapshots, Math.floor(now() / CLOCK_STEP)]);
}

function showSignedIn(isSignedIn) {
  for (const node of document.querySelectorAll(".signed-in")) node.hidden = !isSignedIn;
}

function askForToken() {
  closeView();
  state.status = null;
  state.isOffline = false;
  showSignedIn(false);
  showHealth();
  fill(byId("toasts"));
  fill(byId("view"), signInView(hasToken(), signIn));
}

function signIn(token) {
  setToken(token);
  pollStatus();
}

/**
 * Takes a token out of the address bar, where it would be seen and bookmarked. The place that follows it
 * after `&` goes there instead, or else this address.
 */
function signInFromLink(address) {
  const token = tokenIn(location.hash);
  if (token === null) return false;
  const [, wanted] = location.hash.split(/&(.*)/);
  history.replaceState(null, "", wanted ? `#${wanted}` : address);
  signIn(token);
  return true;
}

byId("pause").onclick = ({ target }) => {
  state.pausedAt = state.isPaused ? null : state.status.now;
  target.setAttribute("aria-pressed", state.isPaused);
  target.textContent = state.isPaused ? "Resume" : "Pause";
  view.onpause?.();
  if (!state.isPaused) view.panels.forEach((panel) => panel.refresh());
};
byId("sign-out").onclick = () => {
  dropToken();
  location.replace(location.pathname); // which also drops all that the page holds
};
window.onhashchange = ({ oldURL }) => {
  signInFromLink(oldURL);
  if (state.status) showPlace();
};
window.onresize = redrawView;
document.onvisibilitychange = () => {
  if (!document.hidden && state.status) pollStatus();
};

if (!signInFromLink(location.pathname)) pollStatus();
