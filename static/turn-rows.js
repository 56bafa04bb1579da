// What the timeline and the table share: a row for each branch, rebuilt only when it has changed.

import { keepingFocus } from "./replace.js";

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function duration(seconds) {
  if (seconds === null) return "";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 59.95) return `${+seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const [large, small, units] = whole < 3600 ? [whole / 60, whole % 60, "ms"] : [whole / 3600, (whole % 3600) / 60, "hm"];
  return `${Math.floor(large)}${units[0]}${small >= 1 ? Math.floor(small) + units[1] : ""}`;
}

export function nameOf(path, row) {
  const link = make("a", { href: `?${new URLSearchParams({ branch: path })}`, title: `${path}\n${row.calls}` }, path);
  link.dataset.select = path;
  if (row.open === null) return [link];
  const toggle = make("button", { ariaLabel: `${row.open ? "Close" : "Open"} ${path}` }, row.open ? "−" : "+");
  toggle.dataset.toggle = path;
  return [link, toggle];
}

export function rowList(parent, tag, cellsOf) {
  const known = new Map();
  return (order, { nodes, critical }) => keepingFocus(parent, () => {
    const wanted = new Set(order);
    for (const [path, { element }] of known) if (!wanted.has(path)) (element.remove(), known.delete(path));
    let next = parent.firstElementChild;
    for (const path of order) {
      if (!known.has(path)) known.set(path, { element: make(tag) });
      const [shown, row] = [known.get(path), nodes.get(path)];
      if (shown.row !== row) {
        shown.row = row;
        shown.element.className = row.status;
        shown.element.replaceChildren(...cellsOf(path, row));
      }
      shown.element.classList.toggle("critical", path in critical);
      if (shown.element === next) next = next.nextElementSibling;
      else parent.insertBefore(shown.element, next);
    }
  });
}
