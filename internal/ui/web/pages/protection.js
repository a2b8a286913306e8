import { ask, post } from "../api.js";
import { action, badge, card, code, confirmed, empty, h, row, soft, table, when } from "../dom.js";

const gap = (finding) => h("p", {}, badge(finding.problem ? "not protected" : "limit", finding.problem ? "bad" : "soft"), ` ${finding.what} `, finding.fix && code(finding.fix));

const clientCard = (client) =>
  card(
    row(h("h3", {}, client.title), client.hooks && badge("built-in tools guarded", "good"), client.guarded.map((server) => badge(server, "good"))),
    client.findings.length ? client.findings.map(gap) : soft("All that memmoat can see of it is guarded."));

const pause = (label, seconds, message) => action(label, async () => {
  await ask("pause", { seconds });
  return message;
});

const reset = (session) => action("Reset", async () => {
  const warning = h("p", {}, "Start a new chat first. memmoat cannot clear the agent’s context, and will trust it all the same.");
  if (!(await confirmed(`Clear the taint of ${session.id}?`, "Reset", warning))) return "";
  await ask("sessions/reset", { session: session.id });
  return `Session ${session.id} starts over.`;
});

const sessionRow = (s) => [
  s.id, s.agent || s.client, when(s.active),
  s.tainted ? [badge("tainted", "warn"), ` by ${s.tainted_by}`] : badge("clean", "good"),
  s.tainted && reset(s),
];

export default {
  title: "Protection",
  about: "What memmoat guards on this machine, and what it does not.",
  load: () => Promise.all([post("/local/health"), ask("status"), ask("sessions/list", { limit: 20 })]),
  draw([health, status, { sessions }]) {
    const live = sessions.filter((session) => !session.ended);
    return [
      card(status.paused_until
        ? row(badge("paused", "bad"), `Nothing is held until ${when(status.paused_until)}.`, pause("Resume", 0, "memmoat holds calls again."))
        : row(badge(`policy: ${status.policy}`, status.policy === "observe" ? "bad" : "good"), pause("Pause for 15 minutes", 900, "Nothing is held for 15 minutes.")),
      health.findings?.map(gap)),
      h("h2", {}, "Clients"),
      health.clients.length ? health.clients.map(clientCard) : empty("No agent client was found", "Once there is one, guard it with ", code("memmoat install"), "."),
      h("h2", {}, "Sessions"),
      live.length ? table(["Session", "Client", "Last active", "State", ""], live.map(sessionRow)) : empty("No agent has connected yet", "Each client program gets a session when it first passes through memmoat."),
    ];
  },
};
