// Every chart over time: lanes, one under the other, on one axis. Names and ticks are text of the page.

import { clock, instantOfWall, wallDate } from "../clock.js";
import { el, fill, svg } from "../dom.js";
import { number } from "../format.js";
import { scaleLinear, scaleUtc } from "../vendor/d3-scale.esm.js";

// Sizes in pixels.
const TICK_ROOM = 110;
const NAMES_WIDTH = 260;
/** The pointer is on what is this near, and a shorter drag is a click. */
const NEAR = 6;
const TIP_OFFSET = 14;
// Sizes in percent of an axis. SVG draws no box that has no width.
const EDGE = 6;
const LEAST_WIDTH = 0.01;

/** For an attribute of SVG, or a style. */
export const share = (percent) => `${percent.toFixed(3)}%`;

/** An axis between two instants, for a plot of about this width. `x` takes an instant to a percentage. */
export function timeAxis(start, end, width) {
  const margin = start < end ? 0 : 1;
  const x = scaleLinear([start - margin, end + margin], [0, 100]);
  return { x, ticks: clock.dated ? dateTicks(x.domain(), nTicksIn(width)) : numberTicks(x, nTicksIn(width)) };
}

export const nTicksIn = (width) => Math.max(2, Math.floor(width / TICK_ROOM));

/** What is left of a card's width beside the lanes' names. In a narrow card they stand above the plots. */
export const plotWidth = (width) => Math.max(width - NAMES_WIDTH, Math.min(width, NAMES_WIDTH));

const numberTicks = (x, count) => x.ticks(count).map((value) => [value, number(value)]);

/** Round times of the job's zone. */
function dateTicks(bounds, count) {
  const scale = scaleUtc().domain(bounds.map(wallDate));
  const many = scale.ticks(2 * count); // its steps are few, so asking for `count` may give a single tick
  const dates = many.filter((_, i) => i % Math.ceil(many.length / count) === 0);
  return dates.map((date, i) => [instantOfWall(date), dateText(date, dates[i - 1])]);
}

/** The day is left out if it is that of the tick before. */
function dateText(date, before) {
  const [day, time] = date.toISOString().split("T");
  const brief = time.replace(/(:00)?\.000Z$|Z$/, "");
  if (brief === "00:00") return day;
  return before?.toISOString().startsWith(day) ? brief : `${day.slice(5)} ${brief}`;
}

/**
 * Each lane has `shapes` of SVG, and may have a `name`, a `kind` (a class), `levels` (pairs of a percentage
 * from the top and a text), and `describe(at, near)`, which gives the lines of a tip or nothing.
 * `onzoom(start, end)` is called when a stretch is dragged over.
 */
export function lanes(axis, all, { label, onzoom }) {
  const hasNames = all.some((lane) => lane.name);
  const ticks = axis.ticks.map(([value, text]) => tickText(axis.x(value), text));
  return el(
    hasNames ? "div.lanes.named" : "div.lanes",
    { role: "group", "aria-label": label },
    all.map((lane) => el("div.lane", hasNames && el("div.name", lane.name), plot(axis, lane, onzoom))),
    el("div.lane", hasNames && el("div.name"), el("div.ticks", ticks)),
  );
}

/** One at an end of the axis stays inside it. */
function tickText(left, text) {
  const shift = left < EDGE || left > 100 - EDGE ? left : 50;
  return el("span", { style: { left: share(left), translate: share(-shift) } }, text);
}

function plot({ x, ticks }, { shapes, kind = "line", levels = [], describe }, onzoom) {
  const grid = [
    ticks.map(([value]) => svg("line.grid", { x1: share(x(value)), x2: share(x(value)), y2: "100%" })),
    levels.map(([top]) => svg("line.grid", { y1: share(top), y2: share(top), x2: "100%" })),
  ];
  const texts = levels.map(([top, text]) => el("span.level", { style: { top: share(top) } }, text));
  const node = el(`div.plot.${kind}`, svg("svg", grid, shapes), texts);
  followPointer(node, x, describe, onzoom);
  return node;
}

/** The tip and the dragged stretch lie outside the chart, so that a refresh finds it unchanged. */
const tip = el("div.tip", { hidden: true });
const dragged = el("div.dragged", { hidden: true });
document.body.append(tip, dragged);
document.addEventListener("pointermove", ({ target }) => {
  if (!target.closest?.(".plot")) tip.hidden = dragged.hidden = true;
});
window.addEventListener("hashchange", () => (tip.hidden = true));

function followPointer(node, x, describe, onzoom) {
  let pressedAt = null;
  function valueAt(clientX) {
    const { left, width } = node.getBoundingClientRect();
    return x.invert((100 * (clientX - left)) / width);
  }
  const endsOfDrag = (event) => [Math.min(pressedAt, event.clientX), Math.max(pressedAt, event.clientX)];
  node.onpointerdown = (event) => {
    if (!onzoom || event.pointerType !== "mouse" || event.button !== 0) return node.onpointermove(event);
    pressedAt = event.clientX;
    node.setPointerCapture(event.pointerId);
  };
  node.onpointermove = (event) => {
    const at = valueAt(event.clientX);
    showTip(describe?.(at, valueAt(event.clientX + NEAR) - at), event);
    if (pressedAt !== null) showDragged(endsOfDrag(event), node.closest(".lanes").getBoundingClientRect());
  };
  node.onpointercancel = () => {
    pressedAt = null;
    dragged.hidden = true;
  };
  node.onpointerup = (event) => {
    if (pressedAt === null) return;
    const [left, right] = endsOfDrag(event);
    node.onpointercancel();
    if (right - left > NEAR) onzoom(valueAt(left), valueAt(right));
  };
}

function showTip(lines, { clientX, clientY }) {
  tip.hidden = !lines;
  if (!lines) return;
  const [title, ...rest] = lines.filter(Boolean);
  fill(
    tip,
    el("strong", title),
    rest.map((line) => el("div", line)),
  );
  const fitsRight = clientX + TIP_OFFSET + tip.offsetWidth < innerWidth;
  const left = fitsRight ? clientX + TIP_OFFSET : clientX - TIP_OFFSET - tip.offsetWidth;
  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${Math.min(clientY + TIP_OFFSET, innerHeight - tip.offsetHeight)}px`;
}

function showDragged([left, right], { top, height }) {
  dragged.hidden = false;
  Object.assign(dragged.style, {
    left: `${left}px`,
    width: `${right - left}px`,
    top: `${top}px`,
    height: `${height}px`,
  });
}

/** A box between two values of the axis. Its outline keeps it in sight however narrow it is. */
export function box(name, x, start, end, top = 0, height = 100) {
  return svg(name, {
    x: share(x(start)),
    width: share(Math.max(x(end) - x(start), LEAST_WIDTH)),
    y: share(top),
    height: share(height),
  });
}

/**
 * Of the items, the one that is nearest to `at`, if it is `near`. `boundsOf(item)` gives its start and end.
 */
export function nearest(items, boundsOf, at, near) {
  const distances = items.map(boundsOf).map(([start, end]) => Math.max(start - at, at - end, 0));
  const least = Math.min(...distances);
  return least <= near ? items[distances.indexOf(least)] : undefined;
}

/** A scale of values for a lane, from its bottom to its top, and the `levels` that it marks. */
export function valueAxis(lowest, highest, textOf) {
  const y = scaleLinear([lowest, highest], [100, 0]);
  return { y, levels: y.ticks(3).map((value) => [y(value), textOf(value)]) };
}
