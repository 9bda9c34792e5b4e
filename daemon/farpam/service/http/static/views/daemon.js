// The daemon's own figures: what it has stored, and how fresh the job's patterns are.

import { tiles } from "../dom.js";
import { counted, number, percent, seconds } from "../format.js";
import { statusPanel } from "../panel.js";
import { addressOfView } from "../place.js";
import { jobName } from "../state.js";

/** The rate of arrival is taken over this many samples of the status. */
const N_SAMPLES = 4;

export function daemonPanel() {
  const samples = [];
  return statusPanel("The daemon", {
    render(status) {
      const { snapshot, lag } = status.jobs[jobName()] ?? {};
      return tiles([
        { name: "Events", value: number(status.events), note: arrivals(samples, status) },
        { name: "Readings", value: number(status.readings), note: "of signals" },
        {
          name: "Rejected rows",
          value: number(status.rejected),
          note: `and ${counted(status.duplicates, "duplicate")}`,
          href: addressOfView("rejects"),
        },
        { name: "Patterns", ...aboutPatterns(snapshot), href: addressOfView("patterns") },
        {
          name: "Lag",
          value: seconds(lag ?? 0),
          note: lag ? "from the store to the patterns" : "nothing is waiting",
        },
        { name: "Snapshot age", ...aboutAge(snapshot) },
      ]);
    },
  });
}

function aboutPatterns(snapshot) {
  if (!snapshot) return { value: "–" };
  const { patterns, min_count: least, records } = snapshot;
  const value = number(patterns);
  if (snapshot.count_by === "occurrences")
    return { value, note: `with at least ${counted(least, "occurrence")}` };
  const share = records >= least ? `at least ${percent(least / records)} of ` : "";
  return { value, note: `in ${share}${counted(records, "record")}` };
}

function aboutAge(snapshot) {
  if (!snapshot) return { value: "–", note: "none yet" };
  return {
    value: seconds(Math.round(snapshot.age)),
    note: `no. ${snapshot.id}, mined in ${seconds(snapshot.seconds ?? 0)}`,
  };
}

/** Takes a sample of the count of events, and says how fast they arrive or else where they are from. */
function arrivals(samples, status) {
  const hasRestarted = status.uptime < samples.at(-1)?.uptime;
  if (hasRestarted) samples.length = 0;
  if (status.uptime !== samples.at(-1)?.uptime)
    samples.push({ uptime: status.uptime, events: status.events + status.expired });
  if (samples.length > N_SAMPLES) samples.shift();
  const first = samples[0];
  const last = samples.at(-1);
  const rate = (last.events - first.events) / (last.uptime - first.uptime);
  if (rate >= 1) return `${number(Math.round(rate))} arriving a second`;
  return status.files ? `from ${counted(status.files, "file")}` : "stored";
}
