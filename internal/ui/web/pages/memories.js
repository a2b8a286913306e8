// What the memory, lineage and quarantine pages share.
import { ask } from "../api.js";
import { action, badge, card, code, confirmed, counted, h, json, row, soft, when } from "../dom.js";

export const toneOf = (memory) => (memory.state === "quarantined" ? "bad" : { user: "good", untrusted: "warn" }[memory.trust] ?? "soft");

export const clipped = (text, length) => ([...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text);

export const memoryCard = (memory, ...actions) =>
  card(
    row(h("h3", {}, h("a", { href: `#memory/id:${memory.id}` }, memory.id)),
      badge(memory.trust, toneOf({ trust: memory.trust })), memory.state !== "active" && badge(memory.state, toneOf(memory)), memory.pinned && badge("pinned"),
      memory.checkpoint && badge(`checkpoint ${memory.key}`),
      soft(`${when(memory.written)} · from ${memory.provenance.origin}`)),
    h("p", { class: "quote", dir: "auto" }, memory.text),
    memory.value !== undefined && json(JSON.stringify(memory.value)),
    memory.checkpoint && soft("Its state and messages are not shown here. Read them with ", code(`memmoat memory show ${memory.id}`)),
    memory.reason && h("p", { class: "bad" }, memory.reason),
    actions.length > 0 && row(actions));

export const drop = (memory) => action("Drop", async () => {
  if (!(await confirmed(`Drop ${memory.id} for good?`, "Drop", h("p", {}, "Its history and its copies go with it. This cannot be undone.")))) return "";
  await ask("memory/forget", { id: memory.id });
  if (location.hash.startsWith("#memory/id:")) location.hash = "memory";
  return `Dropped ${memory.id}.`;
});

// Shows what would go, and then quarantines all that came from a source or a memory.
export async function quarantineFrom(target) {
  const name = target.source ?? target.id;
  const preview = await ask("memory/taint", { ...target, preview: true });
  if (!preview.count) return `Nothing that is still in use came from ${name}.`;
  const list = h("ul", {}, preview.memories.map((memory) => h("li", {}, `${memory.id}: ${clipped(memory.text, 120)}`)));
  const title = `Quarantine ${counted(preview.count, "memory", "memories")}?`;
  if (!(await confirmed(title, "Quarantine", h("p", {}, `All that came from ${name}. You can undo this on the Quarantine page.`), list))) return "";
  const sweep = await ask("memory/taint", target);
  return `Quarantined ${counted(sweep.count, "memory", "memories")}.`;
}
