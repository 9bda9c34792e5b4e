// Building the page. Text only ever becomes a text node, so no label is taken for markup.

import { visible } from "./format.js";

/** `el("a.link", {href, onclick}, ...children)`. Children that are null or false are left out. */
export const el = (name, ...children) => make("http://www.w3.org/1999/xhtml", name, children);
export const svg = (name, ...children) => make("http://www.w3.org/2000/svg", name, children);

function make(namespace, name, children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElementNS(namespace, tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node[key] = value;
    else if (key === "style") Object.entries(value).forEach((pair) => node.style.setProperty(...pair));
    else if (value != null && value !== false) node.setAttribute(key, value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const byId = (id) => document.getElementById(id);

/** A sentence of the daemon's, in which the names of options stand between backticks. */
export const prose = (text) =>
  visible(text)
    .split(/`(\w+)`/)
    .map((part, i) => (i % 2 ? el("code", part) : part));

/** What a panel shows in place of its content. */
export function message(title, detail, ...more) {
  return el("div.message", el("strong", title), detail ? el("p", prose(detail)) : null, more);
}

export const noSuchLabel = () => message("No label matches", "Try fewer letters.");

/** Columns are `{title, cell(row), kind}`, where `kind` is a class such as "number". */
export function table(columns, rows) {
  const head = el(
    "tr",
    columns.map(({ title, kind, hint }) => el("th", { class: kind, title: hint }, title)),
  );
  const line = (row) =>
    el(
      "tr",
      columns.map(({ cell, kind }) => el("td", { class: kind }, cell(row))),
    );
  return el("div.scroll", el("table", el("thead", head), el("tbody", rows.map(line))));
}

/** A share of 1 as a bar, beside its text. */
export function meter(share, text) {
  const bar = el("span.track", el("span", { style: { width: `${100 * Math.min(share, 1)}%` } }));
  return el("span.meter", el("span", text), bar);
}

export function select(label, choices, onchange) {
  const options = Object.entries(choices).map(([value, text]) => el("option", { value }, text));
  return el("select", { "aria-label": label, onchange }, options);
}

export function searchBox(placeholder, onsearch) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(onsearch, 250);
  };
  return el("input", { type: "search", placeholder, "aria-label": placeholder, maxlength: 200, oninput });
}
