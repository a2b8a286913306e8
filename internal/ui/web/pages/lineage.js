// Draws a memory between what it came from, on the left, and what came from it.
import { h, perform, svg } from "../dom.js";
import { clipped, quarantineFrom, toneOf } from "./memories.js";

const box = { width: 226, height: 50, across: 44, down: 14 };
const mostInColumn = 8;

const keyOf = (relative) => relative.memory?.id ?? `source ${relative.source}`;

// Gives each node a column by its depth, and counts those that do not fit.
function layOut(trace) {
  const nodes = new Map([[trace.memory.id, { memory: trace.memory, column: 0, place: 0, focus: true }]]);
  const heights = new Map([[0, 1]]);
  const edges = [];
  for (const [relatives, side] of [[trace.ancestors, -1], [trace.descendants, 1]]) {
    for (const relative of relatives) {
      const [key, column] = [keyOf(relative), side * relative.depth];
      const place = heights.get(column) ?? 0;
      if (!nodes.has(key)) {
        heights.set(column, place + 1);
        if (place < mostInColumn) nodes.set(key, { ...relative, column, place });
      }
      edges.push(side < 0 ? [key, relative.of] : [relative.of, key]);
    }
  }
  const [left, tallest] = [Math.min(...heights.keys()), Math.min(mostInColumn, Math.max(...heights.values()))];
  for (const node of nodes.values()) {
    node.x = (node.column - left) * (box.width + box.across) + 2;
    node.y = (node.place + (tallest - Math.min(mostInColumn, heights.get(node.column))) / 2) * (box.height + box.down) + 2;
  }
  const hidden = [...heights.values()].reduce((sum, n) => sum + Math.max(0, n - mostInColumn), 0);
  const size = { width: (Math.max(...heights.keys()) - left + 1) * (box.width + box.across) - box.across + 4, height: tallest * (box.height + box.down) - box.down + 4 };
  return { nodes, edges: edges.map((ends) => ends.map((key) => nodes.get(key))).filter(([from, to]) => from && to), hidden, size };
}

function drawEdge([from, to]) {
  const [x1, y1, x2, y2] = [from.x + box.width, from.y + box.height / 2, to.x, to.y + box.height / 2];
  const bend = box.across / 2;
  return svg("path", { d: `M${x1} ${y1} C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2} m-6 -4 l6 4 l-6 4` });
}

function drawNode({ memory, source, focus, x, y }) {
  const [tool, ...target] = (source ?? "").split(" ");
  const title = memory ? `${memory.id} · ${memory.state === "active" ? memory.trust : memory.state}` : tool;
  const text = memory?.text ?? target.join(" ");
  const open = memory ? () => (location.hash = `memory/id:${memory.id}`) : () => perform(() => quarantineFrom({ source }));
  const onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), open());
  return svg("g", { class: `${memory ? toneOf(memory) : "soft"} ${focus ? "focus" : ""}`, transform: `translate(${x} ${y})`, tabindex: 0, role: "button", onclick: open, onkeydown },
    svg("title", {}, memory ? text : `Quarantine everything from ${source}`),
    svg("rect", { width: box.width, height: box.height, rx: memory ? 8 : 0 }),
    svg("svg", { width: box.width - 6, height: box.height },
      svg("text", { x: 10, y: 20, class: "title" }, clipped(title, 28)),
      svg("text", { x: 10, y: 38 }, clipped(text, 32))));
}

export function graph(trace) {
  const { nodes, edges, hidden, size } = layOut(trace);
  return h("div", { class: "card graph" },
    svg("svg", { ...size, role: "group", "aria-label": "Lineage" }, edges.map(drawEdge), [...nodes.values()].map(drawNode)),
    hidden > 0 && h("p", { class: "soft" }, `${hidden} more are not drawn.`));
}
