// What leads to what: the strongest rules as a graph, and all of them in a table.

import { get, getLeadingTo } from "../api.js";
import { chain, searchGlob } from "../chain.js";
import { arrowsOf } from "../charts/arrows.js";
import { drawGraph } from "../charts/graph.js";
import { el, message, meter, noSuchLabel, searchBox, table } from "../dom.js";
import { counted, lead, multiple, number, percent } from "../format.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";

/** The arrows are chosen from this many of the best rules. */
const N_RULES = 500;
/** An arrow says which came first, so neither ties nor uncertainty may turn it round. */
const IN_ORDER = { ties: "together", uncertainty: 0 };
/** Rules that do little better than chance lead nowhere. */
const LEAST_LIFT = 1.5;

/** A condition: its events as a chain, and any count or absence in words. */
function condition(steps) {
  const [first, ...events] = steps;
  if (first.times) return el("span", chain([first.label]), ` ${first.times} times in ${lead(first.within)}`);
  if (first.absent === undefined) return chain(steps);
  const opening = events.length ? [chain(events), " after no "] : "no ";
  return el("span", opening, chain([first.absent]), ` for ${lead(first.for)}`);
}

const RULE_COLUMNS = [
  { title: "After", kind: "wide", cell: (row) => condition(row.if) },
  { title: "Comes", cell: (row) => chain([row.then]) },
  { title: "Confidence", cell: (row) => meter(row.confidence, percent(row.confidence)) },
  {
    title: "Came true",
    kind: "number",
    cell: (row) => `${number(row.followed)} of ${number(row.occurrences)}`,
  },
  {
    title: "Lift",
    hint: "How many times likelier than after a random time",
    kind: "number",
    cell: (row) => multiple(row.lift),
  },
  { title: "Typical lead", kind: "number", cell: (row) => lead(row.lead) },
];

/** A glob that matches only this label. */
const exactGlob = (label) => label.replace(/[[*?]/g, "[$&]");

export function leadsView(job) {
  const pager = new Pager(10, () => rules.ask());
  const search = searchBox("What leads to…", () => pager.turnTo(0));
  let clicked = null; // a label that was clicked is meant exactly
  const choose = (label) => {
    search.value = label;
    clicked = { typed: search.value, glob: exactGlob(label) };
    pager.turnTo(0);
    rules.node.scrollIntoView({ behavior: "smooth", block: "nearest" });
  };

  const graph = new Panel({
    title: "What leads to what",
    async load(signal) {
      const answer = await get("v1/rules", { job, ...IN_ORDER, max_length: 2, limit: N_RULES }, signal);
      return answer.rules;
    },
    render(pairs) {
      const arrows = arrowsOf(pairs);
      if (!arrows.length) {
        return message(
          "Nothing stands out from chance",
          "An arrow appears when one label clearly tends to follow another.",
        );
      }
      graph.note.textContent =
        "The strongest direct steps: how often each follows, and how soon. Click a label for its rules";
      return el("div.scroll", drawGraph(arrows, choose));
    },
  });
  const rules = new Panel({
    title: "Rules",
    tools: [search],
    load(signal) {
      const then = search.value === clicked?.typed ? clicked.glob : searchGlob(search.value);
      return getLeadingTo(
        "v1/rules",
        { job, ...IN_ORDER, then, min_lift: LEAST_LIFT, ...pager.parameters },
        signal,
      );
    },
    render(answer) {
      if (!answer) return noSuchLabel();
      if (!answer.matching) return message("No rule does better than chance", "More events may bring some.");
      rules.note.textContent = `${counted(answer.matching, "rule")} at least ${LEAST_LIFT} times likelier than chance`;
      return [table(RULE_COLUMNS, answer.rules), pager.footer(answer.matching)];
    },
  });
  return { node: el("div.stack", graph.node, rules.node), panels: [graph, rules] };
}
