// Labels as boxes, and rules as arrows between them. dagre places them.
// Each connected part is a drawing of its own, so that the parts can wrap, and none is wider than the card.

import { el, svg } from "../dom.js";
import { cameTrue, percent, visible } from "../format.js";
import { name } from "../names.js";
import { Graph, layout } from "../vendor/dagre.esm.js";

// Sizes in pixels.
const ARROWHEAD_LENGTH = 7;
const MARGIN = 16;
/**
 * A part runs from left to right unless it would have to shrink to less than this, and downwards is better.
 */
const LEAST_SCALE = 0.8;

/** Each arrow is a rule with `from`, `to` and `leadText`. `addressOf(label)` is where a box leads. */
export function drawGraph(arrows, width, addressOf) {
  const marker = { id: "head", markerWidth: 8, markerHeight: 8, refX: 2, refY: 4, orient: "auto" };
  const head = svg(
    "marker",
    { ...marker, markerUnits: "userSpaceOnUse" },
    svg("path", { d: "M0 0 8 4 0 8z" }),
  );
  const parts = connectedParts(arrows).map((part) => drawPart(fitted(part, width), addressOf));
  return el("div.graph", { role: "group", "aria-label": "Graph of labels" }, svg("svg.markers", head), parts);
}

const labelsIn = (arrows) => [...new Set(arrows.flatMap(({ from, to }) => [from, to]))];

/** The arrows in groups that share no label, the largest first. */
function connectedParts(arrows) {
  let parts = [];
  for (const arrow of arrows) {
    const touches = (part) => labelsIn(part).some((label) => label === arrow.from || label === arrow.to);
    parts = [...parts.filter((part) => !touches(part)), [...parts.filter(touches).flat(), arrow]];
  }
  return parts.sort((one, other) => other.length - one.length);
}

function fitted(arrows, width) {
  const across = layOut(arrows, "LR");
  if (LEAST_SCALE * across.graph().width <= width) return across;
  const down = layOut(arrows, "TB");
  return down.graph().width < across.graph().width ? down : across;
}

/** A dagre graph with the place of every box and arrow. */
function layOut(arrows, rankdir) {
  const labels = labelsIn(arrows);
  const id = (label) => `n${labels.indexOf(label)}`; // a label such as __proto__ must not be a key
  const spacing = { nodesep: 14, edgesep: 8, ranksep: 52, marginx: MARGIN, marginy: MARGIN };
  const graph = new Graph().setGraph({ rankdir, ...spacing });
  for (const label of labels) graph.setNode(id(label), { label, ...sizeOf(el("a.box", name(label))) });
  for (const rule of arrows) {
    const text = `${Math.round(100 * rule.confidence)}% · ${rule.leadText}`;
    graph.setEdge(id(rule.from), id(rule.to), {
      text,
      rule,
      labelpos: "c",
      ...sizeOf(el("span.on-link", text)),
    });
  }
  layout(graph);
  return graph;
}

/** What a node measures in the page. A long name takes several lines. */
function sizeOf(node) {
  const holder = document.body.appendChild(el("div.measuring", node));
  const size = { width: node.offsetWidth + 1, height: node.offsetHeight };
  holder.remove();
  return size;
}

function drawPart(graph, addressOf) {
  const { width, height, rankdir } = graph.graph();
  const along = rankdir === "LR" ? "x" : "y";
  const box = (node) => {
    const link = { href: addressOf(node.label), title: `What leads to ${visible(node.label)}?` };
    return placed(node, el("a.box", link, name(node.label)));
  };
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, width },
    graph.edges().map((edge) => arrow(graph.edge(edge), graph.node(edge.v), graph.node(edge.w), along)),
    graph.edges().map((edge) => placed(graph.edge(edge), textOnArrow(graph.edge(edge)))),
    graph.nodes().map((node) => box(graph.node(node))),
  );
}

const placed = ({ x, y, width, height }, node) =>
  svg("foreignObject", { x: x - width / 2, y: y - height / 2, width, height }, node);

function textOnArrow({ text, rule }) {
  const title =
    `${visible(rule.to)} followed ${visible(rule.from)}: ${cameTrue(rule)} (${percent(rule.confidence)}), ` +
    `typically after ${rule.leadText}`;
  return el("span.on-link", { title }, text);
}

/**
 * From one box's side to the other's, through dagre's bends, and straight under the arrow's text.
 * `along` is the axis of the flow, "x" or "y".
 */
function arrow(edge, from, to, along) {
  const direction = Math.sign(to[along] - from[along]);
  const halfOf = (node) => (along === "x" ? node.width : node.height) / 2;
  const moved = (point, distance) => ({ ...point, [along]: point[along] + direction * distance });
  const bends = edge.points.slice(1, -1).flatMap((bend) => {
    const isUnderText = bend[along] === edge[along];
    return isUnderText ? [moved(edge, -halfOf(edge)), moved(edge, halfOf(edge))] : [bend];
  });
  const stops = [moved(from, halfOf(from)), ...bends, moved(to, -halfOf(to) - ARROWHEAD_LENGTH)];
  const textOf = ({ x, y }) => `${x} ${y}`;
  const curves = stops.slice(1).map((stop, i) => {
    const middle = { [along]: (stops[i][along] + stop[along]) / 2 };
    return `C${textOf({ ...stops[i], ...middle })} ${textOf({ ...stop, ...middle })} ${textOf(stop)}`;
  });
  return svg(direction > 0 ? "path.link" : "path.link.back", {
    d: `M${textOf(stops[0])}${curves.join("")}`,
    "stroke-width": 1 + edge.rule.confidence,
    "marker-end": "url(#head)",
  });
}
