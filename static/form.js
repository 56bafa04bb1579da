// The plan form: line numbers, error marks, and a draft that outlives the page.

const form = document.getElementById("plan-form");
const gutter = document.getElementById("gutter");
const { plan, nonce } = form.elements;
const fields = [...form.querySelectorAll("select, textarea, [name=question]")];
const draftKey = `draft ${form.dataset.draft}`;

function drawGutter() {
  const wrong = new Set([...document.querySelectorAll("[data-line]")].map((e) => +e.dataset.line));
  const rows = document.createDocumentFragment();
  plan.value.split("\n").forEach((_, index) => {
    const row = rows.appendChild(document.createElement("span"));
    row.textContent = index + 1;
    row.classList.toggle("wrong", wrong.has(index + 1));
  });
  gutter.replaceChildren(rows);
  gutter.scrollTop = plan.scrollTop;
}

function goToLine(number) {
  const lines = plan.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  plan.focus();
  plan.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
  plan.scrollTop = (gutter.children[number - 1]?.offsetTop ?? 0) - plan.clientHeight / 2;
}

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
plan.addEventListener("scroll", () => (gutter.scrollTop = plan.scrollTop));
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
document.addEventListener("click", (event) => {
  const line = event.target.closest("[data-line]")?.dataset.line;
  if (line) goToLine(+line);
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
