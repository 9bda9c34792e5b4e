// Rows and files that could not be read, and why.

import { get } from "../api.js";
import { el, message, prose, table } from "../dom.js";
import { counted, moment, number, visible } from "../format.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";

const FILE_COLUMNS = [
  { title: "File", cell: (row) => visible(row.file) },
  { title: "State", cell: (row) => el("span.tag.warn", row.state) },
  { title: "Reason", kind: "wide", cell: (row) => prose(row.reason) },
];
const ROW_COLUMNS = [
  { title: "Time", cell: (row) => moment(row.time) },
  { title: "File", cell: (row) => visible(row.file) },
  { title: "Line", kind: "number", cell: (row) => number(row.line) },
  { title: "Reason", kind: "wide", cell: (row) => prose(row.reason) },
  { title: "Text", kind: "wide", cell: (row) => el("code", visible(row.text)) },
];

function summary(listed, rejected, past) {
  const parts = [];
  if (rejected) parts.push(`${counted(rejected, "row")}, newest first`);
  if (listed < rejected) parts.push(`${number(listed)} kept with their text`);
  if (past) parts.push(`farpam rejects --past lists ${counted(past, "row")} of removed or revised files`);
  return parts.join("; ");
}

function unreadFiles(status) {
  const held = status.held.map((file) => ({ ...file, state: "held" }));
  const skipped = status.skipped.map((file) => ({ ...file, state: "skipped" }));
  return [...held, ...skipped];
}

export function rejectsView(job, getStatus) {
  const pager = new Pager(50, () => rows.ask());
  const files = new Panel({
    title: "Files that are not being read",
    load: async () => unreadFiles(getStatus()),
    render(unread) {
      files.node.hidden = !unread.length;
      files.note.textContent = "A held file is read once it, or the configuration, is mended";
      return table(FILE_COLUMNS, unread);
    },
  });
  const rows = new Panel({
    title: "Rejected rows",
    load: (signal) => get("v1/rejects", { newest: true, ...pager.parameters }, signal),
    render({ matching, rejected, past, rejects }) {
      rows.note.textContent = summary(matching, rejected, past);
      if (!rejected)
        return message("No rows were rejected", "A row that cannot be read is listed here with its reason.");
      return [table(ROW_COLUMNS, rejects), pager.footer(matching)];
    },
  });
  return { node: el("div.stack", files.node, rows.node), panels: [files, rows] };
}
