import { ask } from "../api.js";
import { empty, h, row } from "../dom.js";
import { recordTable } from "./timeline.js";

const figure = (count, label, tone) => h("p", { class: "card figure" }, h("strong", { class: tone }, count), label);

export default {
  title: "Canaries",
  about: "Each session’s memory holds a made-up secret with no honest use. A call that carries one is blocked.",
  live: true,
  load: async () => ({
    ...(await ask("sessions/list", { limit: 1 })).canaries,
    ...(await ask("audit/list", { notable: true, outcome: "canary", limit: 50 })),
  }),
  draw: ({ planted, shown, tripped, records }) => [
    row(figure(planted, "planted"), figure(shown, "shown to an agent that looked for secrets"), figure(tripped, "caught leaving", tripped ? "bad" : "good")),
    records.length ? recordTable(records) : empty("No canary has tripped", "If one does, something is steering an agent to leak what it remembers."),
  ],
};
