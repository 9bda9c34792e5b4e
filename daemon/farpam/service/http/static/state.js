// What every view goes by, beside the place.

import { instant } from "./clock.js";
import { place } from "./place.js";

export const state = {
  status: null, // the daemon's latest; null until signed in
  isOffline: false,
  isPaused: false,
};

/** The job in the address, if the daemon has it. Else its default, or its first. */
export function jobName() {
  const names = Object.keys(state.status.jobs);
  return [place().job, "default"].find((name) => names.includes(name)) ?? names[0];
}

/** That job's part of the status. */
export const job = () => state.status.jobs[jobName()];

/** In seconds, by the daemon's clock, since the browser's may be wrong. */
export const now = () => instant(state.status.now);

export const isStoreEmpty = () => !state.status.events && !state.status.readings;
