// The evidence for one pattern: its counts, its support over time, and records that contain it.

import { get } from "../api.js";
import { chain, patternText } from "../chain.js";
import { Chart } from "../charts/chart.js";
import { timelineOption } from "../charts/timeline.js";
import { trendOption } from "../charts/trend.js";
import { el, message } from "../dom.js";
import { duration, inWords, number, percent, rate } from "../format.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";

/** A view with `show(pattern)` too. It is hidden while the pattern is null. */
export function evidence(job) {
  let pattern = null;
  function ask(path, more, signal) {
    if (!pattern) return null;
    return get(path, { job, pattern: patternText(pattern), ...more }, signal);
  }
  const pager = new Pager(8, () => witnesses.ask());
  const trendChart = new Chart("trend");
  const timelineChart = new Chart("timeline");

  const witnesses = new Panel({
    title: "Witnesses",
    load: (signal) => ask("v1/match", { newest: true, ...pager.parameters }, signal),
    render(answer) {
      if (!answer) return null;
      if (!answer.count) return message("No record contains it now");
      const isUncertain = answer.matches.some(({ witness }) =>
        witness.some((each) => each.earliest !== each.latest),
      );
      witnesses.note.textContent = "Latest first, by time since the first step";
      if (isUncertain) witnesses.note.textContent += "; bars show the uncertainty";
      return [
        summary(pattern, answer),
        timelineChart.draw(
          (theme, width) => timelineOption(answer.matches, theme, width),
          "One occurrence in each record",
        ),
        pager.footer(answer.matching),
      ];
    },
  });
  const trend = new Panel({
    title: "Support over time",
    load: (signal) => ask("v1/trend", {}, signal),
    render(answer) {
      if (!answer) return null;
      const hasRates = answer.support === null;
      trend.rename(hasRates ? "Rate over time" : "Support over time");
      if (answer.bins.length < 2) {
        if (hasRates) return message("Too little time to show a trend");
        return message(
          "Too few records to show a trend",
          "A job's period or session_gap cuts entities into more.",
        );
      }
      const what = hasRates ? "Rate per entity in" : "Share of the records that start in";
      trend.note.textContent = `${what} each ${inWords(answer.width)}`;
      return trendChart.draw(
        (theme) => trendOption(answer.bins, theme),
        `The pattern's ${hasRates ? "rate" : "support"} over time`,
      );
    },
  });

  const node = el("div.stack", { hidden: true }, witnesses.node, trend.node);
  function show(chosen) {
    pattern = chosen;
    node.hidden = !pattern;
    pager.turnTo(0);
    trend.ask();
  }
  function close() {
    trendChart.close();
    timelineChart.close();
  }
  return { node, panels: [witnesses, trend], show, close };
}

function summary(pattern, answer) {
  const { count, records, support, delays, controls, strict_count: strictCount } = answer;
  const fact = (value, name, hint) => el("span", { title: hint }, el("strong", value), ` ${name}`);
  return el(
    "div.summary",
    chain(pattern, { delays: delays.map(duration), coloured: true }),
    el(
      "div.facts",
      fact(number(count), support === null ? "occurrences" : `of ${number(records)} records`),
      support === null ? fact(rate(answer.rate), "per entity") : fact(percent(support), "support"),
      controls != null && fact(number(answer.control_count), `of ${number(controls)} controls`),
      strictCount != null && fact(number(strictCount), "in strict order", "Without events at one time"),
    ),
  );
}
