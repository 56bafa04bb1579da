// A plan's text box: line numbers, marks on the lines with problems, and jumps to them.

const parts = () => [".editor textarea", "#gutter"].map((one) => document.querySelector(one));

export function drawGutter() {
  const [plan, gutter] = parts();
  if (!plan) return;
  const wrong = new Set([...document.querySelectorAll("[data-line]")].map((e) => +e.dataset.line));
  const rows = document.createDocumentFragment();
  plan.value.split("\n").forEach((_, index) => {
    const row = rows.appendChild(document.createElement("span"));
    row.textContent = index + 1;
    row.classList.toggle("wrong", wrong.has(index + 1));
  });
  gutter.replaceChildren(rows);
  gutter.scrollTop = plan.scrollTop;
  plan.onscroll = () => (gutter.scrollTop = plan.scrollTop);
}

function goToLine(number) {
  const [plan, gutter] = parts();
  const lines = plan.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  plan.focus();
  plan.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
  plan.scrollTop = (gutter.children[number - 1]?.offsetTop ?? 0) - plan.clientHeight / 2;
}

document.addEventListener("click", (event) => {
  const line = event.target.closest("[data-line]")?.dataset.line;
  if (line) goToLine(+line);
});
