// How the daemon itself is: a verdict, and whatever needs attention.

import { byId, el, prose, refill } from "./dom.js";
import { counted, visible } from "./format.js";
import { addressOfView, place } from "./place.js";
import { hasJob, job, jobName, state } from "./state.js";

/** Seconds of lag from which the patterns are called behind. */
const BEHIND = 60;
const OFFLINE = "The daemon does not answer. What is shown may be out of date. Trying again…";

export const nUnreadFiles = (status) => status.n_held + status.n_skipped;

/** The verdict is live even while paused. The notices would move the view, so they hold still. */
export function showHealth() {
  const [tone, text] = verdict();
  refill(byId("health"), text).className = `pill ${tone}`;
  if (state.isPaused && state.status) return;
  refill(
    byId("notices"),
    notices().map(([tone, ...parts]) => el(`p.notice.${tone}`, parts)),
  );
}

function verdict() {
  const { status } = state;
  if (state.isOffline) return ["bad", "Offline"];
  if (!status) return ["idle", "Signed out"];
  if (status.problems.length) return ["bad", "Failing"];
  if (nUnreadFiles(status) || job().warning) return ["warn", "Needs attention"];
  if (status.catching_up) return ["warn", "Catching up"];
  if (job().lag > BEHIND) return ["warn", "Behind"];
  return ["good", "Healthy"];
}

/** Each notice is its tone, followed by its content. */
function notices() {
  const { status } = state;
  if (state.isOffline) return [["bad", OFFLINE]];
  if (!status) return [];
  const found = status.problems.map((problem) => ["bad", prose(problem)]);
  if (place().job && !hasJob(place().job))
    found.push(["warn", `There is no job ${visible(place().job)}, so this is job ${jobName()}.`]);
  const { warning, snapshot } = job();
  if (warning) found.push(["warn", prose(warning)]);
  if (snapshot?.cutback) found.push(["warn", prose(snapshot.cutback)]);
  if (nUnreadFiles(status)) {
    const link = el("a", { href: addressOfView("rejects") }, "See why");
    found.push(["warn", `${counted(nUnreadFiles(status), "file")} in the inbox cannot be read. `, link]);
  }
  return found;
}
