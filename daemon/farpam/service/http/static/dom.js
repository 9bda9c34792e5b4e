// Building the page. Text only ever becomes a text node, so no label is taken for markup.

import { visible } from "./format.js";

/** A search starts once typing has paused for this many milliseconds. */
const TYPING_PAUSE = 250;

/** `el("a.link", {href, onclick}, ...children)`. Children that are null or false are left out. */
export const el = (name, ...children) => make("http://www.w3.org/1999/xhtml", name, children);
export const svg = (name, ...children) => make("http://www.w3.org/2000/svg", name, children);

function make(namespace, name, children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElementNS(namespace, tag);
  node.classList.add(...classes);
  const hasAttributes = children[0]?.constructor === Object;
  const attributes = hasAttributes ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) setAttribute(node, key, value);
  return fill(node, ...children);
}

function setAttribute(node, key, value) {
  if (key.startsWith("on")) {
    node[key] = value;
  } else if (key === "style") {
    // The page's policy forbids a style attribute, and allows setting each property.
    for (const [property, setting] of Object.entries(value)) node.style.setProperty(property, setting);
  } else if (isPresent(value)) {
    node.setAttribute(key, value);
  }
}

const isPresent = (value) => value != null && value !== false;

/** Replaces the node's children. They may be in nested lists. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return node;
}

export const byId = (id) => document.getElementById(id);

/** A sentence of the daemon's, in which the names of options stand between backticks. */
export function prose(text) {
  const parts = visible(text).split(/`(\w+)`/); // plain text and names in turn
  return parts.map((part, i) => (i % 2 === 1 ? el("code", part) : part));
}

/** What a panel shows in place of its content. */
export function message(title, detail, ...more) {
  return el("div.message", el("strong", title), detail ? el("p", prose(detail)) : null, more);
}

export const noSuchLabel = () => message("No label matches", "Try fewer letters.");

/** Columns are `{title, cell(row), kind, hint}`, where `kind` is a class such as "number". */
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
    timer = setTimeout(onsearch, TYPING_PAUSE);
  };
  return el("input", { type: "search", placeholder, "aria-label": placeholder, maxlength: 200, oninput });
}
