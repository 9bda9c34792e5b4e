// Labels as boxes, and rules as arrows between them. dagre places them.

import { svg } from "../dom.js";
import { lead, number, percent, shortened, visible } from "../format.js";
import { Graph, layout } from "../vendor/dagre.esm.js";

const BOX_HEIGHT = 30;
const LONGEST_LABEL = 28;
/** How far a drawing that is too wide may shrink before it scrolls. */
const LEAST_SCALE = 0.8;

export function drawGraph(arrows, onchoose) {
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
    graph.setNode(id(label), { text, label, width: Math.max(widthOf(text) + 24, 52), height: BOX_HEIGHT });
  }
  for (const rule of arrows) {
    const text = `${Math.round(100 * rule.confidence)}% · ${lead(rule.lead)}`;
    graph.setEdge(id(rule.from), id(rule.to), {
      text,
      rule,
      width: 0.85 * widthOf(text),
      height: 14,
      labelpos: "c",
    });
  }
  layout(graph);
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
  };
  return svg(
    "svg.graph",
    { viewBox: `0 0 ${width} ${height}`, style, "aria-label": "Graph of labels" },
    svg("marker", { ...marker, orient: "auto" }, head),
    graph.edges().map((edge) => arrow(graph.edge(edge), graph.node(edge.v), graph.node(edge.w))),
    graph.nodes().map((node) => box(graph.node(node), onchoose)),
  );
}

function box({ x, y, width, height, text, label }, onchoose) {
  const onclick = () => onchoose(label);
  const onkeydown = ({ key }) => key === "Enter" && onclick();
  return svg(
    "g.box",
    { role: "button", tabindex: 0, onclick, onkeydown },
    svg("title", `What leads to ${visible(label)}?`),
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 6 }),
    svg("text", { x, y }, text),
  );
}

/** It leaves one box's side and enters the other's, by way of the bends that dagre chose. */
function arrow({ x, y, width, points, text, rule }, from, to) {
  const way = Math.sign(to.x - from.x);
  const start = { x: from.x + (way * from.width) / 2, y: from.y };
  const end = { x: to.x - way * (to.width / 2 + 7), y: to.y };
  const underText = [-way, way].map((side) => ({ x: x + (side * width) / 2, y }));
  const stops = [start, ...points.slice(1, -1).flatMap((point) => (point.x === x ? underText : point)), end];
  const curves = stops.slice(1).map((stop, i) => {
    const middle = (stops[i].x + stop.x) / 2;
    return `C${middle} ${stops[i].y} ${middle} ${stop.y} ${stop.x} ${stop.y}`;
  });
  const title =
    `${visible(rule.to)} followed ${visible(rule.from)} ${number(rule.followed)} of ${number(rule.occurrences)} ` +
    `times (${percent(rule.confidence)}), typically after ${lead(rule.lead)}`;
  return svg(
    way > 0 ? "g.link" : "g.link.back",
    svg("title", title),
    svg("path", {
      d: `M${start.x} ${start.y}${curves.join("")}`,
      "stroke-width": 1 + rule.confidence,
      "marker-end": "url(#head)",
    }),
    svg("text", { x, y: y - 9 }, text),
  );
}

function widthOf(text) {
  const pen = (widthOf.pen ??= new OffscreenCanvas(1, 1).getContext("2d"));
  pen.font = `13px ${getComputedStyle(document.body).fontFamily}`;
  return pen.measureText(text).width;
}
