// A lane for each branch. Bars are placed by CSS from seconds, so time passes without touching a row.

import { duration, make, nameOf, rowList } from "./turn-rows.js";

const timeline = document.getElementById("timeline");
const axis = timeline.querySelector(".axis .track");
const STEPS = [0.001, 0.01, 0.1].flatMap((unit) => [unit, 2 * unit, 5 * unit])
  .concat(1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400);

function placed(element, start, end) {
  element.style.setProperty("--start", start);
  element.style.setProperty("--end", end ?? "var(--now)");
  return element;
}

function bar([kind, start, end, title]) {
  const length = end === null ? "" : `, ${duration(end - start)}`;
  return placed(make("b", { className: `span ${kind}`, title: `${title}${length}, from +${duration(start)}` }), start, end);
}

export const show = rowList(timeline.querySelector("ol"), "li", (path, row) => {
  const bars = row.spans.map(bar);
  const ariaLabel = bars.map((bar) => bar.title).join("; ") || "No time in this run";
  return [
    make("span", { className: "who" }, make("span", { className: "icon", ariaHidden: "true" }, row.icon), ...nameOf(path, row)),
    make("span", { className: "track", role: "img", ariaLabel }, ...bars),
    make("span", { className: "state", title: row.about }, row.reused ? "reused" : row.line),
  ];
});

// `end` is known once the run is over. Until then the axis grows in whole steps.
export function setTime(now, end, deadline) {
  const needed = Math.max(end ?? Math.max(now * 1.1, 2), 0.001);
  const most = Math.max(axis.clientWidth / 70, 2);
  const step = STEPS.find((step) => needed / step <= most) ?? needed / 2;
  const extent = end ? needed * 1.02 : Math.ceil(needed / step) * step;
  const ticks = Array.from({ length: Math.ceil(extent / step - 0.4) }, (_, index) => index * step);
  axis.replaceChildren(...ticks.map((at) => placed(make("span", {}, at ? duration(at) : "0"), at, at)));
  const inSight = deadline !== null && deadline <= extent;
  for (const [name, value] of Object.entries({ now, extent, step, deadline })) timeline.style.setProperty(`--${name}`, value);
  timeline.classList.toggle("has-deadline", inSight);
  const left = deadline > now && now !== end ? `, in ${duration(Math.ceil(deadline - now))}` : "";
  document.getElementById("deadline").textContent =
    deadline === null ? "The deadline's clock is stopped" : `Deadline at +${duration(deadline)}${left}`;
}
