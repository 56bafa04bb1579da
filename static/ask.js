// The Ask box: what is typed outlives the page, until it has become a turn.

const form = document.querySelector("form.ask");
const fields = [...(form?.querySelectorAll("textarea, select, input:not([type=hidden])") ?? [])];
const property = (field) => (field.type === "checkbox" ? "checked" : "value");

function saveDraft() {
  const values = Object.fromEntries(fields.map((field) => [field.name, field[property(field)]]));
  sessionStorage.setItem(form.dataset.draft, JSON.stringify(values));
}

function restoreDraft() {
  const saved = JSON.parse(sessionStorage.getItem(form.dataset.draft));
  if (!saved || "posted" in form.dataset) return;
  for (const field of fields) field[property(field)] = saved[field.name] ?? field[property(field)];
}

// Reaching the page of that very question is the only proof that it arrived.
export function forgetDraftOf(question) {
  const key = sessionStorage.getItem("asked");
  const sent = JSON.parse(sessionStorage.getItem(key))?.question.trim();
  if (sent?.startsWith(question.split("[redacted]")[0])) sessionStorage.removeItem(key);
  sessionStorage.removeItem("asked");
}

if (form) {
  form.addEventListener("input", saveDraft);
  form.addEventListener("submit", () => sessionStorage.setItem("asked", form.dataset.draft));
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  addEventListener("pageshow", (event) => {
    // The nonce makes a double click one turn; coming back to ask again is another.
    if (event.persisted) form.elements.nonce.value += "+";
    restoreDraft();
  });
}
