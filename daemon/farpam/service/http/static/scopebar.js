// The bar above a view. It chooses the job, the sources and the range, and says what the job mines.

import { getBlob } from "./api.js";
import { clock, instantOfWall, timeOf, wallDate } from "./clock.js";
import { button, downloadButton, offer, select } from "./controls.js";
import { byId, el, fill, refill } from "./dom.js";
import { visible } from "./format.js";
import { narrow, place } from "./place.js";
import { RECENT, boundsOf, chosenSources, range, withTimes } from "./scope.js";
import { job, jobName, onsetsIn, state } from "./state.js";

/** What the present view goes by: some of "job", "sources" and "range". */
let used = [];
let reportScope = null;

const jobs = el("select", { "aria-label": "Job" });
jobs.onchange = () =>
  narrow({ job: jobs.value, pattern: null, sort: null, fault: null, lookback: null, lead: null });
const ranges = select("range", "Range of time", [], { from: null, to: null });
const ends = [timeBox("from", "From"), timeBox("to", "To")];
const endsNode = el("span.group", ends[0], "to", ends[1]);
const sources = el("span.group", { role: "group", "aria-label": "Sources" });
const aboutJob = el("p.note");
const report = downloadButton("Download the report", "One page of findings about these events", getReport);
fill(byId("scope"), el("div.bar", jobs, ranges, endsNode, sources, aboutJob, report));

export function showScope(view) {
  used = view.uses;
  reportScope = view.reportScope;
  showJobs();
  showRange();
  showSources();
  refill(aboutJob, whatItMines(job().options));
}

function showJobs() {
  const names = Object.keys(state.status.jobs);
  refill(
    jobs,
    names.map((name) => el("option", { value: name }, `Job: ${name}`)),
  );
  if (jobs.value !== jobName()) jobs.value = jobName();
  jobs.hidden = names.length < 2;
}

function showRange() {
  offer(ranges, [["", "All time"], ...(clock.dated ? Object.entries(RECENT) : []), ["between", "Between…"]]);
  ranges.hidden = !used.includes("range");
  endsNode.hidden = ranges.hidden || place().range !== "between";
  boundsOf(range()).forEach((bound, i) => showTime(ends[i], bound));
}

function timeBox(key, label) {
  function onchange({ target }) {
    const { value, valueAsNumber } = target;
    const time = value && timeOf(clock.dated ? instantOfWall(valueAsNumber) : valueAsNumber);
    narrow({ [key]: time }, { replace: true });
  }
  return el("input", { "aria-label": label, step: "any", onchange });
}

function showTime(box, bound) {
  if (box === document.activeElement || box.validity.badInput) return; // a date is typed a field at a time
  box.type = clock.dated ? "datetime-local" : "number";
  if (!Number.isFinite(bound)) box.value = "";
  else box.value = clock.dated ? wallDate(bound).toISOString().slice(0, 19) : bound;
}

function showSources() {
  const names = [...new Set([...state.status.sources, ...chosenSources()])];
  const toggle = (name) => () => {
    const chosen = chosenSources();
    const changed = chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name];
    narrow({ sources: changed.join(",") });
  };
  const all = used.includes("job") && job().options.sources ? "The job's sources" : "All sources";
  const buttons = [
    button(all, () => narrow({ sources: null })),
    ...names.map((name) => button(name, toggle(name))),
  ];
  const textOf = (nodes) => [...nodes].map((node) => node.textContent).join();
  if (textOf(buttons) !== textOf(sources.children)) fill(sources, buttons); // or else the focus would be lost
  const arePressed = [!chosenSources().length, ...names.map((name) => chosenSources().includes(name))];
  arePressed.forEach((isPressed, i) => sources.children[i].setAttribute("aria-pressed", isPressed));
  sources.hidden = !used.includes("sources") || names.length < 2;
}

async function getReport() {
  const question = {
    route: "report",
    format: "html",
    job: jobName(),
    ...(used.includes("sources") && { sources: chosenSources() }),
    ...(used.includes("range") && range()),
    ...reportScope?.(),
  };
  return { blob: await getBlob(withTimes(question)), fileName: "report.html" };
}

/** The records in words, and then the other options as they are written. */
function whatItMines(options) {
  const { before, after, lookback, period, count_by: countBy, window, timezone, ...others } = options;
  const onsets = onsetsIn(options);
  let records = period ? `one record for each entity and ${period}` : "one record for each entity";
  if (others.session_gap) records += " and session";
  if (countBy === "occurrences") records = `occurrences, in ${records}`;
  if (onsets) records = `the ${lookback} ${before ? "before" : "after"} each onset of ${onsets.join(" or ")}`;
  const within = window ? `, for patterns within ${window}` : "";
  const settings = Object.entries(others).map(([name, value]) => [
    " ",
    el("code", visible(`${name}=${value}`)),
  ]);
  return [visible(`Job ${jobName()} mines ${records}${within}.`), settings];
}
