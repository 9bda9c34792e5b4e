// Tables. Where there is no room for the columns, layout.css makes each row a few lines, and nothing is
// cut off.

import { el } from "./dom.js";

/** A table with so many columns gives them up sooner. */
const MANY_COLUMNS = 5;

/** Columns are `{title, cell(row), kind, hint}`, where `kind` has classes of layout.css. */
export function table(columns, rows) {
  const head = columns.map(({ title, kind, hint }) => el("th", { class: kind, title: hint }, title));
  const line = (row) =>
    el(
      "tr",
      columns.map(({ title, cell, kind }) => el("td", { class: kind, "data-title": title }, cell(row))),
    );
  return el(
    columns.length >= MANY_COLUMNS ? "div.table.many" : "div.table",
    el("table", el("thead", el("tr", head)), el("tbody", rows.map(line))),
  );
}

/** The columns with these titles. */
export const only = (columns, ...titles) =>
  titles.map((title) => columns.find((each) => each.title === title));
