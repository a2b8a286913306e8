import { ask } from "../api.js";
import { action, code, empty, h, row, soft, table } from "../dom.js";
import { graph } from "./lineage.js";
import { drop, memoryCard, quarantineFrom } from "./memories.js";

const selection = { below: true, limit: 30 };

function searchBox(query) {
  const input = h("input", { type: "search", value: query, placeholder: "Search memories", "aria-label": "Search memories" });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = `memory/q:${encodeURIComponent(input.value.trim())}`;
  };
  return h("form", { class: "row", role: "search", onsubmit }, input, h("button", {}, "Search"));
}

function lineage(trace) {
  const sources = [...new Set(trace.ancestors.map((relative) => relative.source).filter(Boolean))];
  return [
    memoryCard(trace.memory, action("Quarantine it and all that came from it", () => quarantineFrom({ id: trace.memory.id })), drop(trace.memory)),
    h("h2", {}, "Lineage"),
    graph(trace),
    sources.length
      ? table(["Read before it was written", ""], sources.map((source) => [source, action("Quarantine everything from this source", () => quarantineFrom({ source }))]))
      : soft("Nothing was read before this was written."),
    trace.more && soft("The lineage is longer than this page shows."),
  ];
}

export default {
  title: "Memory",
  about: "What agents remember, and where each memory came from.",
  async load(argument) {
    if (argument.startsWith("id:")) return { trace: await ask("memory/trace", { id: argument.slice(3) }) };
    const query = argument.slice("q:".length);
    const memories = query ? (await ask("memory/recall", { query, ...selection })).hits : (await ask("memory/list", selection)).memories;
    return { query, memories };
  },
  draw({ trace, query = "", memories }) {
    if (trace) return [row(h("a", { href: "#memory" }, "← All memories")), lineage(trace)];
    if (memories.length) return [searchBox(query), memories.map((memory) => memoryCard(memory))];
    return [searchBox(query), query
      ? empty("No memory matches", "Quarantined memories are not searched.")
      : empty("Nothing is remembered yet", "Agents save notes with memmoat_remember. You can too: ", code("memmoat remember TEXT"))];
  },
};
