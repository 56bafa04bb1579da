// A plan's text box: line numbers, marks on the lines with problems, jumps to them, and edits
// that can be undone.

// The browser takes seconds to type more lines than this into its undo history.
const MOST_UNDOABLE_LINES = 1000;

const parts = () => [".editor textarea", "#gutter"].map((one) => document.querySelector(one));
const lineHeight = (plan) => parseFloat(getComputedStyle(plan).lineHeight);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function problemsByLine(count) {
  const found = new Map();
  for (const jump of document.querySelectorAll(".problems [data-line]")) {
    const line = +jump.dataset.line;
    if (line <= count && !found.has(line)) found.set(line, jump.nextElementSibling.textContent);
  }
  return found;
}

export function drawGutter() {
  const [plan, gutter] = parts();
  if (!plan) return;
  const lines = plan.value.split("\n");
  const wrong = problemsByLine(lines.length);
  const rows = [""];
  for (let number = 1; number <= lines.length; number++) {
    if (wrong.has(number)) rows.push(element("span", "wrong", number), "");
    else rows[rows.length - 1] += `${number}\n`;
  }
  gutter.replaceChildren(...rows);

  // Each mark repeats its line unseen, which underlines it and puts the message just after it.
  const marks = [...wrong].map(([line, message]) => {
    const text = lines[line - 1].slice(0, 500);
    return [line, element("div", "", element("span", "", text), message)];
  });
  const layer = element("div", "faults", ...marks.map(([, mark]) => mark));
  layer.ariaHidden = "true";
  plan.parentElement.querySelector(".faults")?.remove();
  plan.after(layer);
  plan.onscroll = () => {
    gutter.scrollTop = plan.scrollTop;
    const height = lineHeight(plan);
    for (const [line, { style }] of marks) {
      style.top = `${8 + (line - 1) * height - plan.scrollTop}px`;
      style.textIndent = `${9 - plan.scrollLeft}px`;
    }
  };
  plan.onscroll();
}

function scrollToLine(plan, number) {
  const top = (number - 1) * lineHeight(plan);
  const isInSight = top >= plan.scrollTop && top < plan.scrollTop + plan.clientHeight - 60;
  if (!isInSight) plan.scrollTop = top - plan.clientHeight / 3;
}

/** Types the difference into the box, so that Ctrl+Z takes it back. */
export function setText(written) {
  const [plan] = parts();
  const [old, text] = [[...plan.value], [...written.replace(/\r\n?/g, "\n")]];
  const shorter = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === text[head]) head++;
  while (tail < shorter - head && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  const before = old.slice(0, head).join("");
  const [gone, added] = [old, text].map((all) => all.slice(head, all.length - tail).join(""));
  if (gone === added) return;

  const focused = document.activeElement;
  plan.focus({ preventScroll: true });
  plan.setSelectionRange(before.length, before.length + gone.length);
  const isShort = added.split("\n").length <= MOST_UNDOABLE_LINES;
  if (!isShort || !document.execCommand(added ? "insertText" : "delete", false, added)) {
    plan.setRangeText(added);
    plan.dispatchEvent(new Event("input", { bubbles: true }));
  }
  plan.scrollLeft = 0;
  scrollToLine(plan, before.split("\n").length);
  focused?.focus({ preventScroll: true });
}

function goToLine(number) {
  const [plan] = parts();
  const lines = plan.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  plan.focus();
  plan.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
  scrollToLine(plan, number);
}

document.addEventListener("click", (event) => {
  const line = event.target.closest(".problems [data-line]")?.dataset.line;
  if (line) goToLine(+line);
});
