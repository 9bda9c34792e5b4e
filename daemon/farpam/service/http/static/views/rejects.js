// Rows and files that could not be read, and why.

import { RELOAD, notes } from "../advice.js";
import { el, message, prose, tag } from "../dom.js";
import { counted, moment, number, visible } from "../format.js";
import { nUnreadFiles } from "../health.js";
import { name } from "../names.js";
import { Pager } from "../pager.js";
import { Panel, statusPanel } from "../panel.js";
import { table } from "../table.js";

const FILE_COLUMNS = [
  { title: "File", kind: "name", cell: (row) => name(row.file) },
  { title: "State", cell: (row) => tag(row.state, "warn") },
  { title: "Reason", kind: "wide", cell: (row) => prose(row.reason) },
];
const ROW_COLUMNS = [
  { title: "Time", kind: "time", cell: (row) => moment(row.time) },
  { title: "File", kind: "name", cell: (row) => name(row.file) },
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

export function rejectsView() {
  const files = statusPanel("Files that are not being read", {
    render(status) {
      const listed = unreadFiles(status);
      const nMore = nUnreadFiles(status) - listed.length;
      files.node.classList.toggle("unneeded", !listed.length);
      files.note.textContent = counted(nUnreadFiles(status), "file");
      if (nMore) files.note.textContent += `: ${number(nMore)} more than are listed. farpam rejects has all`;
      const advice = `A held file is read once it, or the configuration, is mended. ${RELOAD}`;
      return [notes([advice], "all"), table(FILE_COLUMNS, listed)];
    },
  });
  const rows = new Panel("Rejected rows", {
    pager: new Pager(50),
    question: () => ({ route: "rejects", newest: true }),
    render({ matching, rejected, past, rejects }) {
      rows.note.textContent = summary(matching, rejected, past);
      if (rejected) return table(ROW_COLUMNS, rejects);
      return message("No rows were rejected", "A row that cannot be read is listed here with its reason.");
    },
  });
  return { node: el("div.stack", files.node, rows.node), panels: [files, rows] };
}
