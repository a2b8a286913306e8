// Everything on a page is built here, from text nodes: no string is ever parsed as markup.

// What would hide text or reorder it. Joiners and variation selectors are left to emoji and scripts that need them.
const unseen = /((?![\t\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;

const codePoint = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

function textNodes(text, isSVG) {
  return String(text).split(unseen).map((piece, i) => {
    if (i % 2 === 0) return piece;
    return isSVG ? `[${codePoint(piece)}]` : h("span", { class: "control" }, codePoint(piece));
  });
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) for (const node of textNodes(child, element instanceof SVGElement)) element.append(node);
  }
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const card = (...children) => h("article", { class: "card", tabindex: -1 }, children);
export const row = (...children) => h("div", { class: "row" }, children);
export const soft = (...children) => h("p", { class: "soft" }, children);
export const badge = (text, tone = "soft") => h("span", { class: `badge ${tone}` }, text);
export const empty = (title, ...hint) => h("div", { class: "empty" }, h("h3", {}, title), soft(hint));
export const code = (text) => h("code", {}, text);
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const counted = (n, one, many = `${one}s`) => `${n} ${n === 1 ? one : many}`;

export const table = (headings, rows) =>
  h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell))))));

export function diff(text) {
  const tones = { "+": "good", "-": "bad", "@": "soft" };
  return h("pre", { tabindex: 0 }, text.trimEnd().split("\n").map((line) => h("div", { class: tones[line[0]] }, line)));
}

// JSON is shown as it was written: parsing would round its numbers. It may have been cut short.
export function json(text) {
  const deepestIndent = 20; // the spaces would grow with the square of the depth
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(Math.max(depth, 0), deepestIndent))}`;
  return h("pre", { tabindex: 0 }, text.replace(/"(?:[^"\\]|\\.)*"?|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return depth++, token + newLine();
    if (token === "}" || token === "]") return depth--, newLine() + token;
    return { ",": `,${newLine()}`, ":": ": " }[token] ?? token.trim();
  }));
}

export const findings = (list = []) =>
  list.map((f) => h("p", {}, badge(f.severity, ["high", "critical"].includes(f.severity) ? "bad" : "warn"), ` ${f.reason} (${f.rule}, line ${f.line})`));

let toastTimer;

export function toast(message, tone = "good") {
  const place = document.querySelector("#toast");
  place.replaceChildren(h("div", { class: `card ${tone}` }, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.replaceChildren(), 7000);
}

// Runs something that the person asked for. If it returns a message, the page has changed.
export async function perform(work) {
  try {
    const message = await work();
    if (!message) return;
    toast(message);
    dispatchEvent(new Event("changed"));
  } catch (error) {
    toast(error.message, "bad");
  }
}

export function action(label, work, style) {
  const onclick = async ({ currentTarget: button }) => {
    button.disabled = true;
    await perform(work);
    button.disabled = false;
  };
  return h("button", { type: "button", class: style, onclick }, label);
}

// Asks before what cannot be undone, or reaches far. Enter and Escape both say no.
export function confirmed(title, yes, ...body) {
  const close = (answer) => () => dialog.close(answer);
  const dialog = h("dialog", {}, h("h2", {}, title), body,
    row(h("button", { type: "button", autofocus: "", onclick: close("") }, "Cancel"), h("button", { type: "button", class: "primary", onclick: close("yes") }, yes)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}
