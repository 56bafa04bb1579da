// The branches as a table that sorts by any column.

import { duration, make, nameOf, rowList } from "./turn-rows.js";

const table = document.querySelector("#table table");
const WORST_FIRST = ["failed", "timed_out", "cancelled", "skipped", "running", "pending", "succeeded"];
const LARGEST_FIRST = ["waited", "seconds", "attempts"];
const collator = new Intl.Collator("en", { numeric: true });
let sorting = null;

function waited({ spans }) {
  const waits = spans.filter(([kind, , end]) => ["waiting", "approval"].includes(kind) && end !== null);
  return waits.length ? waits.reduce((sum, [, start, end]) => sum + end - start, 0) : null;
}

const fill = rowList(table.tBodies[0], "tr", (path, row) => [
  make("td", {}, make("span", { className: "who" }, ...nameOf(path, row))),
  make("td", { className: "state" }, `${row.icon} ${row.line.split(" · ")[0]}`),
  make("td", { title: row.calls }, row.calls),
  make("td", {}, row.reused ? "reused" : row.started === null ? "" : `+${duration(row.started)}`),
  make("td", {}, duration(waited(row))),
  make("td", {}, duration(row.seconds)),
  make("td", {}, row.attempts || ""),
  make("td", { title: row.about }, row.about),
]);

function sorted(order, nodes) {
  const { key, sign } = sorting;
  const valueOf = (path, row) =>
    key === "path" ? path : key === "waited" ? waited(row) : key === "status" ? WORST_FIRST.indexOf(row.status) : row[key];
  const values = new Map(order.map((path) => [path, valueOf(path, nodes.get(path))]));
  return order.toSorted((one, other) => {
    const [a, b] = [values.get(one), values.get(other)];
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
  });
}

export function show(order, picture) {
  fill(sorting ? sorted(order, picture.nodes) : order, picture);
}

export function sortBy(button) {
  const key = button.dataset.sort;
  sorting = { key, sign: sorting?.key === key ? -sorting.sign : LARGEST_FIRST.includes(key) ? -1 : 1 };
  for (const heading of table.querySelectorAll("th")) heading.ariaSort = null;
  button.parentElement.ariaSort = sorting.sign > 0 ? "ascending" : "descending";
}
