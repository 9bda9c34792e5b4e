// What leads to what, or to the onsets of one fault: the strongest rules as a graph, and all of them in
// a table.

import { noData, nothingFound } from "../advice.js";
import { exactGlob } from "../api.js";
import { arrowsOf } from "../charts/arrows.js";
import { drawGraph } from "../charts/graph.js";
import { clock } from "../clock.js";
import { durationBox, offer, searchBox, select } from "../controls.js";
import { el, message, meter, tag } from "../dom.js";
import { cameTrue, lead, multiple, percent, visible } from "../format.js";
import { chain } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { addressWith, place, withNewLists } from "../place.js";
import { ask, jobScope, range } from "../scope.js";
import { isStoreEmpty, job, onsetsIn } from "../state.js";
import { table } from "../table.js";
import { similarLink, similarPanel } from "./similar.js";

/** The arrows are chosen from this many of the best rules. */
const N_RULES = 500;
const MOST_ARROWS = 30;
/** So many of the commonest labels can be chosen as the fault. */
const MOST_FAULTS = 2000;
/** An arrow says which came first, so neither ties nor uncertainty may turn it round. */
const IN_ORDER = { ties: "together", uncertainty: 0 };

/** What shows a duration of an answer with these options. Onsets go by time even if the job does not. */
const leadIn = (options) => (value) => lead(value, options.clock === "position");

const keyOf = (rule) => JSON.stringify([rule.if, rule.then]);

/** How far before an onset to look, unless the user says. */
function usualLookback() {
  const { lookback, window, max_gap: gap } = clock.byPosition ? {} : job().options;
  return lookback ?? window ?? gap ?? (clock.dated ? "1d" : "10");
}

/** A search only chooses among the rules. The analysis changes only with the fault. */
function question() {
  const { search, fault, lookback = usualLookback(), lead: notice } = place();
  const onsets = fault && { before: exactGlob(fault), lookback, lead: notice, clock: "time" };
  return { route: "rules", ...jobScope(), ...range(), ...IN_ORDER, ...onsets, search };
}

/** The address of what leads to a label. The onsets that an answer is about have their globs as a label. */
function addressOfFault(label, options) {
  const isOnset = label === onsetsIn(options)?.join(" | ");
  const fault = isOnset ? place().fault : label;
  return addressWith(withNewLists({ fault, search: null }));
}

export function leadsView() {
  const chooser = faultChooser();
  const graph = new Panel("What leads to what", {
    notes: "none",
    tools: [searchBox("Search, or a -> b"), chooser.node],
    question: () => ({ ...question(), max_length: 2, limit: N_RULES }),
    onanswer: chooser.offerLabels,
    render({ rules, options }, width) {
      const arrows = arrowsOf(rules).map((rule) => ({ ...rule, leadText: leadIn(options)(rule.lead) }));
      if (isStoreEmpty()) return noData();
      if (!rules.length && place().search) return nothingFound();
      if (!arrows.length) {
        return message(
          "No single label stands out from chance",
          "An arrow appears when one clearly tends to follow another.",
        );
      }
      const which = arrows.length > MOST_ARROWS ? `The strongest ${MOST_ARROWS} of ${arrows.length}` : "The";
      const caption =
        `${which} direct steps: how often each follows, and how soon. ` +
        "Click a label to see what leads to it.";
      const addressOf = (label) => addressOfFault(label, options);
      return [drawGraph(arrows.slice(0, MOST_ARROWS), width, addressOf), el("div.notes", caption)];
    },
  });
  const rules = new Panel("Rules", {
    pager: new Pager(10),
    notes: "all",
    question,

    onanswer: () => similar.update({ staysPut: true }),
    render(answer) {
      rules.note.textContent = visible(whatIsCounted(answer.options));
      if (answer.matching) return ruleTable(answer);
      return place().search ? nothingFound() : message("No rule was found");
    },
  });
  const similar = similarPanel(rules, (answer) => answer.rules.map(keyOf), ruleTable);
  const node = el("div.stack", graph.node, rules.node, similar.node);
  return { node, panels: [graph, rules, similar], onplace: chooser.show };
}

/** The controls for the fault, for how far before it to look, and for the least notice. */
function faultChooser() {
  const faults = select("fault", "Fault");
  const [lookback, notice] = [durationBox("lookback", "Look back"), durationBox("lead", "Least notice")];
  const spans = el("span.group", el("label", "Look back ", lookback), el("label", "Least notice ", notice));
  let labels = [];
  function show() {
    const onsets = onsetsIn(job().options);
    const groups = (job().options.group ?? []).map((group) => group.split("=")[0]);
    const choices = [...new Set([...groups, ...labels])].map((label) => [
      label,
      `What leads to ${visible(label)}`,
    ]);
    offer(faults, [["", onsets ? "The job's onsets" : "What leads to any label"], ...choices]);
    spans.hidden = !place().fault;
    lookback.placeholder = usualLookback();
    notice.placeholder = job().options.lead ?? "0";
  }
  async function offerLabels() {
    if (faults === document.activeElement && labels.length) return; // it may be open
    const answer = await ask({ route: "timeline", ...jobScope(), bins: 1, limit: MOST_FAULTS }).catch(
      () => null,
    );
    if (!answer || !faults.isConnected) return;
    labels = answer.labels.map((row) => row.event).sort(new Intl.Collator("en", { numeric: true }).compare);
    show();
  }
  return { node: [faults, spans], show, offerLabels };
}

function whatIsCounted(options) {
  const { before, lookback, lead: notice, window, max_gap: gap } = options;
  const onsets = onsetsIn(options);
  if (onsets) {
    const span = notice ? `From ${lookback} to ${notice}` : `Within ${lookback}`;
    const side = before ? "before" : "after";
    return `${span} ${side} each onset of ${onsets.join(" or ")}. Its repeats do not count`;
  }
  const reach = window ?? gap;
  return `${reach ? `Within ${reach}` : "At any later time in the record"}. A label's repeats count too`;
}

function ruleTable({ rules, options }) {
  const then = (row) =>
    el(
      "a.plain",
      { href: addressOfFault(row.then, options), title: "What leads to its onsets?" },
      chain([row.then]),
    );
  const verdict = (row) => (row.telling ? tag("telling", "good") : tag("not telling"));
  const columns = [
    { title: "After", kind: "wide titled", cell: (row) => condition(row.if, leadIn(options)) },
    { title: "Comes", kind: "name titled", cell: then },
    { title: "Confidence", cell: (row) => meter(row.confidence, percent(row.confidence)) },
    { title: "Came true", kind: "number", hint: "One event can follow several occurrences", cell: cameTrue },
    {
      title: "Lift",
      kind: "number",
      hint: "How many times likelier than after a random time",
      cell: (row) => multiple(row.lift),
    },
    { title: "Typical lead", kind: "number", cell: (row) => leadIn(options)(row.lead) },
    {
      title: "Verdict",
      hint: "A telling rule is clearly better than chance, and than its parts",
      cell: verdict,
    },
    { title: "", kind: "number", cell: (row) => similarLink(row, keyOf(row)) },
  ];
  return table(columns, rules);
}

/** A condition: its events as a chain, and any count or absence in words. */
function condition(steps, spanText) {
  const [first, ...events] = steps;
  if (first.times)
    return el("span", chain([first.label]), ` ${first.times} times in ${spanText(first.within)}`);
  if (first.absent === undefined) return chain(steps);
  const opening = events.length ? [chain(events), " after no "] : "no ";
  return el("span", opening, chain([first.absent]), ` for ${spanText(first.for)}`);
}
