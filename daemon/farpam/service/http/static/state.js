// What every view goes by, beside the place.

import { instant } from "./clock.js";
import { place } from "./place.js";

export const state = {
  status: null, // the daemon's latest; null until signed in
  isOffline: false,
  pausedAt: null, // the time of the status when Pause was pressed
  get isPaused() {
    return this.pausedAt !== null;
  },
};

export const hasJob = (name) => Object.hasOwn(state.status.jobs, name);
export const mainJobName = () => (hasJob("default") ? "default" : Object.keys(state.status.jobs)[0]);

/** The job in the address, if the daemon has it. */
export const jobName = () => (hasJob(place().job) ? place().job : mainJobName());

/** The globs of `before` or `after` among some options, if they are about onsets. */
export const onsetsIn = (options) => options.before ?? options.after;

/** That job's part of the status. */
export const job = () => state.status.jobs[jobName()];

/** In seconds, by the daemon's clock, since the browser's may be wrong. */
export const now = () => instant(state.status.now);

export const isStoreEmpty = () => !state.status.events && !state.status.readings;
