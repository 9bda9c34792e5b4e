// The alerts that were raised.

import { get } from "../api.js";
import { el, message, table } from "../dom.js";
import { counted, moment, visible } from "../format.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";

const COLUMNS = [
  { title: "Raised", kind: "time", cell: (row) => moment(row.raised) },
  { title: "Alert", cell: (row) => el("strong", row.alert) },
  { title: "Kind", cell: (row) => el("span.tag", row.kind) },
  { title: "State", cell: state },
  { title: "Entity", cell: (row) => visible(row.entity ?? "") },
  { title: "What happened", kind: "wide", cell: (row) => visible(row.message) },
  { title: "Event time", kind: "time", cell: (row) => (row.time == null ? "" : moment(row.time)) },
  { title: "Delivery", cell: delivery },
];

function state({ state, repeats }) {
  const text = repeats ? `${state}, ${counted(repeats, "repeat")}` : state;
  return el(state === "firing" ? "span.tag.bad" : "span.tag", text);
}

function delivery({ delivery, error, attempts }) {
  if (delivery === "none") return "–";
  if (delivery === "sent") return el("span.tag.good", "sent");
  if (delivery === "failed") return el("span.tag.bad", { title: error }, "given up");
  if (error) return el("span.tag.bad", { title: error }, `failed ${attempts}×`);
  return el("span.tag.warn", delivery);
}

export function alertsView() {
  const pager = new Pager(50, () => panel.ask());
  const panel = new Panel({
    title: "Alerts",
    async load(signal) {
      const answer = await get("v1/alerts", { newest: true, ...pager.parameters }, signal);
      // No event tells of a delivery or a resolution.
      if (answer.alerts.some((row) => row.delivery === "pending" || row.state === "firing")) panel.refresh();
      return answer;
    },
    render({ matching, alerts }) {
      if (!matching) {
        return message(
          "No alerts have been raised",
          "An [alerts.NAME] table in the configuration can watch for a pattern that completes, a step that " +
            "fails to follow, a likely prediction, a jump in support, a limit, a silence or a flood.",
        );
      }
      panel.note.textContent = `${counted(matching, "alert")}, newest first`;
      return [table(COLUMNS, alerts), pager.footer(matching)];
    },
  });
  return { node: panel.node, panels: [panel] };
}
