import { ask, post } from "../api.js";
import { action, badge, card, code, confirmed, counted, diff, empty, findings, h, row, soft, when } from "../dom.js";

const isFlagged = (list = []) => list.some((finding) => ["high", "critical"].includes(finding.severity));

const inSpiteOfFindings = (name) =>
  confirmed(`Accept ${name} although it is flagged?`, "Accept", h("p", {}, "Agents will read it as it stands, and may obey it."));

function toolCard(pin) {
  const [name, flagged] = [`${pin.server}/${pin.tool}`, isFlagged(pin.findings)];
  const accept = async () => {
    if (flagged && !(await inSpiteOfFindings(name))) return "";
    await ask("pins/accept", { server: pin.server, tool: pin.tool, digest: pin.digest, flagged });
    return `Accepted ${name}.`;
  };
  return card(row(h("h3", {}, name), badge(pin.state, flagged ? "bad" : "warn"), soft(when(pin.seen))), findings(pin.findings), diff(pin.diff), row(action("Accept", accept)));
}

function fileCard(change) {
  const accept = async () => {
    if (change.flagged && !(await inSpiteOfFindings(change.path))) return "";
    const { refused } = await post("/local/accept", { path: change.path, sha256: change.sha256, flagged: change.flagged });
    if (refused.length) throw new Error(`${change.path} was not accepted: look at it with “memmoat drift”.`);
    return `Accepted ${change.path}.`;
  };
  return card(
    row(h("h3", {}, change.path), badge(change.state, change.flagged ? "bad" : "warn")),
    change.writer && soft(`Written by session ${change.writer.session} on ${when(change.writer.time)}`, change.writer.tainted_by && `, after reading ${change.writer.tainted_by}`),
    change.problem && h("p", { class: "bad" }, change.problem),
    findings(change.findings),
    change.addresses && h("p", { class: "trail" }, "New addresses: ", code(change.addresses.join(", "))),
    change.diff && diff(change.diff),
    row(action("Accept", accept), change.state !== "new" && soft("To put the reviewed version back: ", code("memmoat restore FILE"))));
}

export default {
  title: "Changes",
  about: "Tools and memory files that differ from what you last accepted.",
  load: () => Promise.all([ask("pins/list", { blocked: true }), post("/local/drift")]),
  draw: ([{ pins }, drift]) => [
    h("h2", {}, "Blocked tools"),
    pins.length ? pins.map(toolCard) : empty("No tool is blocked", "A tool whose definition changes, or is poisoned, waits here with its diff."),
    h("h2", {}, "Memory files"),
    drift.worms?.map((worm) => card(h("h3", { class: "bad" }, "The same new text is in several agents’ files"), h("pre", {}, worm.text), soft(worm.paths.join(", ")))),
    drift.changes.length ? drift.changes.map(fileCard) : empty("No file has drifted", `Checked ${counted(drift.checked, "file")} for the folder in which memmoat ui was started.`),
  ],
};
