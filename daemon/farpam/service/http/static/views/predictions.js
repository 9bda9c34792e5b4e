// What is likely to happen next, and why.

import { getLeadingTo } from "../api.js";
import { chain, searchGlob } from "../chain.js";
import { el, message, meter, noSuchLabel, searchBox, table } from "../dom.js";
import { counted, lead, moment, percent, visible } from "../format.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";

const COLUMNS = [
  { title: "Entity", cell: (row) => el("strong", visible(row.entity)) },
  { title: "Likely next", cell: (row) => chain([row.event]) },
  { title: "Probability", cell: (row) => meter(row.probability, percent(row.probability)) },
  { title: "Why", kind: "wide", cell: (row) => visible(row.reasons) },
  { title: "Base rate", kind: "number", hint: "How often it follows any event", cell: (row) => percent(row.base_rate) },
  { title: "Typical lead", kind: "number", cell: (row) => (row.lead == null ? "" : lead(row.lead)) },
  { title: "As of", kind: "time", cell: (row) => moment(row.as_of) },
  { title: "Until", kind: "time", cell: (row) => (row.until == null ? "" : moment(row.until)) },
];

export function predictionsView(job) {
  const pager = new Pager(25, () => panel.ask());
  const entity = searchBox("Entity", () => pager.turnTo(0));
  const search = searchBox("Label", () => pager.turnTo(0));
  const panel = new Panel({
    title: "Predictions",
    tools: [entity, search],
    load(signal) {
      const question = { job, entity: entity.value, then: searchGlob(search.value), ...pager.parameters };
      return getLeadingTo("v1/predict", question, signal);
    },
    render(answer) {
      if (!answer) return noSuchLabel();
      const { matching, predictions } = answer;
      if (!matching) {
        return message(
          "Nothing is likely just now",
          "A prediction appears when an entity's latest events make something likely, until its window has passed.",
        );
      }
      panel.note.textContent = `${counted(matching, "prediction")} from each entity's latest events, likeliest first`;
      return [table(COLUMNS, predictions), pager.footer(matching)];
    },
  });
  return { node: panel.node, panels: [panel] };
}
