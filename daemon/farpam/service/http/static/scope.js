// Which events a view is about: the job, the sources and the range of time, as parameters of its questions.

import { getJson } from "./api.js";
import { MINUTE, clock, instant, timeOf } from "./clock.js";
import { lengthOf } from "./format.js";
import { narrow, place } from "./place.js";
import { jobName, mainJobName, now, state } from "./state.js";

/** The ranges that end now, and so move on with the clock. */
export const RECENT = {
  "1h": "Last hour",
  "1d": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
};

export const chosenSources = () => place().sources?.split(",") ?? [];

/** The job and the sources. */
export const jobScope = () => ({ job: jobName(), sources: chosenSources() });

/**
 * All the events, whichever job is chosen. The main job only says what is noise, and how far back to look.
 */
export function wholeStore() {
  const { sources, entities, include } = state.status.jobs[mainJobName()].options;
  return {
    job: mainJobName(),
    sources: sources && state.status.sources,
    entities: entities && "*",
    include: include && "*",
  };
}

/** The same, or else those of the sources that are chosen. */
export const storeScope = () =>
  chosenSources().length ? { ...wholeStore(), sources: chosenSources() } : wholeStore();

/** `from_time` and `to_time`, or `recent`, which `withTimes` makes a time of. */
export function range() {
  const { range: chosen, from, to } = place();
  if (Object.hasOwn(RECENT, chosen ?? "") && clock.dated) return { recent: chosen };
  return chosen === "between" ? { from_time: from, to_time: to } : {};
}

export const hasRange = () => Object.values(range()).some(Boolean);
export const isNarrowed = () => chosenSources().length > 0 || hasRange();

/**
 * The question with a time in place of `recent`. A range moves a minute at a time, so that answers can be
 * reused.
 */
export function withTimes({ recent, ...question }) {
  if (!recent) return question;
  const lastWholeMinute = Math.floor(now() / MINUTE) * MINUTE;
  return { ...question, from_time: timeOf(lastWholeMinute - lengthOf(recent)) };
}

/** The answer, with the question that gives the same list again as `asked`. */
export async function ask({ limit, offset, ...question }, signal) {
  const asked = withTimes(question);
  return { ...(await getJson({ ...asked, limit, offset }, signal)), asked };
}

/** The instants at which a range starts and ends. Either is undefined if it is open. */
export function boundsOf(chosen) {
  const { from_time: from, to_time: to } = withTimes(chosen);
  const instantOf = (text) => text && (clock.dated ? instant(text) : Number(text));
  return [instantOf(from), chosen.recent ? now() : instantOf(to)];
}

/** The keys of the place for a range between two instants. */
const between = (start, end) => ({ range: "between", from: timeOf(start), to: timeOf(end) });

export const zoomTo = (start, end) => narrow(between(start, end));

/** The keys of the place for a range that shows these times of the API, with some time on each side. */
export function around(times) {
  const instants = times.map(instant);
  const [first, last] = [Math.min(...instants), Math.max(...instants)];
  const margin = Math.max(2 * (last - first), clock.dated ? 30 * MINUTE : 10);
  return between(first - margin, last + margin);
}
