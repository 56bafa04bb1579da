// The turn page: applies the server's updates without moving scroll, selection or focus.

import { forgetDraftOf } from "./ask.js";
import { connect } from "./connection.js";
import { showProposal } from "./review.js";

const byId = (id) => document.getElementById(id);
const view = JSON.parse(byId("view").textContent);
const opened = new Set(view.open);
const panel = byId("panel");
const graph = byId("graph");
const CONNECTION = {
  live: "",
  lost: "The connection is lost, so this page may be out of date. Reconnecting…",
  refused: "You are signed out, or no longer in this workspace. This page is not updating.",
};
let selected = panel.querySelector("[data-panel]")?.dataset.panel;
let nodes = new Map();
let loading = null;
let panelIsStale = false;
let panelHtml = null;
let anchor = null;
let held = null;

function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).hidden = !text;
}

function replace(element, html) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  const keys = ["data-select", "data-toggle", "formaction", "href"];
  const key = focused && keys.find((name) => focused.hasAttribute(name));
  const twin = key && `[${key}="${CSS.escape(focused.getAttribute(key))}"]`;
  const { scrollLeft, scrollTop } = element;
  const inner = element.querySelector(".evidence")?.scrollTop;
  const unfolded = element.querySelector("[data-fold][open]");
  element.innerHTML = html;
  if (unfolded) element.querySelector("[data-fold]")?.toggleAttribute("open", true);
  element.scrollTo(scrollLeft, scrollTop);
  if (inner) element.querySelector(".evidence")?.scrollTo(0, inner);
  if (twin) element.querySelector(twin)?.focus({ preventScroll: true });
}

function indexPage() {
  nodes = new Map([...graph.querySelectorAll(".node")].map((n) => [n.dataset.branch, n]));
}

// Scrolls the graph alone, and only if the node is out of sight.
function reveal(node) {
  if (!node) return;
  const [box, frame] = [node, graph].map((element) => element.getBoundingClientRect());
  const isBelowOrAbove = box.top < frame.top || box.bottom > frame.bottom;
  if (isBelowOrAbove) graph.scrollBy(0, box.top - frame.top - frame.height / 3);
  if (box.left < frame.left || box.right > frame.right) graph.scrollBy(box.left - frame.left - 20, 0);
}

// A new layout moves every node, so the one last touched is put back where it was.
function redraw(html) {
  const place = () => nodes.get(anchor ?? selected)?.getBoundingClientRect();
  const before = place();
  replace(graph, html);
  indexPage();
  const after = place();
  if (before && after) graph.scrollBy(after.left - before.left, after.top - before.top);
}

function markSelection() {
  for (const link of document.querySelectorAll("[aria-current]")) link.ariaCurrent = null;
  if (!selected) return;
  for (const link of document.querySelectorAll(`[data-select="${CSS.escape(selected)}"]`)) {
    link.ariaCurrent = "true";
  }
}

function rememberInAddress() {
  const address = new URL(location);
  address.searchParams.delete("open");
  if (view.live) address.searchParams.delete("revision");
  for (const path of opened) address.searchParams.append("open", path);
  if (selected) address.searchParams.set("branch", selected);
  history.replaceState(null, "", address);
}

async function loadPanel() {
  loading?.abort();
  const request = (loading = new AbortController());
  panelIsStale = false;
  try {
    const reply = await fetch(`${location.pathname}/branch${location.search}`, request);
    if (!reply.ok) throw new Error(`the server answered ${reply.status}`);
    const html = await reply.text();
    if (panel.querySelector("[data-panel]")?.dataset.panel !== selected) panel.replaceChildren();
    if (html !== panelHtml || !panel.firstElementChild) replace(panel, (panelHtml = html));
  } catch (error) {
    if (request.signal.aborted) return;
    panel.textContent = `The evidence of ${selected} could not be loaded: ${error.message}.`;
  }
  loading = null;
  if (panelIsStale) refreshPanel();
}

function refreshPanel() {
  const shown = panel.querySelector("[data-panel]")?.dataset;
  const isFinal = shown?.settled && +shown.revision === view.revision;
  if (loading) panelIsStale = true;
  else if (selected && !isFinal) loadPanel();
}

function apply(update) {
  if ("notice" in update) say("notice", update.notice);
  if (!("seq" in update)) return;
  view.revision = update.revision;
  if (update.graph) {
    view.shape = update.shape;
    redraw(update.graph);
  }
  for (const [path, [status, icon, line]] of Object.entries(update.nodes)) {
    const node = nodes.get(path);
    node.dataset.status = status;
    node.querySelector(".icon").textContent = icon;
    node.querySelector(".line").textContent = line;
  }
  for (const [id, html] of Object.entries(update.regions)) {
    if (id === "proposal") showProposal(html);
    else replace(byId(id), html);
  }
  markSelection();
  refreshPanel();
}

// An element that is replaced between press and release gets no click, so updates wait a moment.
function release() {
  const updates = held ?? [];
  held = null;
  updates.forEach(apply);
}
document.addEventListener("pointerdown", () => {
  held ??= [];
  const timer = setTimeout(release, 1000);
  const onRelease = () => (clearTimeout(timer), setTimeout(release));
  document.addEventListener("pointerup", onRelease, { once: true });
});

function socketUrl() {
  const query = new URLSearchParams([["shape", view.shape], ...[...opened].map((p) => ["open", p])]);
  return `${location.origin.replace("http", "ws")}/ws${location.pathname}?${query}`;
}

if (view.question) forgetDraftOf(view.question);
indexPage();
markSelection();
reveal(nodes.get(selected) ?? nodes.values().next().value);
if (selected) panel.scrollIntoView({ block: "nearest" });
if (view.live) rememberInAddress();
const socket =
  view.live &&
  connect({
    url: socketUrl,
    onMessage: (update) => (held ? held.push(update) : apply(update)),
    onState: (state) => say("connection", CONNECTION[state]),
  });

document.addEventListener("click", async (event) => {
  // By a double click's second half, another button may be there: Cancel, or the next Approve.
  if (event.detail > 1 && event.target.closest("button")) return event.preventDefault();
  const link = event.target.closest("[data-select], [data-toggle]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { select, toggle } = link.dataset;
  if (toggle && !opened.delete(toggle)) opened.add(toggle);
  selected = select ?? selected;
  anchor = toggle ?? select;
  rememberInAddress();
  if (toggle) return socket ? socket.send({ open: [...opened] }) : location.reload();
  markSelection();
  reveal(nodes.get(selected));
  await loadPanel();
  const { top } = panel.getBoundingClientRect();
  if (top < 0 || top > innerHeight * 0.55) scrollBy({ top: top - innerHeight * 0.35, behavior: "smooth" });
});

byId("steer").addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = new FormData(event.target, event.submitter);
  const options = { method: "POST", body, redirect: "manual", headers: { Accept: "text/plain" } };
  const reply = await fetch(event.submitter.formAction, options).catch(() => null);
  const explained = reply?.headers.get("Content-Type") === "text/plain";
  const reason = explained ? await reply.text() : "That did not go through. Reload the page and try again.";
  say("refusal", reply?.ok ? "" : reason);
  setTimeout(say, 10000, "refusal", "");
});
