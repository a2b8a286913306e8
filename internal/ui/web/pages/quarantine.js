import { ask } from "../api.js";
import { action, empty, soft, table, when } from "../dom.js";
import { drop, memoryCard } from "./memories.js";

const release = (memory) => action("Release", async () => {
  await ask("memory/review", { ids: [memory.id] });
  return `Released ${memory.id}, with the trust that it had.`;
});

const undo = (sweep) => action("Undo", async () => {
  await ask("memory/undo", { id: sweep.id });
  return `Undid ${sweep.what}.`;
});

export default {
  title: "Quarantine",
  about: "Memories that no agent can recall until you release them.",
  live: true,
  load: () => Promise.all([ask("memory/list", { state: "quarantined", below: true, limit: 100 }), ask("memory/sweeps")]),
  draw: ([{ memories, next }, { sweeps }]) => [
    sweeps.length > 0 && table(["When", "Memories", "What you set aside", ""], sweeps.map((s) => [when(s.time), s.count, s.what, undo(s)])),
    memories.length
      ? memories.map((memory) => memoryCard(memory, release(memory), drop(memory)))
      : empty("Quarantine is empty", "Flagged notes land here, and so does all that came from a source that you mark as poisoned."),
    next && soft("These are the latest. More appear as you settle them."),
  ],
};
