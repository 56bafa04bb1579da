// The model's plan under review. No update, reload or refusal takes an edit away.

import { drawGutter } from "./editor.js";

const byId = (id) => document.getElementById(id);
const form = byId("review");
const region = byId("proposal");
const identity = (within) => within.querySelector("[data-proposal]")?.dataset.proposal;
const draftKey = () => `review ${location.pathname} ${form.elements.rounds.value}`;
let checking = null;
let timer = null;
let accepting = null;

async function send(url, signal) {
  const headers = { Accept: "text/plain" };
  try {
    const reply = await fetch(url, { method: "POST", body: new FormData(form), headers, signal });
    return { status: reply.status, text: await reply.text() };
  } catch {
    return {};
  }
}

function showAnswer({ status, text }) {
  const place = byId("proposed");
  if (status === 200 || status === 422) place.innerHTML = text;
  else if (status === 409) place.textContent = text;
  else place.textContent = "The server did not answer, or you are signed out. Your edit is kept.";
  drawGutter();
}

function stopChecking() {
  clearTimeout(timer);
  checking?.abort();
}

async function check() {
  const { signal } = (checking = new AbortController());
  const answer = await send(form.dataset.preview, signal);
  if (!signal.aborted) showAnswer(answer);
}

function begin() {
  const saved = form.elements.plan && sessionStorage.getItem(draftKey());
  if (saved) {
    form.elements.plan.value = saved;
    check();
  }
  drawGutter();
}

export async function showProposal(html) {
  const next = document.createElement("template");
  next.innerHTML = html;
  if (identity(next.content) === identity(region)) return;
  stopChecking();
  const { plan } = form.elements;
  const ours = accepting;
  accepting = null;
  region.replaceChildren(next.content);
  begin();
  if (plan && plan.value !== plan.defaultValue && (await ours)?.status !== 204) {
    byId("unsent").querySelector("pre").textContent = plan.value;
    byId("unsent").hidden = false;
  }
}

region.addEventListener("input", () => {
  drawGutter();
  sessionStorage.setItem(draftKey(), form.elements.plan.value);
  stopChecking();
  timer = setTimeout(check, 300);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (accepting) return;
  stopChecking();
  const [key, request] = [draftKey(), (accepting = send(form.action))];
  const answer = await request;
  if (answer.status === 204) return sessionStorage.removeItem(key);
  if (accepting !== request) return;
  accepting = null;
  showAnswer(answer);
});

begin();
