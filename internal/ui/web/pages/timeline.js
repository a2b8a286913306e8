import { ask } from "../api.js";
import { badge, empty, h, row, table } from "../dom.js";

function toneOf({ kind, outcome }) {
  if (kind === "alert" || outcome === "block") return "bad";
  if (kind === "finding" || outcome === "hold") return "warn";
  return kind === "decision" ? "good" : "soft";
}

const clock = (time) => new Date(time).toLocaleString(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" });

export const recordTable = (records) =>
  table(["When", "Session", "What", "Subject", "Detail"],
    records.toReversed().map((r) => [clock(r.time), r.session, badge(`${r.kind}: ${r.outcome}`, toneOf(r)), r.subject, r.detail]));

export default {
  title: "Timeline",
  about: "The latest records of the audit trail, as they happen.",
  live: true,
  load: (argument) => ask("audit/list", { limit: 200, notable: argument === "notable" }),
  draw: ({ records }, argument) => [
    row(argument === "notable" ? h("a", { href: "#timeline" }, "Show everything") : h("a", { href: "#timeline/notable" }, "Show only findings, alerts and refusals")),
    records.length ? recordTable(records) : empty("Nothing has happened yet", "Every session, call, finding and decision will be listed here."),
  ],
};
