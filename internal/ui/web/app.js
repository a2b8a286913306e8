import { ask, logIn } from "./api.js";
import { badge, code, empty, h, soft, toast } from "./dom.js";
import canaries from "./pages/canaries.js";
import changes from "./pages/changes.js";
import held from "./pages/held.js";
import memory from "./pages/memory.js";
import protection from "./pages/protection.js";
import quarantine from "./pages/quarantine.js";
import timeline from "./pages/timeline.js";

// A page has a title, a line about itself, load(argument) and draw(data, argument). A live one is loaded again and again.
const pages = { held, quarantine, memory, changes, timeline, canaries, protection };
const refreshEvery = 2000;
const main = document.querySelector("main");
let drawn = "";
let turn = 0;

function route() {
  const [name, ...rest] = location.hash.slice(1).split("/");
  return { name: Object.hasOwn(pages, name) ? name : "held", argument: new URLSearchParams(`=${rest.join("/")}`).get("") }; // decodeURIComponent throws at a bare %
}

function drawNavigation(current) {
  document.querySelector("nav").replaceChildren(...Object.entries(pages).map(([name, page]) =>
    h("a", { href: `#${name}`, id: `to-${name}`, "aria-current": name === current && "page" }, page.title, h("span"))));
}

async function drawCounts() {
  const [{ gates }, stats, { pins }] = await Promise.all([ask("gates/list"), ask("memory/stats"), ask("pins/list", { blocked: true })]);
  for (const [name, count] of [["held", gates.length], ["quarantine", stats.by_state.quarantined], ["changes", pins.length]]) {
    document.querySelector(`#to-${name} > span`).replaceChildren(count ? badge(count, "warn") : "");
  }
  document.title = gates.length ? `(${gates.length}) memmoat` : "memmoat";
}

function failure(error) {
  if (error.code !== "unauthenticated") return empty("This page could not be loaded", error.message);
  return empty("Log in from your terminal", "Run ", code("memmoat ui"), ", or press Enter where it is running, and open the link that it prints.");
}

// A page is drawn again only if its data changed, so that focus and choices stay put.
async function draw() {
  const { name, argument } = route();
  const page = pages[name];
  const mine = ++turn;
  let state, content;
  try {
    const data = await page.load(argument);
    [state, content] = [JSON.stringify(data), () => page.draw(data, argument)];
  } catch (error) {
    [state, content] = [error.message, () => failure(error)];
  }
  if (mine !== turn || drawn === location.hash + state) return;
  drawn = location.hash + state;
  main.replaceChildren(...h("div", {}, h("h1", {}, page.title), soft(page.about), content()).childNodes);
  main.dataset.page = name;
}

function refresh(always) {
  if (always || pages[route().name].live) draw();
  drawCounts().catch(() => {}); // the page itself says what is wrong
}

async function navigate() {
  if (location.hash.startsWith("#login=")) {
    const invitation = location.hash.slice("#login=".length);
    history.replaceState(null, "", "#held");
    await logIn(invitation).catch((error) => toast(error.message, "bad"));
  }
  drawNavigation(route().name);
  refresh(true);
  main.focus({ preventScroll: true });
}

function moveFocus(step) {
  const cards = [...main.querySelectorAll("article")];
  const at = cards.findIndex((card) => card.contains(document.activeElement));
  cards[Math.max(0, at + step)]?.focus();
}

// No key approves anything: that takes a button.
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog")) return;
  const page = Object.keys(pages)[Number(event.key) - 1];
  const search = main.querySelector("input[type=search]");
  if (page) location.hash = page;
  else if (event.key === "j" || event.key === "k") moveFocus(event.key === "j" ? 1 : -1);
  else if (event.key === "/" && search) search.focus();
  else if (event.key === "/") location.hash = "memory";
  else return;
  event.preventDefault();
}

function setTheme(theme) {
  if (!theme) return;
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
}

setTheme(localStorage.getItem("theme"));
document.querySelector("#theme").addEventListener("click", () => {
  const theme = document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  setTheme(theme === "dark" ? "light" : "dark");
});
addEventListener("hashchange", navigate);
addEventListener("changed", () => refresh(true));
addEventListener("keydown", onKey);
setInterval(() => refresh(false), refreshEvery);
navigate();
