// Copies the reference to a field of the evidence, by click or by keyboard.

const DOUBLE_CLICK = 300;
const SHOWN_FOR = 6000;
let clicked, shown;

export function tell(viewer, text, { aloudOnly = false, stays = false } = {}) {
  const told = viewer.querySelector(".told");
  told.textContent = text;
  told.classList.toggle("visible", !aloudOnly);
  clearTimeout(shown);
  if (!stays) shown = setTimeout(() => told.classList.remove("visible"), SHOWN_FOR);
}

// On plain http to another host there is no navigator.clipboard.
function copyBySelecting(text) {
  const focused = document.activeElement;
  const box = Object.assign(document.createElement("textarea"), { value: text, readOnly: true });
  Object.assign(box.style, { position: "fixed", top: 0, opacity: 0 });
  document.body.append(box);
  box.select();
  const worked = document.execCommand("copy");
  box.remove();
  focused?.focus({ preventScroll: true });
  return worked;
}

async function copy(field) {
  const viewer = field.closest(".viewer");
  const reference = "${{ " + field.dataset.ref + " }}";
  const written = await navigator.clipboard?.writeText(reference).then(() => true, () => false);
  if (written || copyBySelecting(reference)) tell(viewer, `Copied ${reference}`);
  else tell(viewer, `The browser would not copy. The reference is ${reference}`, { stays: true });
}

// A drag or a double click selects text, and must leave the clipboard alone.
document.addEventListener("click", (event) => {
  clearTimeout(clicked);
  const field = event.target.closest(".viewer [data-ref]");
  if (field?.matches("button")) return copy(field);
  if (!field || event.detail > 1) return;
  clicked = setTimeout(() => getSelection().isCollapsed && copy(field), DOUBLE_CLICK);
});

function neighbour(fields, from, key) {
  const index = fields.indexOf(from);
  if (key === "ArrowLeft") return fields[index - 1];
  if (key === "ArrowRight") return fields[index + 1];
  const onward = key === "ArrowDown" ? fields.slice(index + 1) : fields.slice(0, index).reverse();
  const rowOf = (field) => field.closest("tr, li, p");
  const isPassed = (field) => (from.closest("li") ? rowOf(field) === rowOf(from) : rowOf(from)?.contains(field));
  const next = onward.find((field) => !isPassed(field));
  const column = (field) => field.closest("td")?.cellIndex;
  return onward.find((f) => next && rowOf(f) === rowOf(next) && column(f) === column(from)) ?? next;
}

function focus(field) {
  if (!field) return;
  field.tabIndex = -1;
  field.focus();
}

// The fields share one tab stop, as there may be a thousand.
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const region = target.closest?.(".viewer .evidence");
  if (!region || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
  const fields = () => [...region.querySelectorAll("[data-ref]")].filter((f) => f.checkVisibility());
  if (target === region && key === "Enter") {
    const { top } = region.getBoundingClientRect();
    focus(fields().find((field) => field.getBoundingClientRect().top >= top));
  } else if (!target.matches("[data-ref]")) return;
  else if (key === "Enter" || key === " ") copy(target);
  else if (key === "Escape") region.focus();
  else if (key.startsWith("Arrow")) focus(neighbour(fields(), target, key));
  else return;
  event.preventDefault();
});
