// Building the page. Text only ever becomes a text node, so no label is taken for markup.

import { inZone, visible } from "./format.js";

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

/** The same, unless they would look as they do now. So a selection stays, and a screen reader is quiet. */
export function refill(node, ...children) {
  const filled = fill(node.cloneNode(), ...children);
  if (!filled.isEqualNode(node)) fill(node, [...filled.childNodes]);
  return node;
}

export const byId = (id) => document.getElementById(id);

/** A sentence of the daemon's, in which options and commands stand between backticks. */
export function prose(text) {
  const parts = visible(text).split(/`([^`]+)`/); // plain text and names in turn
  return parts.map((part, i) => (i % 2 === 1 ? el("code", part) : inZone(part)));
}

/** What a panel shows in place of its content. */
export function message(title, detail, ...more) {
  return el("div.message", el("strong", title), detail ? el("p", prose(detail)) : null, more);
}

/** `tone` is "good", "warn", "bad" or nothing. */
export const tag = (text, tone) => el(tone ? `span.tag.${tone}` : "span.tag", text);

/** A share of 1 as a bar, beside its text. */
export function meter(share, text) {
  const bar = el("span.track", el("span", { style: { width: `${100 * Math.min(share, 1)}%` } }));
  return el("span.meter", el("span", text), bar);
}

/**
 * Figures side by side. Each is `{name, value, note, tone, href}`, of which the last three may be missing.
 */
export function tiles(figures) {
  const tile = ({ name, value, note, tone, href }) =>
    el(
      `${href ? "a" : "div"}.tile.${tone ?? "plain"}`,
      { href },
      el("span.name", name),
      el("strong", value),
      el("span.note", note),
    );
  return el("div.tiles", figures.map(tile));
}
