import { ask } from "../api.js";
import { action, badge, card, code, empty, h, json, row, soft, table, when } from "../dom.js";

function gateCard(gate) {
  const reach = h("select", { "aria-label": "What the approval covers" },
    h("option", { value: "once" }, "this call only"),
    h("option", { value: "task" }, "this tool, for this task"),
    gate.project && h("option", { value: "project" }, "this tool, in this project"),
    (gate.addresses || gate.rule === "credential") && h("option", { value: "address" }, "these addresses, from now on"));
  const decide = (approve) => async () => {
    await ask("gates/decide", { id: gate.id, approve, reach: reach.value });
    return approve ? `Approved ${gate.tool}. It runs now if the agent is waiting, or else when it tries again.` : `Denied ${gate.tool}.`;
  };
  return card(
    row(h("h3", {}, gate.tool), badge(gate.rule, "warn"), soft(`${when(gate.created)} · session ${gate.session} · ${gate.id}`)),
    h("p", {}, `Held because ${gate.reason}.`),
    gate.addresses?.map((trail) => h("p", { class: "trail" }, code(trail.address), ` ${trail.origin}. `, traceLink(trail))),
    json(gate.arguments ?? ""),
    row(action("Deny", decide(false), "primary"), action("Approve", decide(true)), reach));
}

function traceLink(trail) {
  const id = trail.origin.match(/^came from memory (m\w+)/)?.[1];
  return id && h("a", { href: `#memory/id:${id}` }, "Trace it");
}

const revoke = (grant) => action("Revoke", async () => {
  await ask("grants/revoke", { id: grant.id });
  return `Revoked the approval of ${grant.subject}.`;
});

export default {
  title: "Held calls",
  about: "Actions that untrusted text may have steered. None has run.",
  live: true,
  load: () => Promise.all([ask("gates/list"), ask("grants/list")]),
  // Oldest first, so that a new call never slides under the pointer.
  draw: ([{ gates }, { grants }]) => [
    gates.length ? gates.toReversed().map(gateCard) : empty("Nothing is held", "When an agent wants to act for an address that you never gave it, the call waits here."),
    grants.length > 0 && [
      h("h2", {}, "Standing approvals"),
      table(["Covers", "Until", "Allows", ""], grants.map((g) => [g.reach, when(g.expires), [g.subject, g.within && ` (${g.within})`], revoke(g)])),
    ],
  ],
};
