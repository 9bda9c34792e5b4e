// The evidence for one pattern: its counts, records that contain it, and its support over time.

import { RELOAD } from "../advice.js";
import { barChart } from "../charts/bars.js";
import { isUncertain, witnessChart } from "../charts/witnesses.js";
import { instant } from "../clock.js";
import { el, message } from "../dom.js";
import { counted, duration, lengthOf, number, percent, rate } from "../format.js";
import { chain } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { jobScope, range, zoomTo } from "../scope.js";

/** `chosen()` gives the text of the pattern. They are hidden while there is none. */
export function evidencePanels(chosen) {
  const about = (route, more) =>
    chosen() ? { route, ...jobScope(), ...range(), pattern: chosen(), ...more } : null;
  const witnesses = new Panel("Witnesses", {
    pager: new Pager(8, "witnesses_page"),
    question: () => about("match", { newest: true }),
    render(answer, width) {
      if (!answer.count) return [summary(answer), message("No record contains it now")];
      witnesses.note.textContent = `One in each of ${counted(answer.matching, "record")}, latest first`;
      if (answer.matches.some(({ witness }) => witness.some(isUncertain))) {
        witnesses.note.textContent += "; bars show the uncertainty";
      }
      return [summary(answer), witnessChart(answer.matches, width)];
    },
  });
  const trend = new Panel("Support over time", {
    notes: "none",
    question: () => about("trend"),
    render(answer, width) {
      const hasRates = answer.support === null;
      trend.rename(hasRates ? "Rate over time" : "Support over time");
      if (answer.bins.length < 2) return tooLittleForTrend(hasRates);
      const what = hasRates ? "Per entity" : "Of the records that start in a bin";
      trend.note.textContent = `${what}, in bins of ${answer.width}`;
      return trendChart(answer, hasRates, width);
    },
  });
  return [witnesses, trend];
}

function summary(answer) {
  const { steps, count, records, support, delays, controls, strict_count: strictCount } = answer;
  const fact = (value, name, hint) => el("span", { title: hint }, el("strong", value), ` ${name}`);
  return el(
    "div.summary",
    chain(steps, { delays: delays.map(duration), coloured: true }),
    el(
      "div.figures",
      fact(number(count), support === null ? "occurrences" : `of ${number(records)} records`),
      support === null
        ? fact(rate(answer.rate, answer.observed), "per entity")
        : fact(percent(support), "support"),
      controls != null && fact(number(answer.control_count), `of ${number(controls)} controls`),
      fact(
        number(strictCount),
        "in strict order",
        "The times prove that each step came after the one before",
      ),
    ),
  );
}

function tooLittleForTrend(hasRates) {
  if (hasRates) return message("Too little time to show a trend");
  return message("Too few records to show a trend", `A job's \`period\` cuts entities into more. ${RELOAD}`);
}

function trendChart(answer, hasRates, width) {
  const rateText = (value) => rate(value, answer.observed);
  const textOf = (bin) =>
    hasRates
      ? `${rateText(bin.rate)}: ${counted(bin.count, "occurrence")}`
      : `${percent(bin.support)}: ${number(bin.count)} of ${number(bin.records)} records`;
  const bars = answer.bins.map((bin) => ({
    start: instant(bin.start),
    end: instant(bin.start) + lengthOf(answer.width),
    value: bin.support ?? bin.rate ?? 0,
    text: textOf(bin),
  }));
  return barChart(bars, width, {
    label: `The pattern's ${hasRates ? "rate" : "support"} over time`,
    textOf: hasRates ? rateText : (share) => `${number(100 * share)}%`,
    onzoom: zoomTo,
  });
}
