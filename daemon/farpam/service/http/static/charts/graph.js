// Labels as boxes, and rules as arrows between them. dagre places them.

import { svg } from "../dom.js";
import { lead, number, percent, shortened, visible } from "../format.js";
import { Graph, layout } from "../vendor/dagre.esm.js";

// Sizes in pixels.
const BOX_HEIGHT = 30;
const BOX_PADDING = 24;
const LEAST_BOX_WIDTH = 52;
const ARROWHEAD_LENGTH = 7;
/** The text on an arrow is smaller than that in a box by this factor. */
const ARROW_TEXT_SCALE = 0.85;
const LONGEST_LABEL = 28;
/** How far a drawing that is too wide may shrink before it scrolls. */
const LEAST_SCALE = 0.8;

/** A dagre graph with the place of every box and arrow. */
function layOut(arrows) {
  const labels = [...new Set(arrows.flatMap(({ from, to }) => [from, to]))];
  const id = (label) => `n${labels.indexOf(label)}`; // a label such as __proto__ must not be a key
  const graph = new Graph().setGraph({
    rankdir: "LR",
    nodesep: 16,
    edgesep: 10,
    ranksep: 64,
    marginx: 20,
    marginy: 20,
  });
  for (const label of labels) {
    const text = shortened(visible(label), LONGEST_LABEL);
    const width = Math.max(widthOf(text) + BOX_PADDING, LEAST_BOX_WIDTH);
    graph.setNode(id(label), { text, label, width, height: BOX_HEIGHT });
  }
  for (const rule of arrows) {
    const text = `${Math.round(100 * rule.confidence)}% · ${lead(rule.lead)}`;
    graph.setEdge(id(rule.from), id(rule.to), {
      text,
      rule,
      width: ARROW_TEXT_SCALE * widthOf(text),
      height: 14,
      labelpos: "c",
    });
  }
  layout(graph);
  return graph;
}

/** The drawing as SVG. `onchoose(label)` is called when a box is clicked. */
export function drawGraph(arrows, onchoose) {
  const graph = layOut(arrows);
  const { width, height } = graph.graph();
  const style = { "max-width": `${width}px`, "min-width": `${LEAST_SCALE * width}px` };
  const head = svg("path", { d: "M0 0 8 4 0 8z" });
  const marker = {
    id: "head",
    markerWidth: 8,
    markerHeight: 8,
    refX: 2,
    refY: 4,
    markerUnits: "userSpaceOnUse",
    orient: "auto",
  };
  return svg(
    "svg.graph",
    { viewBox: `0 0 ${width} ${height}`, style, "aria-label": "Graph of labels" },
    svg("marker", marker, head),
    graph.edges().map((edge) => arrow(graph.edge(edge), graph.node(edge.v), graph.node(edge.w))),
    graph.nodes().map((node) => box(graph.node(node), onchoose)),
  );
}

function box({ x, y, width, height, text, label }, onchoose) {
  const onclick = () => onchoose(label);
  const onkeydown = ({ key }) => {
    if (key === "Enter") onclick();
  };
  return svg(
    "g.box",
    { role: "button", tabindex: 0, onclick, onkeydown },
    svg("title", `What leads to ${visible(label)}?`),
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 6 }),
    svg("text", { x, y }, text),
  );
}

/** The path from one box's side to the other's, through dagre's bends, and level under the arrow's text. */
function arrowPath({ x, y, width, points }, from, to) {
  const direction = Math.sign(to.x - from.x);
  const start = { x: from.x + (direction * from.width) / 2, y: from.y };
  const stops = [start];
  for (const bend of points.slice(1, -1)) {
    const isUnderText = bend.x === x;
    if (isUnderText) stops.push({ x: x - (direction * width) / 2, y }, { x: x + (direction * width) / 2, y });
    else stops.push(bend);
  }
  stops.push({ x: to.x - direction * (to.width / 2 + ARROWHEAD_LENGTH), y: to.y });
  const curves = stops.slice(1).map((stop, i) => {
    const middle = (stops[i].x + stop.x) / 2;
    return `C${middle} ${stops[i].y} ${middle} ${stop.y} ${stop.x} ${stop.y}`;
  });
  return `M${start.x} ${start.y}${curves.join("")}`;
}

function arrow(edge, from, to) {
  const { x, y, text, rule } = edge;
  const title =
    `${visible(rule.to)} followed ${visible(rule.from)} ${number(rule.followed)} of ${number(rule.occurrences)} ` +
    `times (${percent(rule.confidence)}), typically after ${lead(rule.lead)}`;
  return svg(
    to.x > from.x ? "g.link" : "g.link.back",
    svg("title", title),
    svg("path", {
      d: arrowPath(edge, from, to),
      "stroke-width": 1 + rule.confidence,
      "marker-end": "url(#head)",
    }),
    svg("text", { x, y: y - 9 }, text),
  );
}

let canvas = null; // only for measuring text

function widthOf(text) {
  canvas ??= new OffscreenCanvas(1, 1).getContext("2d");
  canvas.font = `13px ${getComputedStyle(document.body).fontFamily}`;
  return canvas.measureText(text).width;
}
