// The plan form: a draft that outlives the page.

import { drawGutter } from "./editor.js";

const form = document.getElementById("plan-form");
const { nonce } = form.elements;
const fields = [...form.querySelectorAll("select, textarea, [name=question]")];
const draftKey = `draft ${form.dataset.draft}`;

function saveDraft() {
  const values = Object.fromEntries(fields.map((field) => [field.name, field.value]));
  sessionStorage.setItem(draftKey, JSON.stringify(values));
}

function restoreDraft() {
  const saved = JSON.parse(sessionStorage.getItem(draftKey));
  if (!saved || "posted" in form.dataset) return;
  fields.forEach((field) => (field.value = saved[field.name] ?? field.value));
  form.elements.workspace.dispatchEvent(new Event("change"));
}

form.addEventListener("input", () => {
  drawGutter();
  saveDraft();
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.xhr.status) document.getElementById("offline").hidden = detail.successful;
});
document.addEventListener("htmx:sendError", () => (document.getElementById("offline").hidden = false));
document.addEventListener("htmx:afterSettle", drawGutter);
addEventListener("pageshow", (event) => {
  // The nonce makes a double click one turn; coming back to run it again is another.
  if (event.persisted) nonce.value += "+";
  restoreDraft();
  drawGutter();
});
